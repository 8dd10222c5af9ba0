#compdef hardwire
# Completion for zsh. The program itself says what may come next.
local -a answer candidates
answer=("${(@f)$(${~words[1]} --complete "${(@Q)words[2,CURRENT-1]}" "${(Q)PREFIX}" 2>/dev/null)}")
candidates=(${answer[2,-1]})

compadd -Q -S '' -- ${(M)candidates:#*=}
compadd -Q -- ${candidates:#*=}
if [[ $answer[1] == paths ]]; then
  compset -P '--*='
  _files
fi
(( compstate[nmatches] ))
