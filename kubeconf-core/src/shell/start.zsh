# shellcheck shell=bash
if ! typeset -f compdef >/dev/null; then
  autoload -Uz compinit && compinit -i -D
fi
