# Completes rigloop's commands, flags and built-in names from what the program itself prints.

_rigloop() {
  local program=${COMP_WORDS[0]} current=${COMP_WORDS[COMP_CWORD]}
  local path=() help commands word words
  # Only known commands are followed, and always with --help, so nothing is ever run.
  for word in "${COMP_WORDS[@]:1:COMP_CWORD}"; do
    help=$("$program" "${path[@]}" --help 2>/dev/null)
    commands=$(sed -n '/^Subcommands:/I,$ s/^  \([a-z][a-z-]*\).*/\1/p' <<<"$help")
    if ((${#path[@]} + 1 == COMP_CWORD)) || ! grep -qxF -- "$word" <<<"$commands"; then break; fi
    path+=("$word")
  done
  if [[ $current == -* ]]; then
    words=$(sed -n 's/^ \+\(-[a-z], *\)\?\(--[a-z][a-z-]*\).*/\2/p' <<<"$help")
  elif [[ -n $commands ]]; then
    words=$commands
  else
    words="$("$program" list | awk '/^  / { print $1 }')"
    compopt -o filenames 2>/dev/null
  fi
  mapfile -t COMPREPLY < <(
    compgen -W "$words" -- "$current"
    [[ $current == -* || -n $commands ]] || compgen -f -- "$current"
  )
}

complete -F _rigloop rigloop
