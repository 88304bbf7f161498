"""Exports one run in each format, beside `report` and beside uftrace's nearest formats."""

import argparse
import os
import tempfile
from pathlib import Path

from measure import (MB, PROGRAMS, TICKTRAIL, Command, Cost, best, calls_in, machine,
                     measure_with_memory, median_ratio, output_of, print_table, progress,
                     ticktrail_flags)

CALLS_IN_A_ROUND = 5
OUT = Path("out")
# Each format, and the row that it is compared with.
PEERS = {"folded": "uftrace dump --flame-graph", "pprof": "report --tree",
         "ndjson": "uftrace dump --chrome", "csv": "uftrace dump --chrome",
         "sqlite": "uftrace dump --chrome"}


def record(trail: str, calls: int) -> int:
    output_of([TICKTRAIL, "record", "-o", trail, "--", "./traced", "1",
               str(calls // CALLS_IN_A_ROUND)])
    return sum(calls_in(output_of([TICKTRAIL, "report", "--format", "json", trail])).values())


def export(trail: str, name: str) -> Command:
    return [TICKTRAIL, "export", trail, "--to", name, "-o", OUT]


def run(command: Command) -> tuple[Cost, int]:
    """Also the size of what it wrote."""
    cost = measure_with_memory(command, os.devnull if OUT in command else OUT)
    size = OUT.stat().st_size
    OUT.unlink()
    return cost, size


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--calls", type=int, default=3_000_000)
    parser.add_argument("--rounds", type=int, default=3)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        for program, flags in ("traced", ticktrail_flags()), ("for_uftrace", ["-pg"]):
            output_of(["gcc", "-O2", "-pthread", *flags, PROGRAMS / "calls.c", "-o", program])
        calls = record("long.trail", options.calls)
        record("short.trail", options.calls // 10)
        output_of(["uftrace", "record", "--no-libcall", "--no-event", "./for_uftrace", "1",
                   str(options.calls // CALLS_IN_A_ROUND)])
        commands: dict[str, Command] = {name: export("long.trail", name) for name in PEERS}
        for peer in PEERS.values():
            commands[peer] = peer.split() if "uftrace" in peer else \
                [str(TICKTRAIL), *peer.split(), "long.trail"]

        costs: dict[str, list[Cost]] = {name: [] for name in commands}
        sizes = {}
        for number in range(options.rounds):
            progress(f"Round {number + 1} of {options.rounds}")
            for name, command in commands.items():
                cost, sizes[name] = run(command)
                costs[name].append(cost)
        rows = []
        for name in commands:
            cost = best(costs[name])
            row = [name, f"{cost.wall_s * 1e9 / calls:.0f}", f"{sizes[name] / calls:.1f}",
                   f"{cost.peak_bytes / MB:.1f} MB", "", ""]
            if name in PEERS:
                row[4:] = [f"{run(export('short.trail', name))[0].peak_bytes / MB:.1f} MB",
                           f"{median_ratio(costs[name], costs[PEERS[name]]):.2f}× {PEERS[name]}"]
            rows.append(row)
    print(f"{calls:,} calls. {machine()}\n")
    print_table(["Output", "ns per call", "Bytes per call", "Peak memory", "For a tenth", "Time"],
                rows)


if __name__ == "__main__":
    main()
