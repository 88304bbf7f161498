"""Records a job of many differing ranks, and times its profile from summaries and from events."""

import argparse
import concurrent.futures
import json
import os
import sys
import tempfile
from pathlib import Path

from measure import (MB, TICKTRAIL, Command, Cost, at_most, best, calls_in, machine, measure,
                     measure_with_memory, output_of, print_table, progress, ticktrail_flags)

PHASES, KERNELS = 50, 1000
TARGET_RANKS, TARGET_CALLS = 1024, 1_000_000
LARGE_JOB = 10_000
EVENT_RANKS = 64

# A rank's number seeds which kernels each of its phases calls, and how often.
MAIN = """
int main(int argc, char **argv)
{
    unsigned long seed = strtoul(argv[1], NULL, 10) + 1;
    long left = atol(argv[2]) - 1;
    unsigned long sum = argc;
    for (unsigned long round = 0; left > 0; round++) {
        unsigned long phase = round % PHASES;
        long calls = 1 + (seed * 7919 + round * 104729) % 400;
        calls = calls < left ? calls : left;
        sum += phases[phase](seed * 31 + phase * 17, calls - 1);
        left -= calls;
    }
    return sum == 1;
}
"""


def build_program() -> None:
    lines = ["#include <stdlib.h>", f"#define PHASES {PHASES}", "typedef unsigned long word;"]
    lines += [f"static word kernel_{i}(word x) {{ return x * {2 * i + 3} + {i}; }}"
              for i in range(KERNELS)]
    lines += ["static word (*volatile kernels[])(word) = {",
              *(f"kernel_{i}," for i in range(KERNELS)), "};"]
    lines += [f"static word phase_{i}(word first, long calls) {{ word sum = {i}; while (calls--) "
              f"sum += kernels[(first + calls % 40 * 23) % {KERNELS}](sum); return sum; }}"
              for i in range(PHASES)]
    lines += ["static word (*volatile phases[])(word, long) = {",
              *(f"phase_{i}," for i in range(PHASES)), "};", MAIN]
    Path("ranks.c").write_text("\n".join(lines))
    output_of(["gcc", "-O2", "-g", *ticktrail_flags(), "ranks.c", "-o", "ranks"])


def record_rank(rank: int, size: int, calls: int, folder: str = "run") -> Cost:
    """As mpirun would start it, but not with all the others at once."""
    return measure(["env", f"OMPI_COMM_WORLD_RANK={rank}", f"OMPI_COMM_WORLD_SIZE={size}",
                    TICKTRAIL, "record", "-o", folder, "--", "./ranks", str(rank), str(calls)])


def record_job(size: int, calls: int) -> None:
    with concurrent.futures.ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        list(pool.map(lambda rank: record_rank(rank, size, calls), range(size)))


def cost_of_summary_ns(calls: int, rounds: int) -> float:
    """What a rank's recorder adds after the program has ended, for each call."""
    alone: Command = ["env", TICKTRAIL, "record", "-o", "one.trail", "./ranks", "0", str(calls)]
    costs = [(record_rank(0, 1, calls, "one"), measure(alone)) for _ in range(rounds)]
    with_summary, without = (best(column).wall_s for column in zip(*costs))
    return (with_summary - without) * 1e9 / calls


def time_report(rounds: int, *options: str) -> Cost:
    return best([measure_with_memory([TICKTRAIL, "report", *options, "run"], "report.out")
                 for _ in range(rounds)])


def check(size: int, calls: int, summaries: int) -> int:
    """That the last report, in JSON, has every call. Returns how many functions it has."""
    text = Path("report.out").read_text()
    found = calls_in(text)
    used = json.loads(text)["job"]["summaries_used"]
    if sum(found.values()) != size * calls or used != summaries:
        sys.exit(f"The report has {sum(found.values())} calls, from {used} summaries.")
    return len(found)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--ranks", type=int, default=TARGET_RANKS)
    parser.add_argument("--calls", type=int, default=TARGET_CALLS, help="of each rank")
    parser.add_argument("--rounds", type=int, default=3)
    options = parser.parse_args()
    size, calls, rounds = options.ranks, options.calls, options.rounds
    with tempfile.TemporaryDirectory(prefix="ticktrail-bench-") as folder:
        os.chdir(folder)
        build_program()
        progress(f"Recording {size} ranks")
        record_job(size, calls)
        disk_mb = sum(path.stat().st_size for path in Path("run").rglob("*.trail")) / MB
        progress("Reporting")
        text = time_report(rounds)
        data = time_report(rounds, "--format", "json")
        functions = check(size, calls, size)
        some = min(size, EVENT_RANKS)
        events = time_report(rounds, "--format", "json", "--raw-times", "--ranks", f"0-{some - 1}")
        check(some, calls, 0)
        summary_ns = cost_of_summary_ns(20 * calls, 2 * rounds)

    print(f"{machine()}\n{size} ranks of {calls} calls each, in {functions} functions\n")
    blank = ["", ""]
    print_table(["Figure", "Measured", "Target", "Met"], [
        ["Profile as text, time", *at_most(text.wall_s, 2, " s")],
        ["Profile as text, memory", *at_most(text.peak_bytes / MB, 256, " MB")],
        ["Profile as JSON, time", *at_most(data.wall_s, 2, " s")],
        ["Profile as JSON, memory", *at_most(data.peak_bytes / MB, 256, " MB")],
        ["From events instead, each rank", f"{events.wall_s / some * 1000:.1f} ms", *blank],
        ["Writing the summary, each call", f"{summary_ns:.1f} ns", *blank],
        ["Disk, each rank", f"{disk_mb / size:.2f} MB", *blank]])
    scale = LARGE_JOB / size
    print(f"\nIn proportion, for {LARGE_JOB:,} such ranks:\n")
    print_table(["Figure", "Comes to"], [
        ["Disk", f"{disk_mb * scale / 1024:.1f} GB"],
        ["Profile, time", f"{text.wall_s * scale:.1f} s"],
        ["Profile, memory", f"{text.peak_bytes * scale / MB:.0f} MB"],
        ["A view that reads events, time", f"{events.wall_s / some * LARGE_JOB:.0f} s"],
        ["Writing summaries, all ranks at once", f"{summary_ns * calls / 1e6:.0f} ms"]])


if __name__ == "__main__":
    main()
