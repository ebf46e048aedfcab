# shellcheck shell=bash
# Bash completion for bmcc. It asks bmcc itself for the commands, their options and their choices.
# Where it offers nothing, bash completes file names.

_bmcc() {
    local bmcc=$1 word=$2 before=$3 commands command offers
    [[ $word == = ]] && word=
    [[ $before == = ]] && before=${COMP_WORDS[COMP_CWORD - 2]}
    commands=$("$bmcc" --help | sed -n 's/^  *bmcc \([a-z]*\) MODEL.*/\1/p')
    grep -qxF -- "${COMP_WORDS[1]}" <<<"$commands" && command=${COMP_WORDS[1]}
    if [[ $word == -* ]]; then
        offers=$("$bmcc" ${command:+"$command"} --help | sed -n 's/^  [- ][a-z ][, ] \(--[a-z-]*\).*/\1/p')
    elif [[ $before == -* ]]; then
        offers=$("$bmcc" "$before" '?' --help 2>&1 >/dev/null | sed -n 's/,//g; s/.*one of: //p')
    elif ((COMP_CWORD == 1)); then
        compopt -o filenames -o plusdirs 2>/dev/null
        mapfile -t COMPREPLY < <(compgen -W "$commands" -- "$word"; compgen -f -- "$word" | grep -E '\.(onnx|bmn|ir)$')
        return
    fi
    mapfile -t COMPREPLY < <(compgen -W "${offers:-}" -- "$word")
}

complete -o default -F _bmcc bmcc
