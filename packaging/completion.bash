#!/bin/bash
# Bash completion for ticktrail. Commands, options and their values are read from --help.
# shellcheck disable=SC2154,SC2207 # _init_completion sets cur, prev, words and cword

# Prints a line for each option in the help on standard input: its name, and any value's.
_ticktrail_options() {
    sed -nE -e 's/^ {2,6}(-[a-zA-Z]), (--[a-z0-9-]+)( [^ ]+)?.*/\1\3\n\2\3/p' \
        -e 's/^ {2,6}(--[a-z0-9-]+)( [^ ]+)?.*/\1\2/p'
}

# _ticktrail_value OPTION VALUE HELP
_ticktrail_value() {
    local choices=
    case $2 in
    *'|'*) choices=${2//|/ } ;;
    DIR) _filedir -d ;;
    FILE | OUT | EXE | PROGRAM) _filedir ;;
    PID) _pids ;;
    FORMAT | KEY)
        # They start the description, as in "text (the default), json or csv", or have a table.
        choices=$(sed -nE "s/^ +(-., )?$1 $2 +//p" <<<"$3" |
            sed -E 's/ *\([^)]*\)//g; s/[;.].*//; s/,| or / /g')
        [[ $3 != *$'\n'Formats:* ]] ||
            choices=$(sed -nE '/^Formats:/,/^$/s/^  ([a-z]+) .*/\1/p' <<<"$3")
        ;;
    esac
    [[ -z $choices ]] || COMPREPLY=($(compgen -W "$choices" -- "$cur"))
}

_ticktrail() {
    # shellcheck disable=SC2034 # it also sets split
    local cur prev words cword split
    _init_completion -s || return
    local program=${1/#\~\//$HOME/} command=${words[1]} help options name value i

    if ((cword == 1)) || [[ $command == help ]]; then
        help=$("$program" --help 2>/dev/null | sed -nE '/^Commands:/,/^$/s/^  ([a-z]+) .*/\1/p')
        [[ $cur != -* ]] || help="--help --version"
        COMPREPLY=($(compgen -W "$help" -- "$cur"))
        return
    fi
    help=$("$program" "$command" --help 2>/dev/null) || return
    options=$(_ticktrail_options <<<"$help")
    local -A values=([--help]="")
    while read -r name value; do
        [[ -z $name ]] || values[$name]=${values[$name]:-$value}
    done <<<"$options"

    # What follows the options of these is a command, with a completion of its own. COMP_WORDS has
    # "=" and ":" as words.
    if [[ $command == record || $command == inspect ]]; then
        for ((i = 2; i <= COMP_CWORD; i++)); do
            name=${COMP_WORDS[i]}
            value=${COMP_WORDS[i - 1]}
            [[ $name == [=:] || $value == [=:] || ($value && ${values[$value]-}) ]] && continue
            if [[ $value == -- || $name != -* ]]; then
                _command_offset "$i"
                return
            fi
        done
    fi

    if [[ $prev && ${values[$prev]-} ]]; then
        _ticktrail_value "$prev" "${values[$prev]}" "$help"
    elif [[ $cur == -* ]]; then
        COMPREPLY=($(compgen -W "${!values[*]}" -- "$cur"))
    elif [[ $command == flags ]]; then
        COMPREPLY=($(compgen -W "gcc clang gfortran" -- "$cur"))
    elif [[ ${help%%$'\n\n'*} =~ FILE|OLD ]]; then
        _filedir
    fi
}

complete -F _ticktrail ticktrail
