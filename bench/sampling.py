"""Measures the cost and the accuracy of sampling, beside perf, in one interleaved run."""

import argparse
import collections
import json
import os
import random
import re
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import Any

from measure import (BUILD, MB, PROGRAMS, ROOT, TICKTRAIL, Command, at_least, at_most, best,
                     machine, measure, median_ratio, output_of, print_table, progress)

TRAIL = Path("run.trail")
PERF_DATA = Path("perf.data")
PERF: Command = ["perf", "record", "--no-buildid-cache", "-e", "cpu-clock", "-F", "1000", "-o",
                 PERF_DATA]
RECORDERS: dict[str, Command] = {
    "plain": [],
    "ticktrail": [TICKTRAIL, "record", "-o", TRAIL, "--"],
    "perf": [*PERF, "--call-graph", "dwarf", "--"],
}
SQL = """
CREATE TABLE t(id INTEGER PRIMARY KEY, word TEXT, value INTEGER);
WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < 600000)
INSERT INTO t SELECT i, printf('%x', i * 2654435761 % 1000003), i * 7919 % 10007 FROM n;
CREATE INDEX by_word ON t(word);
SELECT count(*), sum(a.value) FROM t a JOIN t b ON a.word = b.word;
SELECT value, count(*), max(word) FROM t GROUP BY value ORDER BY 2 DESC LIMIT 3;
"""
XZ_WORDS = 350_000

Rows = list[list[str]]


def write_text(path: Path) -> None:
    """Words of which a few are common, so that it compresses as prose does."""
    choose = random.Random(1)
    words = ["".join(choose.choices("etaoinshrdlucmfw", k=choose.randint(2, 9)))
             for _ in range(20000)]
    weights = [1 / rank for rank in range(1, len(words) + 1)]
    path.write_text(" ".join(choose.choices(words, weights, k=XZ_WORDS)))


def report(*options: str) -> dict[str, Any]:
    profile: dict[str, Any] = json.loads(
        output_of([TICKTRAIL, "report", "--format", "json", *options, TRAIL]))
    if profile["lost"] or not profile["complete"]:
        sys.exit(f"The trail lost {profile['lost']} events (complete: {profile['complete']}).")
    return profile


def whole_percent() -> float:
    """Of the samples in the program's own code. An ordinary user's others have no stack."""
    sampling = report()["sampling"]
    in_program = sampling["samples"] - sampling["kernel"]
    return float(100 * (1 - (sampling["samples"] - sampling["whole"]) / in_program))


def added_on_one_core(command: Command) -> float:
    """Runs it plain and sampled at once, so that both see the same drifting speed of one core.

    Returns the percentage of CPU time that the program gains, and that `record` adds around it.
    """
    def start(name: str, recorder: Command) -> "subprocess.Popen[bytes]":
        script = f'TIMEFORMAT="%3U %3S %3R"; {{ time "$@"; }} 2>{name}.time'
        return subprocess.Popen([*recorder, "taskset", "-c", str(min(os.sched_getaffinity(0))),
                                 "bash", "-c", script, "bash", *command],
                                stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)

    with start("plain", []) as plain:
        began = time.perf_counter()
        if start("sampled", RECORDERS["ticktrail"]).wait():
            sys.exit("The recording failed.")
        wall_s = time.perf_counter() - began
    (*plain_s, _), (*sampled_s, own_wall_s) = (
        map(float, Path(f"{name}.time").read_text().split()) for name in ("plain", "sampled"))
    if plain.returncode:
        sys.exit("The command failed.")
    return 100 * ((sum(sampled_s) + wall_s - own_wall_s) / sum(plain_s) - 1)


