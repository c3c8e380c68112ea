# shellcheck shell=bash
_kubeconf() {
  local program="${_kubeconf_program:?}" replies reply
  [[ -x $program ]] || program=kubeconf
  COMPREPLY=()
  # It fails for a path, which is left to bash.
  replies=$(command "$program" __complete bash "${COMP_LINE:0:COMP_POINT}" "${2-}" 2>/dev/null </dev/null) || return 0
  compopt +o default 2>/dev/null
  [[ -n $replies ]] || return 0
  while IFS= read -r reply; do
    COMPREPLY+=("$reply")
  done <<<"$replies"
  [[ ${COMPREPLY[0]} != *= ]] || compopt -o nospace 2>/dev/null
}

complete -o default -F _kubeconf kubeconf
