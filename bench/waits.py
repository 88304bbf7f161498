"""Measures what the CPU-time timer and `record --waits` cost, beside the untraced program."""

import argparse
import dataclasses
import json
import sys
import tempfile
from pathlib import Path

from measure import (ROOT, TICKTRAIL, Command, Cost, best, machine, measure, output_of, print_table,
                     progress)

TIMER = ["--sampler", "timer"]
WAITS = ["--sampler", "off", "--waits", "all"]


@dataclasses.dataclass
class Case:
    title: str
    options: list[str]
    workload: str
    count: int
    is_per_item: bool = True


CASES = [
    Case("Timer: computing", TIMER, "compute", 1_000_000_000, is_per_item=False),
    Case("Timer: starting and joining a thread", TIMER, "threads", 20_000),
    Case("`--waits`: an uncontended lock and unlock", WAITS, "locks", 100_000_000),
    Case("`--waits`: a hand-over through a semaphore", WAITS, "handoffs", 100_000),
    Case("`--waits`: a one-byte `write` to /dev/null", WAITS, "writes", 5_000_000),
]


def check(trail: Path, case: Case, count: int) -> None:
    """A trail that lacks what was paid for is no basis for a figure."""
    report = json.loads(output_of([TICKTRAIL, "report", "--format", "json", trail]))
    writes = sum(row["count"] for row in report["waits"] if row["name"] == "write")
    if (report["lost"] or (case.options == TIMER and not report["sampling"]["samples"])
            or (case.workload == "writes" and writes != count)):
        sys.exit(f"{case.title}: the trail is incomplete.")


def row_of(case: Case, program: Path, rounds: int, scale: float) -> list[str]:
    progress(case.title)
    count = int(case.count * scale)
    trail = program.with_suffix(".trail")
    recorder: Command = [TICKTRAIL, "record", "-o", trail, *case.options, "--"]
    commands: list[Command] = [[*prefix, program, case.workload, str(items)]
                               for items in (0, count) for prefix in ([], recorder)]
    runs = [[measure(command) for command in commands] for _ in range(rounds)]
    check(trail, case, count)
    idle_plain, idle_traced, plain, traced = (best(costs) for costs in zip(*runs))
    plain = Cost(plain.wall_s - idle_plain.wall_s, plain.cpu_s - idle_plain.cpu_s)
    traced = Cost(traced.wall_s - idle_traced.wall_s, traced.cpu_s - idle_traced.cpu_s)

    def shown(seconds: float) -> str:
        return f"{seconds * 1e9 / count:,.1f} ns" if case.is_per_item else f"{seconds * 1e3:.1f} ms"
    return [case.title, shown(plain.wall_s), shown(traced.wall_s - plain.wall_s),
            shown(traced.cpu_s - plain.cpu_s), f"{traced.wall_s / plain.wall_s:.3f}×",
            f"{trail.stat().st_size / 1000:.0f} KB"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=5, help="the best of so many is kept")
    parser.add_argument("--scale", type=float, default=1, help="multiplies every workload")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        program = Path(folder) / "waits"
        output_of(["gcc", "-O2", "-pthread", ROOT / "bench" / "waits.c", "-o", program])
        rows = [row_of(case, program, arguments.rounds, arguments.scale) for case in CASES]
    print(machine() + "\n")
    print_table(["Workload", "Untraced", "Added wall time", "Added CPU time", "Slowdown", "Trail"],
                rows)


if __name__ == "__main__":
    main()
