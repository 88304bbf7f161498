"""Times the HTML report beside `report`, with few call paths and with millions, and weighs it."""

import argparse
import os
import tempfile
from pathlib import Path

from measure import (BUILD, PROGRAMS, TICKTRAIL, at_most, best, calls_in, machine, measure,
                     median_ratio, output_of, print_table, progress, ticktrail_flags)

FANOUT = 4
DEPTH = 7


def maze(calls: int, functions: int) -> str:
    """Functions with long names, each of which calls several others, so that few paths repeat."""
    names = [f"function_{i}_" + "with_a_long_name_" * 20 for i in range(functions)]
    rounds = -(-calls // sum(FANOUT**level for level in range(DEPTH + 1)))
    return "\n".join([
        "extern void (*const all[])(int);",
        *(f"void {name}(int depth) {{ for (int i = 1; depth && i <= {FANOUT}; i++) "
          f"all[({i * 7919} + 31 * i) % {functions}](depth - 1); }}"
          for i, name in enumerate(names)),
        f"void (*const all[])(int) = {{ {', '.join(names)} }};",
        f"int main(void) {{ for (int i = 0; i < {rounds}; i++) all[i % {functions}]({DEPTH}); }}"])


def forks(calls: int) -> str:
    """Two functions, with which `report` is at its quickest, and a quarter of a million paths."""
    return "void a(int), b(int);" + "".join(
        f"void {name}(int depth) {{ if (depth) a(depth - 1), b(depth - 1); }}" for name in "ab"
    ) + f"int main(void) {{ for (int i = 0; i < {-(-calls // 2**18)}; i++) a(17); }}"


def row_for(title: str, command: list[str], rounds: int) -> list[str]:
    progress(title)
    measure([TICKTRAIL, "record", "-o", "app.trail", "--", *command])
    profile = output_of([TICKTRAIL, "report", "--format", "json", "app.trail"])
    calls = sum(calls_in(profile).values())
    turns = [(measure([TICKTRAIL, "report", "app.trail"]),
              measure([TICKTRAIL, "export", "app.trail", "-o", "app.html"])) for _ in range(rounds)]
    reports, pages = zip(*turns)
    return [title, f"{calls:,}", f"{best(reports).wall_s:.2f} s", f"{best(pages).wall_s:.2f} s",
            *at_most(median_ratio(pages, reports), 2, "×"),
            *at_most(Path("app.html").stat().st_size / 1e6, 5, " MB")]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--calls", type=int, default=100_000_000)
    parser.add_argument("--functions", type=int, default=10_000)
    parser.add_argument("--rounds", type=int, default=3)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory(prefix="bench-", dir=BUILD) as folder:
        os.chdir(folder)
        flags = ticktrail_flags()
        output_of(["gcc", "-O2", "-pthread", *flags, PROGRAMS / "calls.c", "-o", "calls"])
        for name, source in [("forks", forks(options.calls)),
                             ("maze", maze(options.calls, options.functions))]:
            Path("app.c").write_text(source)
            output_of(["gcc", "-O0", *flags, "app.c", "-o", name])
        rows = [row_for("5 functions", ["./calls", "1", str(options.calls // 5)], options.rounds),
                row_for("3 functions, 262,144 paths", ["./forks"], options.rounds),
                row_for(f"{options.functions:,} long names, few paths alike", ["./maze"],
                        options.rounds)]
    print(f"\n{machine()}. Best times and median ratio of {options.rounds} rounds.\n")
    print_table(["Program", "Calls", "`report`", "HTML", "Ratio", "Target", "Holds", "Size",
                 "Target", "Holds"], rows)


if __name__ == "__main__":
    main()
