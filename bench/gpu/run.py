"""Prints what tracing costs on an NVIDIA GPU: ticktrail beside CUPTI alone and Nsight Systems."""

import argparse
import glob
import os
import shutil
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

from turns import take_turns

HERE = Path(__file__).resolve().parent
TICKTRAIL = HERE.parents[1] / os.environ.get("TICKTRAIL_BUILD", "build") / "bin" / "ticktrail"
LAUNCHES_PER_ROUND = 10000
STEPS_PER_ROUND = 5
Tools = dict[str, list[str]]
# By method, then by tool. The methods disagree when the machine's speed drifts.
Added = dict[str, dict[str, float]]


def find_nsys() -> str:
    bundled = sorted(glob.glob("/opt/nvidia/nsight-compute/*/host/target-linux-x64/nsys"))
    return shutil.which("nsys") or (bundled[-1] if bundled else sys.exit("nsys was not found"))


def recording(trail: Path, *options: str) -> list[str]:
    return [str(TICKTRAIL), "record", *options, "-o", str(trail), "--"]


def build(folder: Path) -> Tools:
    """Builds launches and the floor. Returns the words that run a command under each tool."""
    root = subprocess.check_output(HERE.parents[1] / "scripts" / "cuda-root", text=True).strip()
    cuda = Path(root or sys.exit("nvcc was not found"))
    nvcc = cuda / "bin" / "nvcc"
    subprocess.run([nvcc, "-O2", "-arch=native", HERE / "launches.cu", "-o", folder / "launches"],
                   check=True)
    paths = [flag for root in (cuda, cuda / "extras" / "CUPTI")
             for flag in (f"-I{root}/include", f"-L{root}/lib64", f"-Wl,-rpath,{root}/lib64")]
    subprocess.run(["cc", "-O2", "-shared", "-fPIC", HERE / "floor.c", *paths, "-lcupti",
                    "-o", folder / "floor.so"], check=True)
    return {
        "untraced": [],
        "floor": ["env", f"CUDA_INJECTION64_PATH={folder}/floor.so"],
        "nsys": [find_nsys(), "profile", "-t", "cuda,nvtx", "-s", "none", "-f", "true",
                 "-o", f"{folder}/nsys"],
        "ticktrail": recording(folder / "ticktrail.trail", "--sampler", "off", "--no-sensors"),
        "+ samples": recording(folder / "samples.trail"),
    }


def added_times(times: dict[str, list[float]], unit: str) -> Added:
    untraced = times["untraced"]
    added = {
        "best": {tool: min(each) - min(untraced) for tool, each in times.items()},
        "median": {tool: statistics.median(time - plain for time, plain in zip(each, untraced))
                   for tool, each in times.items()},
    }
    print(f"\nAdded {unit}, in {len(untraced)} rounds\n{'':16}{'best':>8}{'median':>8}"
          "   quartiles of the whole time")
    for tool, each in times.items():
        print(f"{tool:16}{added['best'][tool]:8.3f}{added['median'][tool]:8.3f}  ",
              *(f"{time:.3f}" for time in statistics.quantiles(each)), flush=True)
    return added


def verdict(what: str, value: float, limit: float) -> None:
    print(f"{what}: {value:.2f}, target at most {limit}: {'holds' if value <= limit else 'MISSED'}")


def compare(added: Added, tool: str, peer: str, limit: float) -> None:
    for method, by_tool in added.items():
        verdict(f"Added time of {tool} over {peer}, {method}", by_tool[tool] / by_tool[peer], limit)


def measure_launches(tools: Tools, folder: Path, starts: int, rounds: int) -> None:
    commands = {tool: [*words, f"{folder}/launches"] for tool, words in tools.items()}
    added = added_times(take_turns(commands, folder, LAUNCHES_PER_ROUND, starts, rounds),
                        "us per launch")
    compare(added, "ticktrail", "nsys", 1)
    compare(added, "ticktrail", "floor", 1.15)
    for path in sorted([*folder.glob("*.trail"), *folder.glob("nsys.*")]):
        size = path.stat().st_size / (LAUNCHES_PER_ROUND * (rounds + 1))
        if path.name == "ticktrail.trail":
            verdict("Trail bytes per launch", size, 14)
        else:
            print(f"{path.name} bytes per launch: {size:.1f}")


def measure_steps(tools: Tools, folder: Path, starts: int, rounds: int) -> None:
    pythons = {tool: [*words, sys.executable] for tool, words in tools.items()}
    pythons["torch.profiler"] = [sys.executable, str(HERE / "under_torch_profiler.py")]
    pythons["--python"] = [*recording(folder / "python.trail", "--python"), sys.executable]
    commands = {tool: [*words, str(HERE / "train_step.py")] for tool, words in pythons.items()}
    added = added_times(take_turns(commands, folder, STEPS_PER_ROUND, starts, rounds),
                        "ms per step")
    compare(added, "ticktrail", "nsys", 0.5)
    compare(added, "--python", "torch.profiler", 1)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--launch-starts", type=int, default=4, help="0 leaves launches.cu out")
    parser.add_argument("--step-starts", type=int, default=2, help="0 leaves PyTorch out")
    parser.add_argument("--rounds", type=int, default=20, help="for each start")
    options = parser.parse_args()
    if not shutil.which("nvidia-smi"):
        sys.exit("This benchmark needs an NVIDIA GPU")
    subprocess.run(["nvidia-smi", "--query-gpu=name,driver_version", "--format=csv,noheader"],
                   check=True)
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        tools = build(folder)
        if options.launch_starts:
            measure_launches(tools, folder, options.launch_starts, options.rounds)
        if options.step_starts:
            measure_steps(tools, folder, options.step_starts, options.rounds)


if __name__ == "__main__":
    main()
