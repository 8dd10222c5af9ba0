# Completion for bash. The program itself says what may come next.
_hardwire() {
  local line=${COMP_LINE:0:COMP_POINT} piece words=("") answer
  # Bash also breaks words at "=" and ":", so pieces with no space between them are joined again.
  for piece in "${COMP_WORDS[@]:0:COMP_CWORD+1}"; do
    [[ $line == [[:space:]]* ]] && words+=("")
    line=${line#"${line%%[![:space:]]*}"}
    words[-1]+=${line:0:${#piece}}
    line=${line:${#piece}}
  done
  words[-1]=${words[-1]#[\"\']}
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
