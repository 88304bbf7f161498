"""Prints what `ticktrail inspect` costs on an NVIDIA GPU, beside compute-sanitizer."""

import argparse
import json
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import NamedTuple

from run import HERE, TICKTRAIL, Tools, verdict

ADD_SIZE, ADD_LAUNCHES, TRACED_SIZE = 1 << 24, 11, 1 << 22


class Times(NamedTuple):
    command_s: float
    launch_ms: float


def run(words: list[str], expected: str) -> Times:
    start = time.monotonic()
    result = subprocess.run(words, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True)
    command_s = time.monotonic() - start
    launches = [float(line.split()[1]) for line in result.stdout.splitlines()
                if line.startswith("launch_ms ")]
    if result.returncode or not launches or expected not in result.stdout:
        sys.exit(f"{' '.join(words)} failed:\n{result.stdout}")
    return Times(command_s, statistics.median(launches[1:] or launches))


def measure(title: str, tools: Tools, expected: dict[str, str], command: list[str],
            rounds: int) -> dict[str, Times]:
    """The medians of interleaved rounds. Each tool must print what is expected of it."""
    times: dict[str, list[Times]] = {tool: [] for tool in tools}
    for _ in range(rounds):
        for tool, words in tools.items():
            times[tool].append(run(words + command, expected.get(tool, "")))
    medians = {tool: Times(statistics.median(one.command_s for one in each),
                           statistics.median(one.launch_ms for one in each))
               for tool, each in times.items()}
    print(f"\n{title}\n{'':12}{'command s':>10}{'launch ms':>12}   each round")
    for tool, median in medians.items():
        print(f"{tool:12}{median.command_s:10.2f}{median.launch_ms:12.3f}  ",
              *(f"{each.command_s:.2f}/{each.launch_ms:.3f}" for each in times[tool]), flush=True)
    return medians


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--side", type=int, default=512, help="of the matrices; a multiple of 16")
    options = parser.parse_args()
    root = subprocess.check_output(HERE.parents[1] / "scripts" / "cuda-root", text=True).strip()
    sanitizer = shutil.which("compute-sanitizer") or shutil.which(f"{root}/bin/compute-sanitizer")
    if not root or not sanitizer or not shutil.which("nvidia-smi"):
        sys.exit("This benchmark needs an NVIDIA GPU, nvcc and compute-sanitizer")
    subprocess.run(["nvidia-smi", "--query-gpu=name,driver_version", "--format=csv,noheader"],
                   check=True)
    with tempfile.TemporaryDirectory() as folder:
        program, trail = f"{folder}/kernels", Path(folder) / "run.trail"
        subprocess.run([f"{root}/bin/nvcc", "-O2", "-arch=native", "-lineinfo", HERE / "kernels.cu",
                        "-o", program], check=True)

        def inspect(mode: str) -> list[str]:
            return [str(TICKTRAIL), "inspect", mode, "-o", str(trail), "--"]

        add = measure(f"Vector add of {ADD_SIZE:,} floats, {ADD_LAUNCHES} launches",
                      {"plain": [], "memcheck": [sanitizer, "--tool", "memcheck"],
                       "--memory": inspect("--memory")},
                      {"memcheck": "0 errors", "--memory": "c[i] = a[i] + b[i]"},
                      [program, "add", str(ADD_SIZE), str(ADD_LAUNCHES)], options.rounds)
        for field, what in enumerate(["whole command", "each launch"]):
            verdict(f"--memory over memcheck, {what}",
                    add["--memory"][field] / add["memcheck"][field], 1)

        product = measure(f"Tiled product of {options.side} x {options.side} matrices, 1 launch",
                          {"racecheck": [sanitizer, "--tool", "racecheck"],
                           "--races": inspect("--races")},
                          {"racecheck": "0 hazards", "--races": ": no race (1 launch"},
                          [program, "product", str(options.side), "1"], options.rounds)
        verdict("--races over racecheck, whole command with its analysis",
                product["--races"].command_s / product["racecheck"].command_s, 1)

        run(inspect("--trace") + [program, "add", str(TRACED_SIZE), "1"], "")
        report = json.loads(subprocess.check_output([TICKTRAIL, "report", "--format=json", trail]))
        [kernel] = report["inspect"]["trace"]["kernels"]
        accesses = 3 * TRACED_SIZE // 32
        if kernel["partial_launches"] or kernel["events"] < accesses:
            sys.exit(f"--trace has only {kernel['events']} events of {accesses} accesses")
        print(f"\n--trace of a vector add: {accesses:,} accesses, {trail.stat().st_size:,} bytes")
        verdict("Trail bytes per coalesced warp access", trail.stat().st_size / accesses, 4)


if __name__ == "__main__":
    main()
