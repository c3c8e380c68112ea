# shellcheck shell=bash
# For bash and zsh. Every call asks kubeconf afresh, so a later `apply` is seen at once.

_kube_env_ask() {
  local program="${_kube_env_program:?}"
  [[ -x $program ]] || program=kubeconf
  command "$program" kube-env --dir "${_kube_env_dir:?}" -- "$@"
}

kube_env() {
  if [[ $# -ne 2 ]]; then
    echo 'usage: kube_env SERVICE CLUSTER' >&2
    return 2
  fi
  local exports
  exports="$(_kube_env_ask "$1" "$2")" || return
  eval "$exports"
}

kube_env_clear() {
  unset KUBECONFIG K8S_SERVICE K8S_CLUSTER TILLER_NAMESPACE
}

kube_env_prompt() {
  # KUBECONFIG may have been changed by hand since, and a prompt must not name the wrong cluster.
  [[ ${KUBECONFIG-} == */"${K8S_SERVICE-}-${K8S_CLUSTER-}.config" && $KUBECONFIG != *:* ]] || return 0
  local text="${K8S_SERVICE-}/${K8S_CLUSTER-}"
  # zsh looks for its % escapes in the output of a prompt's commands too.
  [[ -z ${ZSH_VERSION-} ]] || text="${text//\%/%%}"
  printf '[%s] ' "$text"
}
