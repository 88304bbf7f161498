#!/bin/sh
# What the targets profile-NAME and gprof-NAME run. It fails if the program does, but only after
# writing the reports.
# Usage: ticktrail-run.sh TICKTRAIL profile|gprof FOLDER NAME 0|1 [RECORD_OPTION...] -- COMMAND...
set -eu
ticktrail=$1 kind=$2 folder=$3 name=$4 wants_report=$5
shift 5
case $folder in /*) ;; *) folder=$PWD/$folder ;; esac

# Each report of a process opens the trail again.
most_processes=100

# The folder may hold the user's files too.
remove_numbered() {
    for file in "$folder/$1"*"$2"; do
        number=${file#"$folder/$1"}
        case ${number%"$2"} in '' | *[!0-9]*) ;; *) rm -f "$file" ;; esac
    done
}

clear_profile() {
    rm -f "$trail" "$folder/report.txt" "$folder/report.html" "$folder/timeline.pftrace"
    remove_numbered report. .txt
}

clear_gprof() {
    rm -f "$trail" "$folder/gmon.txt" "$folder/gmon-executables.txt"
    remove_numbered gmon. ''
}

write_profile() {
    [ "$wants_report" = 1 ] || return 0
    "$ticktrail" report --flat --graph "$trail" >"$folder/report.txt"
    "$ticktrail" export "$trail" -o "$folder/report.html"
    "$ticktrail" export "$trail" -o "$folder/timeline.pftrace"

    pids=$("$ticktrail" info --format json "$trail" | grep '"tid":' | grep -o '"pid": *[0-9]*' |
        tr -dc '0-9\n' | sort -nu)
    count=$(echo "$pids" | wc -l)
    if [ "$count" -gt "$most_processes" ]; then
        echo "ticktrail: $count processes are too many for a report each. For one, use:" \
            "ticktrail report --thread pid:N" >&2
    elif [ "$count" -gt 1 ]; then
        for pid in $pids; do
            "$ticktrail" report --flat --graph --thread "pid:$pid" "$trail" \
                >"$folder/report.$pid.txt"
        done
    fi
}

write_gprof() {
    "$ticktrail" export "$trail" --to gmon --per-process -o "$folder/gmon"
    [ "$wants_report" = 1 ] || return 0
    while read -r pid executable; do
        printf '==== gmon.%s: %s\n\n' "$pid" "$executable"
        gprof "$executable" "$folder/gmon.$pid"
        echo
    done <"$folder/gmon-executables.txt" >"$folder/gmon.txt"
}

if [ "$kind" = gprof ]; then
    trail=$folder/$name.gprof.trail
    # gprof shows no timeline, so small functions need only be counted.
    set -- --hot count "$@"
    clear_gprof
else
    trail=$folder/$name.trail
    clear_profile
fi

mkdir -p "$folder"
status=0
"$ticktrail" record -o "$trail" "$@" || status=$?
[ -s "$trail" ] || exit $status
if [ "$kind" = gprof ]; then
    write_gprof
else
    write_profile
fi
exit $status
