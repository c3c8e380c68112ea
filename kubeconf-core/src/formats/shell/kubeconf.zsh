# shellcheck shell=bash
# shellcheck disable=SC2034,SC2154,SC2206,SC2296 # zsh's own variables and expansion flags
if ! typeset -f compdef >/dev/null; then
  autoload -Uz compinit && compinit -i -D
fi

_kubeconf() {
  local program="${_kubeconf_program:?}" answer
  local -a replies unfinished
  [[ -x $program ]] || program=kubeconf
  if answer=$(command "$program" __complete zsh "${(@Q)words[1,CURRENT-1]}" "${(Q)PREFIX}" 2>/dev/null </dev/null); then
    replies=(${(f)answer})
    unfinished=(${(M)replies:#[^:]#=})
    replies=(${replies:#[^:]#=})
    _describe kubeconf replies -- unfinished -S ''
  else
    # It fails for a path, which is left to zsh.
    compset -P 1 '--*='
    _files
  fi
}

compdef _kubeconf kubeconf
