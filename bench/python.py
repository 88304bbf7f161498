"""Prints what `record --python` costs beside cProfile, on each version of Python."""

import argparse
import os
import tempfile
from pathlib import Path

from measure import (BUILD, ROOT, TICKTRAIL, Command, Cost, at_most, best, calls_in, machine,
                     measure, output_of, print_table, progress)

VERSIONS = ["3.10", "3.11", "3.12", "3.13", "3.14", "3.14t"]
FIB = "def fib(n):\n    return n if n < 2 else fib(n - 1) + fib(n - 2)\n\n\nfib(28)\n"


def compare(python: str, arguments: Command, folder: Path, rounds: int) -> list[str]:
    """Whole commands, from their start until their files are written."""
    trail = folder / "run.trail"
    commands: list[Command] = [
        [python, *arguments],
        [python, "-m", "cProfile", "-o", folder / "run.prof", *arguments],
        [TICKTRAIL, "record", "--python", "-o", trail, "--", python, *arguments],
    ]
    costs: list[list[Cost]] = [[measure(command) for command in commands] for _ in range(rounds)]
    plain, cprofile, traced = map(best, zip(*costs))
    calls = sum(calls_in(output_of([TICKTRAIL, "report", "--format", "json", trail])).values())
    return [f"{calls:,}", f"{plain.wall_s * 1e3:.0f} ms",
            f"{cprofile.cpu_s / plain.cpu_s:.2f}× / {traced.cpu_s / plain.cpu_s:.2f}×",
            *at_most(traced.wall_s / plain.wall_s, cprofile.wall_s / plain.wall_s, "×")]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=5)
    parser.add_argument("versions", nargs="*", default=VERSIONS)
    options = parser.parse_args()
    os.environ.pop("PYTHONUNBUFFERED", None)  # its system calls would hide the tools' costs
    rows = []
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        (folder / "fib.py").write_text(FIB)
        for version in options.versions:
            progress(f"Python {version}")
            python = output_of([ROOT / "scripts" / "fetch-python", BUILD / "pythons", version])
            if not (python := python.strip()):
                continue  # the script has said why
            source = next(Path(python).parents[1].glob("lib/python3.*/_pydecimal.py"))
            programs: dict[str, Command] = {"tokenize": ["-m", "tokenize", source],
                                            "fib(28)": [folder / "fib.py"]}
            for program, arguments in programs.items():
                rows.append([program, version, *compare(python, arguments, folder, options.rounds)])
    if not rows:
        return
    print(f"{machine()}; best of {options.rounds} interleaved rounds\n")
    print_table(["Program", "Python", "Calls", "Untraced", "CPU time, cProfile / ticktrail",
                 "ticktrail's slowdown", "cProfile's", "Holds"],
                sorted(rows, key=lambda row: row[0], reverse=True))


if __name__ == "__main__":
    main()
