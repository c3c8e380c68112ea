function _kubeconf_complete
    set -l program $_kubeconf_program
    test -x $program; or set program kubeconf
    set -l word (commandline --current-token --cut-at-cursor)
    command $program __complete fish (commandline --current-process --tokenize --cut-at-cursor) "$word" 2>/dev/null </dev/null
end

complete --command kubeconf --erase
complete --command kubeconf --no-files --arguments '(_kubeconf_complete)'
# It fails for a path, which is left to fish.
complete --command kubeconf --force-files --condition 'not _kubeconf_complete >/dev/null'
