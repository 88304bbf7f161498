"""Asks `diff --fail-over 5%` about one-second Lua runs: unchanged, and with one slower function."""

import argparse
import json
import os
import statistics
import subprocess
import tempfile
from pathlib import Path
from typing import Any

from measure import (BUILD, PROGRAMS, ROOT, TICKTRAIL, machine, measure, output_of, print_table,
                     progress, ticktrail_flags)

WORKLOAD, ROUNDS = "workload.lua", "for round = 1, 12 do"
VICTIM, VICTIM_FILE, SLOWDOWN = "match", "lstrlib.c", 0.3
VICTIM_START = "static const char *match (MatchState *ms, const char *s, const char *p) {"
# Each call makes STEPS / 16 dependent multiplications, on average.
BALLAST = """
  static unsigned long debt, product = 3;
  for (debt += STEPS; debt >= 16; debt -= 16) { product *= product; __asm__("" : "+r"(product)); }
"""
COMPILE = ["gcc", "-O2", "-g", "-DLUA_USE_POSIX", f"-I{BUILD / 'lua' / 'src'}"]

Sides = tuple[list[str], list[str]]


def build_objects() -> None:
    output_of([ROOT / "scripts" / "fetch-lua", BUILD / "lua"])
    sources = [path for path in sorted((BUILD / "lua").glob("src/*.c"))
               if path.name not in ("luac.c", VICTIM_FILE)]
    output_of([*COMPILE, "-c", *sources, *ticktrail_flags()])


def build(name: str, steps: int = 0) -> None:
    source = (BUILD / "lua" / "src" / VICTIM_FILE).read_text()
    assert VICTIM_START in source
    Path(VICTIM_FILE).write_text(source.replace(VICTIM_START, VICTIM_START + BALLAST * bool(steps)))
    output_of([*COMPILE, f"-DSTEPS={steps}", VICTIM_FILE, *sorted(Path().glob("*.o")),
               *ticktrail_flags(), "-lm", "-o", name])


def write_workload(rounds: int) -> None:
    source = (PROGRAMS / WORKLOAD).read_text()
    assert ROUNDS in source
    Path(WORKLOAD).write_text(source.replace(ROUNDS, f"for round = 1, {rounds} do"))


def record_in_turns(new: str, runs: int) -> Sides:
    sides: Sides = [], []
    for turn in range(runs):
        for side, program in enumerate(("old", new)):
            sides[side].append(f"{side}-{turn}.trail")
            measure([TICKTRAIL, "record", "-o", sides[side][-1], "--", f"./{program}", WORKLOAD])
    return sides


def victim_weight(trail: str) -> float:
    """Its self time against that of all the others, from `report`."""
    rows = json.loads(output_of([TICKTRAIL, "report", "--format", "json", trail]))["functions"]
    own = sum(row["self_ns"] for row in rows if row["name"] == VICTIM)
    return float(own / (sum(row["self_ns"] for row in rows) - own))


def slowdown_in(sides: Sides) -> float:
    old, new = (statistics.median(map(victim_weight, side)) for side in sides)
    return new / old - 1


def plant_slowdown(runs: int) -> None:
    """A short chain of multiplications hides behind other work, so their cost is found by trial."""
    low, high = 0, 4096
    for _ in range(8):
        steps = (low + high) // 2
        build("slow", steps)
        found = slowdown_in(record_in_turns("slow", runs))
        progress(f"{steps / 16:.0f} multiplications make {VICTIM} {found:.0%} slower")
        if abs(found - SLOWDOWN) < 0.02:
            return
        low, high = (steps, high) if found < SLOWDOWN else (low, steps)


def compare(sides: Sides) -> tuple[bool, list[str], float]:
    """Whether it failed, the functions that it calls slower, and the length of a run."""
    result = subprocess.run([TICKTRAIL, "diff", "--fail-over", "5%", "--format", "json", *sides[0],
                             "--vs", *sides[1]], capture_output=True, text=True)
    assert result.returncode in (0, 1), result.stderr
    found: dict[str, Any] = json.loads(result.stdout)
    slower = [row["name"] for row in found["functions"] if row["verdict"] == "slower"]
    return result.returncode == 1, slower, found["run"]["old_ns"] / 1e9


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--unchanged", type=int, default=10, help="comparisons of equal programs")
    parser.add_argument("--changed", type=int, default=3, help="comparisons with the slower one")
    parser.add_argument("--runs", type=int, default=5, help="on each side")
    parser.add_argument("--seconds", type=float, default=1, help="that a run takes")
    options = parser.parse_args()

    with tempfile.TemporaryDirectory(prefix="bench-", dir=BUILD) as folder:
        os.chdir(folder)
        progress("building Lua")
        build_objects()
        build("old")
        build("rebuilt")
        rounds = 1
        for _ in range(2):
            write_workload(rounds)
            length_s = compare(record_in_turns("old", options.runs))[2]
            rounds = max(1, round(rounds * options.seconds / length_s))
        write_workload(rounds)
        if options.changed:
            plant_slowdown(options.runs)
        passed, named, others, planted, lengths = 0, 0, 0, [], []
        for turn in range(options.unchanged + options.changed):
            is_changed = turn >= options.unchanged
            sides = record_in_turns("slow" if is_changed else "rebuilt", options.runs)
            failed, slower, length_s = compare(sides)
            progress(f"{'un' * (not is_changed)}changed: failed {failed}, slower {slower}")
            lengths.append(length_s)
            passed += not is_changed and not failed
            if is_changed:
                named += failed and VICTIM in slower
                others += len(set(slower) - {VICTIM})
                planted.append(f"{slowdown_in(sides):.0%}")

    print(f"\n{machine()}. {options.runs} runs a side, in turns, of "
          f"{statistics.mean(lengths):.2f} s each.\n")
    print_table(["Measure", "Result", "Target", "Holds"], [
        ["Unchanged comparisons that pass", f"{passed} of {options.unchanged}", "≥ 9 of 10",
         "yes" if passed >= 0.9 * options.unchanged else "NO"],
        [f"Comparisons that name `{VICTIM}`, slower by {', '.join(planted)}",
         f"{named} of {options.changed}", "all", "yes" if named == options.changed else "NO"],
        ["Other functions that those call slower", str(others), "none", ""],
    ])


if __name__ == "__main__":
    main()
