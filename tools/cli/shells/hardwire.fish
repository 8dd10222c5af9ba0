# Completion for fish. The program itself says what may come next.
function __hardwire_complete
    set -l words (commandline -opc)
    set -l typed (commandline -ct)
    set -l answer ($words[1] --complete $words[2..] "$typed" 2>/dev/null)
    string join \n -- $answer[2..]
    if test "$answer[1]" = paths
        set -l option (string match -r -- '^--[^=]*=' "$typed")
        string join \n -- "$option"(__fish_complete_path (string replace -r -- '^--[^=]*=' '' "$typed"))
    end
end
complete -c hardwire -f -a '(__hardwire_complete)'
