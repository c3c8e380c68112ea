# shellcheck shell=bash
# Not `compgen -W`, which expands its words and would run a name such as $(reboot).
_kube_env_complete() {
  COMPREPLY=()
  local words=() word previous='' index
  # bash splits a name such as me@example.org into three words.
  for ((index = 1; index <= COMP_CWORD; index++)); do
    word=${COMP_WORDS[index]-}
    if [[ $index -gt 1 && ($word == [@=] || $previous == [@=]) ]]; then
      words[${#words[@]} - 1]+=$word
    else
      words+=("$word")
    fi
    previous=$word
  done

  local names typed
  case ${#words[@]} in
    1) names=$(_kube_env_ask 2>/dev/null) || return 0 ;;
    # xargs takes off quotes and backslashes, and expands nothing.
    2) names=$(_kube_env_ask "$(xargs printf %s <<<"${words[0]}" 2>/dev/null)" 2>/dev/null) || return 0 ;;
    *) return 0 ;;
  esac
  typed=${words[${#words[@]} - 1]}

  # A reply replaces only $2, which starts after an open quote or a word break.
  local kept=${typed%"${2-$typed}"} name spelled
  while IFS= read -r name; do
    case $typed in
      \'*) [[ $name != *\'* ]] && spelled=\'$name || spelled='' ;;
      \"*) [[ $name != *[\"\$\`!]* ]] && spelled=\"$name || spelled='' ;;
      *) printf -v spelled %q "$name" ;;
    esac
    if [[ -n $name && -n $spelled && $spelled == "$typed"* ]]; then
      COMPREPLY+=("${spelled#"$kept"}")
    fi
  done <<<"$names"
}

complete -F _kube_env_complete kube_env
