"""Times `report --gpu` beside the plain report, on a trail and on one a tenth as long."""

import argparse
import os
import tempfile
from typing import Callable

from measure import (BUILD, MB, PROGRAMS, ROOT, TICKTRAIL, at_most, best, machine, measure,
                     measure_with_memory, output_of, print_table, progress)

# What pretend_gpu.c is given for so many kernels.
SHAPES: dict[str, tuple[int, Callable[[int], list[str]]]] = {
    "in graphs of 1,000": (30_000_000, lambda kernels: [str(kernels // 1000), "1000"]),
    "launched singly, in ranges": (4_000_000, lambda kernels: [str(kernels // 4)]),
}


def row_for(title: str, kernels: int, arguments: list[str], rounds: int) -> list[str]:
    progress(f"{kernels:,} kernels {title}")
    measure([TICKTRAIL, "record", "-o", "gpu.trail", "--", "./pretend_gpu", *arguments])
    turns = [[measure_with_memory([TICKTRAIL, "report", view, "gpu.trail"])
              for view in ("--flat", "--gpu")] for _ in range(rounds)]
    plain, gpu = (best(costs) for costs in zip(*turns))
    return [f"{kernels:,} {title}", f"{plain.wall_s:.2f} s", f"{gpu.wall_s:.2f} s",
            f"{gpu.wall_s / plain.wall_s:.1f}×", *at_most(gpu.peak_bytes / MB, 128, " MB")]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=2, help="each time is the best of these")
    parser.add_argument("--scale", type=float, default=1, help="of the numbers of kernels")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory(prefix="bench-", dir=BUILD) as folder:
        os.chdir(folder)
        output_of(["gcc", "-O2", f"-I{ROOT / 'src'}", f"-I{BUILD / 'include'}",
                   PROGRAMS / "export" / "pretend_gpu.c", "-o", "pretend_gpu"])
        rows = [row_for(title, kernels, arguments(kernels), options.rounds)
                for title, (most, arguments) in SHAPES.items()
                for kernels in (int(most * options.scale / 10), int(most * options.scale))]
    print(f"\n{machine()}. Best of {options.rounds}.\n")
    print_table(["Kernels", "`report`", "`--gpu`", "Ratio", "Its memory", "Target", "Holds"], rows)


if __name__ == "__main__":
    main()