def cost_rows(title: str, command: Command, rounds: int) -> Rows:
    runs = collections.defaultdict(list)
    for turn in range(rounds):
        progress(f"{title}: round {turn + 1} of {rounds}")
        # perf comes once, and first, since its writing disturbs whatever follows.
        for variant in ["perf"] * (turn == 0) + ["plain", "ticktrail"][::1 if turn % 2 else -1]:
            runs[variant].append(measure([*RECORDERS[variant], *command]))
            os.sync()
    plain, ours, peer = (best(runs[variant]).wall_s for variant in RECORDERS)
    shared = statistics.median(added_on_one_core(command) for _ in range(rounds))
    size, peer_size = TRAIL.stat().st_size, PERF_DATA.stat().st_size
    PERF_DATA.unlink()
    return [
        [f"{title}: wall time, from {plain:.3f} s", f"{ours:.3f} s", f"{peer:.3f} s",
         *at_most(100 * (median_ratio(runs["ticktrail"], runs["plain"]) - 1), 3, "% more")],
        [f"{title}: beside the plain run on one core", "", "", *at_most(shared, 3, "% more")],
        [f"{title}: size", f"{size / 1024:.1f} KB", f"{peer_size / MB:.1f} MB",
         *at_least(peer_size / size, 50, "× smaller")],
        [f"{title}: whole stacks", "", "", *at_least(whole_percent(), 99, "%")],
    ]


def shares(counts: "collections.Counter[str]") -> dict[str, float]:
    return {name: 100 * count / sum(counts.values()) for name, count in counts.most_common()}


def our_shares() -> dict[str, float]:
    """perf charges inlined code to the function that holds it, so this does too."""
    nodes = report("--tree")["sample_tree"]
    counts: "collections.Counter[str]" = collections.Counter()
    for node in nodes:
        holder = node
        while holder["inlined"]:
            holder = nodes[holder["parent"]]
        if holder["name"] != "[kernel]":
            counts[holder["name"]] += node["self"]
    return shares(counts)


def perf_shares() -> dict[str, float]:
    lines = output_of(["perf", "report", "-i", PERF_DATA, "--stdio", "-F", "sample,sym"])
    counts: "collections.Counter[str]" = collections.Counter()
    for count, name in re.findall(r"(?m)^\s*(\d+)\s+\[\.\] (\S+)", lines):
        counts[re.sub(r"\.(isra|part|constprop|cold).*|@.*", "", name)] += int(count)
    return shares(counts)


def lua_rows() -> Rows:
    progress("Lua: building")
    output_of([ROOT / "scripts" / "fetch-lua", BUILD / "lua"])
    sources = [path for path in (BUILD / "lua" / "src").glob("*.c") if path.name != "luac.c"]
    output_of(["gcc", "-O2", "-g", "-DLUA_USE_POSIX", *sources, "-lm", "-o", "lua"])
    script = f"repeat dofile('{PROGRAMS / 'workload.lua'}') until os.clock() > 5"
    progress("Lua: sampling")
    for recorder in RECORDERS["ticktrail"], [*PERF, "--"]:
        measure([*recorder, "./lua", "-e", script])
    ours, peer = our_shares(), perf_shares()
    top = dict.fromkeys([*list(peer)[:10], *list(ours)[:10]])
    return [[f"Lua: `{name}`", f"{ours.get(name, 0):.1f}%", f"{peer.get(name, 0):.1f}%",
             *at_most(abs(ours.get(name, 0) - peer.get(name, 0)), 3, " points")] for name in top]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=7, help="each result is the median of these")
    parser.add_argument("--only", choices=["sqlite3", "xz", "lua"], help="run one part")
    options = parser.parse_args()

    rows = []
    with tempfile.TemporaryDirectory(prefix="bench-", dir=BUILD) as folder:
        os.chdir(folder)
        write_text(Path("text"))
        commands: dict[str, Command] = {"sqlite3": ["/usr/bin/sqlite3", ":memory:", SQL],
                                        "xz": ["/usr/bin/xz", "-6", "-T1", "-c", "text"]}
        for title, command in commands.items():
            if options.only in (None, title):
                rows += cost_rows(title, command, options.rounds)
        if options.only in (None, "lua"):
            rows += lua_rows()
    peer = output_of(["perf", "--version"]).strip()
    print(f"\n{machine()}, {peer}, 1 kHz. "
          f"Times are the best of {options.rounds} rounds, and results their median.\n")
    print_table(["Measure", "ticktrail", "perf", "Result", "Target", "Holds"], rows)


if __name__ == "__main__":
    main()
