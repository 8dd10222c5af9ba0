# Completion for bash. The program itself says what may come next.
_hardwire() {
  local words answer
  # Bash breaks words at "=", so the line is split anew. The mark keeps a last word that is empty.
  # shellcheck disable=SC2162 # A backslash does quote a space here.
  read -a words <<<"${COMP_LINE:0:COMP_POINT}."
  words[-1]=${words[-1]%.}
  mapfile -t answer < <("${1/#\~/$HOME}" --complete "${words[@]:1}" 2>/dev/null)

  COMPREPLY=("${answer[@]:1}")
  COMPREPLY=("${COMPREPLY[@]#"${words[-1]%"$2"}"}")
  if [[ ${answer[0]-} == paths ]]; then
    compopt -o filenames
    mapfile -t -O "${#COMPREPLY[@]}" COMPREPLY < <(compgen -f -- "$2")
  elif [[ ${COMPREPLY[0]-} == *= ]]; then
    compopt -o nospace
  fi
}
complete -F _hardwire hardwire
