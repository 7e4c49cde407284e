# shellcheck shell=bash
# Completion for cosched. It takes the words from --help, and so cannot fall behind.

_cosched() {
    local word=${COMP_WORDS[COMP_CWORD]} path=() help choices i

    COMPREPLY=()
    [[ ${COMP_WORDS[COMP_CWORD - 1]} != --conf ]] || return 0
    for ((i = 1; i < COMP_CWORD; i++)); do
        case ${COMP_WORDS[i]} in
        --) return 0 ;;
        --conf) if [[ ${COMP_WORDS[i + 1]} == = ]]; then ((i += 2)); else ((i += 1)); fi ;;
        -*) ;;
        *) if [[ ${#path[@]} == 0 || ${path[*]} == noise ]]; then path+=("${COMP_WORDS[i]}"); fi ;;
        esac
    done
    help=$("${COMP_WORDS[0]}" "${path[@]}" --help 2>/dev/null)
    if [[ $word == -* ]]; then
        choices=$(grep -oE -- '--[a-z][a-z-]+' <<<"$help --help" | grep -v '^--cosched' | sort -u)
    elif [[ ${#path[@]} == 0 || ${path[*]} == noise ]]; then
        choices=$(sed -n 's/^  \([a-z]\+\) .*/\1/p' <<<"$help")
    fi
    mapfile -t COMPREPLY < <(compgen -W "$choices" -- "$word")
}

complete -o default -F _cosched cosched
