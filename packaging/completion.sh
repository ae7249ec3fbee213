# shellcheck shell=bash
# Completion for Bash. It asks the command for its help, and so is never out of date.

_coldbase() {
  local word=${COMP_WORDS[COMP_CWORD]} command=("$1") help subcommands earlier
  for earlier in "${COMP_WORDS[@]:1:COMP_CWORD-1}" ''; do
    help=$("${command[@]}" --help 2>/dev/null)
    subcommands=$(sed -n '/^Subcommands:/,$s/^  \([a-z][a-z]*\) .*/\1/p' <<<"$help")
    if [[ -z $earlier ]] || ! grep -qxF -- "$earlier" <<<"$subcommands"; then break; fi
    command+=("$earlier")
  done
  [[ $word != -* ]] || subcommands=$(grep -oE -- '--[a-z][a-z-]+' <<<"$help" | sort -u)
  mapfile -t COMPREPLY < <(compgen -W "$subcommands" -- "$word")
}

complete -o default -F _coldbase coldbase
