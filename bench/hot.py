"""Measures Lua under gprof and under each choice of `record --hot`, in one interleaved run."""

import argparse
import collections
import json
import os
import sys
import tempfile
from pathlib import Path

from measure import (BUILD, MB, PROGRAMS, ROOT, TICKTRAIL, Command, Cost, at_most, best, machine,
                     measure, median_ratio, output_of, print_table, progress, ticktrail_flags)

# Lua seeds its hashes and pivots from the clock and from addresses, and caches strings by address.
REPEATABLE = ["-Dluai_makeseed(L)=0", "-Dl_randomizePivot()=0", "-DSTRCACHE_N=1", "-DSTRCACHE_M=2"]
TRIAL_REPEATS = 3

Arcs = collections.Counter[tuple[str, str]]


def build_interpreters() -> None:
    output_of([ROOT / "scripts" / "fetch-lua", BUILD / "lua"])
    sources = [path for path in sorted((BUILD / "lua").glob("src/*.c")) if path.name != "luac.c"]
    builds: dict[str, Command] = {"plain": [], "gprof": ["-pg"], "hooks": ticktrail_flags()}
    for name, flags in builds.items():
        progress(f"building Lua: {name}")
        output_of(["gcc", "-O2", "-g", "-DLUA_USE_POSIX", *REPEATABLE, *sources, *flags, "-lm",
                   "-o", name])


def lua(build: str, repeats: int) -> Command:
    return [f"./{build}", "-e", f"for _ = 1, {repeats} do dofile[[{PROGRAMS}/workload.lua]] end"]


def recorded(name: str, policy: str, command: Command) -> Command:
    return [TICKTRAIL, "record", "--hot", policy, "-o", f"{name}.trail", "--", *command]


def read_counts(name: str) -> tuple[collections.Counter[str], Arcs]:
    report = json.loads(output_of([TICKTRAIL, "report", "--format", "json", f"{name}.trail"]))
    if report["lost"] or not report["complete"]:
        sys.exit(f"{name}.trail lost {report['lost']} events (complete: {report['complete']}).")
    calls: collections.Counter[str] = collections.Counter()
    arcs: Arcs = collections.Counter()
    for row in report["functions"]:
        calls[row["name"]] += row["calls"]
    for row in report["arcs"]:
        arcs[row["caller"], row["callee"]] += row["calls"]
    return calls, arcs


def comparison_row(title: str, total: int, differing: int) -> list[str]:
    return [f"{title} whose counts differ between `count` and `time`", "", "", "",
            f"{differing} of {total:,}", "0", "NO" if differing else "yes"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seconds", type=float, default=2, help="that plain Lua is to run for")
    parser.add_argument("--rounds", type=int, default=9, help="each result is the median of these")
    options = parser.parse_args()

    with tempfile.TemporaryDirectory(prefix="bench-", dir=BUILD) as folder:
        os.chdir(folder)
        build_interpreters()
        trial = best([measure(lua("plain", TRIAL_REPEATS)) for _ in range(2)])
        repeats = max(1, round(options.seconds * TRIAL_REPEATS / trial.wall_s))
        commands = {"plain": lua("plain", repeats), "gprof": lua("gprof", repeats)}
        for policy in ("time", "count", "off"):
            commands[policy] = recorded(policy, policy, lua("hooks", repeats))
        commands["pg"] = recorded("pg", "count", lua("gprof", repeats))
        runs = collections.defaultdict(list)
        for turn in range(options.rounds):
            progress(f"round {turn + 1} of {options.rounds}")
            # The others have no target here, and would take half of each round.
            for name in ["off", "plain", "count", "gprof"] + ["pg", "time"] * (turn == 0):
                runs[name].append(measure(commands[name]))
        sizes = {path.stem: f"{path.stat().st_size / MB:.2f} MB" for path in Path().glob("*.trail")}
        (timed_calls, timed_arcs), (calls, arcs) = read_counts("time"), read_counts("count")

    costs: dict[str, Cost] = {name: best(each) for name, each in runs.items()}
    slowdown = {name: median_ratio(each, runs["plain"]) for name, each in runs.items()}

    def row(title: str, name: str, limit: float = 0) -> list[str]:
        verdict = (at_most(slowdown[name], limit, "×") if limit
                   else [f"{slowdown[name]:.2f}×", "none", ""])
        return [title, f"{costs[name].wall_s:.2f} s", f"{costs[name].cpu_s:.2f} s",
                sizes.get(name, ""), *verdict]

    print(f"\n{machine()}. Lua makes {sum(timed_calls.values()):,} calls. "
          f"Times are the best of {options.rounds} rounds, and results their median.\n")
    print_table(["Measure", "Wall", "CPU", "Trail", "Result", "Target", "Holds"], [
        row("Plain", "plain"),
        row("gprof", "gprof"),
        row("`--hot time`, run once", "time"),
        row("`--hot count`", "count", slowdown["gprof"]),
        row("`--hot off`", "off", 1.2),
        row("gprof's build, with `--hot count`, run once", "pg"),
        comparison_row("Functions", len(timed_calls),
                       len((calls - timed_calls) + (timed_calls - calls))),
        comparison_row("Arcs", len(timed_arcs), len((arcs - timed_arcs) + (timed_arcs - arcs))),
    ])


if __name__ == "__main__":
    main()
