"""Prints the time that recording adds to each OpenMP region and task, and each Kokkos kernel."""

import argparse
import json
import subprocess
import sys
import tempfile
from pathlib import Path

from measure import ROOT, TICKTRAIL, Command, machine, measure, output_of, print_table, progress

BENCH = ROOT / "bench"
COUNT = 500_000


def recorded(trail: Path, prefix: str) -> int:
    report = json.loads(output_of([TICKTRAIL, "report", "--format", "json", trail]))
    if report["lost"]:
        sys.exit(f"The trail lost {report['lost']} events.")
    return sum(row["calls"] for row in report["api_calls"] + report["ranges"]
               if row["name"].startswith(prefix))


def compare(command: Command, prefix: str, folder: Path, rounds: int) -> list[str]:
    """By the program's own clock, which includes any waiting for the recorder."""
    trail, floor, output = folder / "run.trail", folder / "floor.so", folder / "output"
    launchers: list[Command] = [
        [], ["env", f"OMP_TOOL_LIBRARIES={floor}", f"KOKKOS_PROFILE_LIBRARY={floor}"],
        [TICKTRAIL, "record", "-o", trail, "--"]]

    def each_ns(launcher: Command) -> float:
        measure([*launcher, *command, str(COUNT)], output)
        return float(output.read_text())

    times = [[each_ns(launcher) for launcher in launchers] for _ in range(rounds)]
    plain_ns, floor_ns, traced_ns = (min(each[i] for each in times) for i in range(3))
    if recorded(trail, prefix) != COUNT:
        sys.exit(f"The trail does not have {COUNT} of '{prefix}'.")
    return [f"{plain_ns:.0f} ns", f"{floor_ns - plain_ns:.0f} ns", f"{traced_ns - plain_ns:.0f} ns",
            f"{traced_ns / floor_ns:.2f}×", f"{trail.stat().st_size / COUNT:.1f}"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=5)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        openmp, kokkos = folder / "openmp", folder / "kokkos"
        builds: list[Command] = [
            ["gcc", "-shared", "-fPIC", BENCH / "runtimes_floor.c", "-o", folder / "floor.so"],
            ["clang", "-fopenmp", BENCH / "openmp_loop.c", "-o", openmp],
            ["g++", "-isystem", "/usr/include/trilinos", BENCH / "kokkos_loop.cpp",
             "-ltrilinos_kokkoscore", "-o", kokkos]]
        for build in builds:
            subprocess.run([*build, "-O2"], check=True)
        cases: dict[str, tuple[Command, str]] = {
            "OpenMP region, 1 thread": ([openmp, "regions", "1"], "omp parallel"),
            "OpenMP region, 2 threads": ([openmp, "regions", "2"], "omp parallel"),
            "OpenMP task, 1 thread": ([openmp, "tasks", "1"], "omp task"),
            "Kokkos kernel": ([kokkos, "kernels"], "Kokkos parallel_for"),
            "Kokkos region": ([kokkos, "regions"], "Solver::")}
        rows = []
        for title, (command, prefix) in cases.items():
            progress(title)
            rows.append([title, *compare(command, prefix, folder, options.rounds)])
    print(f"{machine()}; best of {options.rounds} interleaved rounds of {COUNT:,}\n")
    print_table(["Each empty", "Untraced", "Floor adds", "ticktrail adds", "Time / floor's",
                 "Bytes"], rows)


if __name__ == "__main__":
    main()
