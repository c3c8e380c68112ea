# shellcheck shell=bash
# shellcheck disable=SC2154,SC2296 # zsh's own variables and expansion flags
_kube_env_complete() {
  local names
  case $CURRENT in
    2) names="$(_kube_env_ask 2>/dev/null)" ;;
    3) names="$(_kube_env_ask "${(Q)words[2]}" 2>/dev/null)" ;;
  esac
  [[ -n $names ]] && compadd -- "${(@f)names}"
}

compdef _kube_env_complete kube_env
