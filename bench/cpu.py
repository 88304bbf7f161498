"""Measures what tracing every call costs, beside the floor and uftrace, in one interleaved run."""

import argparse
import collections
import dataclasses
import os
import shutil
import sys
import tempfile
from pathlib import Path

from measure import (BUILD, MB, PROGRAMS, ROOT, TICKTRAIL, Command, Cost, at_least, at_most, best,
                     calls_in, machine, measure, measure_with_memory, output_of, print_table,
                     progress, ticktrail_flags)

TRAIL = Path("run.trail")
UFTRACE_DATA = Path("uftrace.data")
# Without library calls and scheduling events, so that both tracers do the same job.
RECORDERS: dict[str, Command] = {
    "ticktrail": [TICKTRAIL, "record", "-o", TRAIL, "--"],
    "uftrace": ["uftrace", "record", "--force", "--no-libcall", "--no-event", "-d", UFTRACE_DATA],
}
START_UPS_PER_ROUND = 5

Rows = list[list[str]]


@dataclasses.dataclass
class Workload:
    title: str
    program: str
    arguments: list[str]
    calls: int
    threads: int = 1


def workloads(calls: int) -> list[Workload]:
    """Each makes about this many calls, by the counts in its source's header."""
    rounds = calls // 10
    n, fib_calls, previous = 1, 1, 1
    while fib_calls + previous + 1 <= calls:
        n, fib_calls, previous = n + 1, fib_calls + previous + 1, fib_calls
    return [
        Workload("calls.c", "calls", ["1", str(2 * rounds)], 10 * rounds + 2),
        Workload("calls.c, 2 threads", "calls", ["2", str(rounds)], 10 * rounds + 3, threads=2),
        Workload("fib.c", "fib", [str(n)], fib_calls + 1),
    ]


def build_programs() -> None:
    flags = ticktrail_flags()
    hooks = [flag for flag in flags if flag.startswith(("-f", "-m"))]
    output_of(["gcc", "-O2", "-c", ROOT / "bench" / "floor.c"])
    variants: dict[str, Command] = {
        "plain": [], "floor": [*hooks, "floor.o"], "ticktrail": flags, "uftrace": ["-pg"]}
    for program in ("calls", "fib"):
        for variant, options in variants.items():
            output_of(["gcc", "-O2", "-g", "-pthread", PROGRAMS / f"{program}.c", *options,
                       "-o", f"{program}-{variant}"])


def run_as(variant: str, command: Command) -> Cost:
    """Clears the last recording first, so that neither tracer pays for replacing it."""
    if variant == "ticktrail":
        TRAIL.unlink(missing_ok=True)
    elif variant == "uftrace":
        shutil.rmtree(UFTRACE_DATA, ignore_errors=True)
    return measure([*RECORDERS.get(variant, []), *command])


def recording_rows(workload: Workload, rounds: int) -> Rows:
    costs = collections.defaultdict(list)
    for turn in range(rounds):
        progress(f"recording {workload.title}: round {turn + 1} of {rounds}")
        for variant in ("plain", "floor", "ticktrail", "uftrace"):
            command = [f"./{workload.program}-{variant}", *workload.arguments]
            costs[variant].append(run_as(variant, command))
            # The next command should not compete with the writing of this one's files.
            os.sync()
        kept = sum(calls_in(output_of([TICKTRAIL, "report", "--format", "json", TRAIL])).values())
        if kept != workload.calls:
            sys.exit(f"The trail of {workload.title} has {kept} calls, not {workload.calls}.")

    plain = best(costs["plain"])
    traced = [best(costs[variant]) for variant in ("ticktrail", "floor", "uftrace")]
    wall = [(cost.wall_s - plain.wall_s) * 1e9 / workload.calls for cost in traced]
    cpu = [(cost.cpu_s - plain.cpu_s) * 1e9 / workload.calls for cost in traced]
    size = TRAIL.stat().st_size / workload.calls
    peer_size = sum(path.stat().st_size for path in UFTRACE_DATA.iterdir()) / workload.calls

    wall_verdict = at_most(wall[0] / wall[1], 1.25, "× floor")
    if workload.threads > 1:
        wall_verdict[1:] = ["none", ""]
    wall_cells, cpu_cells = ([f"{ns:.1f} ns" for ns in figures] for figures in (wall, cpu))
    title = workload.title
    return [
        [f"{title}: added wall time per call", *wall_cells, *wall_verdict],
        [f"{title}: added CPU time per call", *cpu_cells,
         *at_most(cpu[0] / cpu[1], 2.5, "× floor")],
        ["", "", "", "", *at_most(cpu[0] / cpu[2], 1 / 3, "× uftrace")],
        [f"{title}: size per call", f"{size:.2f} B", "", f"{peer_size:.2f} B",
         *at_most(size, 2, " B")],
    ]


