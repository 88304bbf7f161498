"""Times the alignment of clocks, the search for stragglers and the exports of a made-up job.

Its ranks pass a message round a ring and meet at a barrier in each step, and one is slow. Each
host's date is off by seconds, and its clock drifts.
"""

import argparse
import json
import random
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Iterator

import measure
from measure import TICKTRAIL, Command

SECOND = 10**9
STEP_NS, LATE_NS, TRANSIT_NS = 10**6, 400_000, 2000
SEND, RECEIVE, BARRIER = 0, 1, 3


def script(rank: int, args: argparse.Namespace) -> Iterator[tuple[object, ...]]:
    """What tests/gpu/write_trail.c reads."""
    host = rank // args.per_host
    chance = random.Random(host)
    drift, wall_ahead = chance.uniform(-50e-6, 50e-6), chance.randrange(10 * SECOND)

    def read(time_ns: int) -> int:
        return 100 * SECOND + time_ns + int(drift * time_ns)

    yield "run", read(0), read(args.steps * STEP_NS), f"node{host}", 10**18 + wall_ahead
    yield from (("job", rank, args.ranks), ("process", 100), ("thread", 100, "app"))
    yield from (("name", 3, "", "", 0, "MPI_Call"), ("name", 1, "app", "", 0, "work"))
    slow, before, after = args.ranks // 2, (rank - 1) % args.ranks, (rank + 1) % args.ranks
    for step in range(args.steps):
        start = step * STEP_NS
        done = start + STEP_NS // 2 + LATE_NS * (rank == slow)
        received = max(done, start + STEP_NS // 2 + LATE_NS * (before == slow)) + TRANSIT_NS
        released = start + STEP_NS // 2 + LATE_NS + 2 * TRANSIT_NS
        yield from (("enter", 0, read(start), 0, 1, 0), ("leave", 0, read(done), 0))
        for kind, peer, since, until in ((SEND, after + 1, done, done),
                                         (RECEIVE, before + 1, done, received),
                                         (BARRIER, 0, received, released)):
            yield ("message", kind, 0, 0, 1, args.ranks, peer, 1, 8, step, read(since), read(since),
                   read(until))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--ranks", type=int, default=1024)
    parser.add_argument("--per-host", type=int, default=16)
    parser.add_argument("--steps", type=int, default=1000)
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        job, out = Path(folder) / "job", Path(folder) / "out"
        job.mkdir()
        measure.progress(f"Writing {args.ranks:,} trails")
        for rank in range(args.ranks):
            lines = "".join("\t".join(map(str, line)) + "\n" for line in script(rank, args))
            subprocess.run([measure.BUILD / "tests" / "write_trail", job / f"rank-{rank}.trail"],
                           input=lines, text=True, check=True)
        export: Command = [TICKTRAIL, "export", job, "-o", Path(folder) / "job.pftrace"]
        commands: dict[str, Command] = {
            "`report`, with no alignment": [TICKTRAIL, "report", "--format", "json", job],
            "`export`": export,
            "One task's share of `export --split`":
                ["env", "PMI_RANK=0", f"PMI_SIZE={args.ranks}", *export, "--split"],
            "`report --stragglers`": [TICKTRAIL, "report", "--format", "json", "--stragglers", job],
        }
        rows = []
        for title, command in commands.items():
            cost = measure.measure_with_memory(command, out)
            rows.append([title, f"{cost.wall_s:.1f} s", f"{cost.cpu_s:.1f} s",
                         f"{cost.peak_bytes / measure.MB:.0f} MB"])
        report = json.loads(out.read_text())
    findings = [finding["rank"] for finding in report["stragglers"]["findings"]]
    if findings != [args.ranks // 2]:
        sys.exit(f"The slow rank is {args.ranks // 2}, but the report names {findings}.")
    clocks = report["clocks"]
    print(f"{args.ranks:,} ranks on {len(clocks['hosts']):,} hosts, with "
          f"{3 * args.ranks * args.steps:,} sends, receives and barriers; aligned to within "
          f"{clocks['uncertainty_ns'] / 1000:.1f} µs. {measure.machine()}\n")
    measure.print_table(["Command", "Time", "CPU time", "Memory"], rows)


if __name__ == "__main__":
    main()
