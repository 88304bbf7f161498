"""Records a billion calls of Lua in several processes, beside a run a tenth as long."""

import argparse
import dataclasses
import math
import os
import shlex
import subprocess
import sys
import tempfile
from pathlib import Path

from measure import (BUILD, MB, PROGRAMS, ROOT, TICKTRAIL, Command, Cost, at_most, best, calls_in,
                     machine, measure, measure_with_memory, output_of, print_table, progress,
                     ticktrail_flags)

WORKLOAD = PROGRAMS / "workload.lua"
CALLS_IN_HEADER = {"str_format": 48000, "luaB_error": 6000}
WINDOW_NS = 10_000_000
SQL = ROOT / "tests" / "perfetto" / "sql.mjs"


@dataclasses.dataclass
class Run:
    calls: int
    recording: Cost
    report: Cost


def build_lua() -> None:
    output_of([ROOT / "scripts" / "fetch-lua", BUILD / "lua"])
    sources = [path for path in sorted(BUILD.glob("lua/src/*.c")) if path.name != "luac.c"]
    output_of(["gcc", "-O2", "-g", "-DLUA_USE_POSIX", *ticktrail_flags(), *sources, "-lm",
               "-o", "lua"])


def record(trail: Path, processes: int, repeats: int) -> Run:
    """All the processes run at once, and each runs the workload `repeats` times."""
    lua = shlex.join(["./lua", "-e", f"for _ = 1, {repeats} do dofile([[{WORKLOAD}]]) end"])
    trail.unlink(missing_ok=True)
    recording = measure_with_memory(
        [TICKTRAIL, "record", "-o", trail, "--", "sh", "-c", f"{lua} & " * processes + "wait"])
    report_json = Path("report.json")
    report = measure_with_memory([TICKTRAIL, "report", "--format", "json", trail], report_json)
    calls = calls_in(report_json.read_text())
    for name, each in CALLS_IN_HEADER.items():
        if calls.get(name) != each * processes * repeats:
            sys.exit(f"{name} has {calls.get(name)} calls, not {each * processes * repeats}.")
    return Run(sum(calls.values()), recording, report)


def best_run(runs: list[Run]) -> Run:
    """Lua's random seed moves the number of calls very little from run to run."""
    return Run(min(run.calls for run in runs), best([run.recording for run in runs]),
               best([run.report for run in runs]))


def growth_rows(title: str, costs: list[Cost], calls: list[int]) -> list[list[str]]:
    ns = [cost.wall_s * 1e9 / count for cost, count in zip(costs, calls)]
    peaks = [cost.peak_bytes / MB for cost in costs]
    return [
        [f"{title}: wall time per call", *(f"{each:.1f} ns" for each in ns),
         *at_most(ns[1] / ns[0], 1.2, "×")],
        [f"{title}: peak memory", *(f"{each:.1f} MB" for each in peaks),
         *at_most(max(peaks), 128, " MB")],
    ]


def perfetto_row(title: str, timeline: Path) -> list[str]:
    """The script fails if the importer has any complaint."""
    if not os.environ.get("PERFETTO_DIST"):
        return [title, "", "", "PERFETTO_DIST is not set", "loads", "not checked"]
    query: Command = ["node", SQL, timeline, "select count(*) from slice"]
    result = subprocess.run(query, stdout=subprocess.PIPE, text=True)
    slices = 0 if result.returncode else int(result.stdout.split()[-1])
    return [title, "", f"{slices:,} slices", "loads" if slices else "fails", "loads",
            "yes" if slices else "NO"]


def export_rows(trail: Path, length_s: float, rounds: int) -> list[list[str]]:
    window, overview = Path("window.pftrace"), Path("overview.pftrace")
    middle_ns = int(length_s * 1e9 / 2)
    progress("exporting")
    window_s = best([measure([TICKTRAIL, "export", trail, "-o", window, "--from", f"{middle_ns}ns",
                              "--to", f"{middle_ns + WINDOW_NS}ns"]) for _ in range(rounds)]).wall_s
    cost = measure_with_memory([TICKTRAIL, "export", trail, "-o", overview])
    return [
        ["Export of 10 ms from the middle", "", f"{window_s:.3f} s", *at_most(window_s, 1, " s")],
        perfetto_row("That window in Perfetto", window),
        ["Export of the overview", "",
         f"{cost.wall_s:.1f} s, {cost.peak_bytes / MB:.1f} MB of memory", "", "none", ""],
        perfetto_row("The overview in Perfetto", overview),
    ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--calls", type=int, default=1_000_000_000, help="in the long run")
    parser.add_argument("--processes", type=int, default=3)
    parser.add_argument("--rounds", type=int, default=3, help="each time is the best of these")
    options = parser.parse_args()

    with tempfile.TemporaryDirectory(prefix="bench-", dir=BUILD) as folder:
        os.chdir(folder)
        build_lua()
        trails = [Path("short.trail"), Path("long.trail")]
        # From two repeats, since the first makes a few more calls than the rest.
        once, twice = (record(trails[0], 1, repeats).calls for repeats in (1, 2))
        needed = options.calls / options.processes / min(once, twice - once)
        repeats = [max(1, round(needed / 10)), math.ceil(needed)]
        runs: list[list[Run]] = [[], []]
        for turn in range(options.rounds):
            progress(f"recording: round {turn + 1} of {options.rounds}")
            for kept, trail, count in zip(runs, trails, repeats):
                kept.append(record(trail, options.processes, count))
        both = [best_run(kept) for kept in runs]
        calls = [run.calls for run in both]
        rows = [
            ["Calls, none lost", *(f"{count:,}" for count in calls), "", f"≥ {options.calls:,}",
             "yes" if calls[1] >= options.calls else "NO"],
            ["Trail size", *(f"{trail.stat().st_size / MB:.1f} MB" for trail in trails),
             "", "none", ""],
            *growth_rows("`record`", [run.recording for run in both], calls),
            *growth_rows("`report`", [run.report for run in both], calls),
            *export_rows(trails[1], both[1].recording.wall_s, options.rounds),
        ]

    print(f"\n{machine()}. {options.processes} processes, best of {options.rounds}.\n")
    print_table(["Measure", "Short run", "Long run", "Result", "Target", "Holds"], rows)


if __name__ == "__main__":
    main()
