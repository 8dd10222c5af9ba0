# Completion for fish. The program itself says what may come next.
function __hardwire_answer
    set -l words (commandline -opc)
    set -l typed (commandline -ct | string unescape)
    set -l program (string replace -r '^~/' ~/ -- $words[1])
    $program --complete $words[2..] "$typed" 2>/dev/null
end
complete -c hardwire -f -a '(__hardwire_answer)[2..]'
complete -c hardwire -F -n 'contains paths (__hardwire_answer)[1]'