def reading_rows(calls: int, rounds: int) -> Rows:
    """Of the recordings that were made last."""
    timeline, chrome = Path("run.pftrace"), Path("chrome.json")
    reports, peer_reports, exports, peer_exports = [], [], [], []
    for turn in range(rounds):
        progress(f"reading: round {turn + 1} of {rounds}")
        reports.append(measure_with_memory([TICKTRAIL, "report", "--tree", TRAIL]))
        peer_reports.append(measure_with_memory(["uftrace", "report", "-d", UFTRACE_DATA]))
        exports.append(measure([TICKTRAIL, "export", "--full", TRAIL, "-o", timeline]))
        peer_exports.append(measure(["uftrace", "dump", "--chrome", "-d", UFTRACE_DATA], chrome))
        size, peer_size = timeline.stat().st_size, chrome.stat().st_size
        timeline.unlink()
        chrome.unlink()

    def time_row(title: str, ours: Cost, peer: Cost, factor: float) -> list[str]:
        return [title, f"{ours.wall_s:.3f} s", "", f"{peer.wall_s:.3f} s",
                *at_least(peer.wall_s / ours.wall_s, factor, "× faster")]

    report, peer_report = best(reports), best(peer_reports)
    return [
        time_row(f"`report --tree`, {calls:,} calls: time", report, peer_report, 15),
        ["The same: peak memory", f"{report.peak_bytes / MB:.1f} MB", "",
         f"{peer_report.peak_bytes / MB:.1f} MB", *at_most(report.peak_bytes / MB, 64, " MB")],
        time_row(f"`export --full`, {calls:,} calls: time", best(exports), best(peer_exports), 5),
        ["The same: size", f"{size / MB:.1f} MB", "", f"{peer_size / MB:.1f} MB",
         *at_least(peer_size / size, 15, "× smaller")],
    ]


def start_up_rows(rounds: int) -> Rows:
    costs = collections.defaultdict(list)
    for _ in range(1 + rounds * START_UPS_PER_ROUND):
        for tracer in RECORDERS:
            costs[tracer].append(run_as(tracer, ["true"]))
    ours, peer = (best(costs[tracer]).wall_s * 1e3 for tracer in ("ticktrail", "uftrace"))
    return [["`record -- true`, warm", f"{ours:.1f} ms", "", f"{peer:.1f} ms",
             *at_most(ours / peer, 0.5, "× uftrace")]]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--calls", type=int, default=20_000_000, help="in each recording")
    parser.add_argument("--rounds", type=int, default=5, help="each figure is the best of these")
    parser.add_argument("--no-reading", action="store_true", help="skip the report and the export")
    options = parser.parse_args()

    with tempfile.TemporaryDirectory(prefix="bench-", dir=BUILD) as folder:
        os.chdir(folder)
        build_programs()
        first, *others = workloads(options.calls)
        rows = recording_rows(first, options.rounds)
        reading = [] if options.no_reading else reading_rows(first.calls, options.rounds)
        for workload in others:
            rows += recording_rows(workload, options.rounds)
        rows += start_up_rows(options.rounds) + reading
        peer = " ".join(output_of(["uftrace", "--version"]).split()[:2])

    print(f"\n{machine()}, {peer}. Best of {options.rounds} interleaved runs.\n")
    print_table(["Measure", "ticktrail", "floor", "uftrace", "Result", "Target", "Holds"], rows)


if __name__ == "__main__":
    main()
