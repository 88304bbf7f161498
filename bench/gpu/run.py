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

HERE = Path(__file__).resolve().parent
TICKTRAIL = HERE.parents[1] / os.environ.get("TICKTRAIL_BUILD", "build") / "bin" / "ticktrail"
LAUNCHES = 350001
Tools = dict[str, list[str]]
# By method, then by tool. The methods disagree when the machine's speed drifts.
Added = dict[str, dict[str, float]]


def find_nsys() -> str:
    bundled = sorted(glob.glob("/opt/nvidia/nsight-compute/*/host/target-linux-x64/nsys"))
    return shutil.which("nsys") or (bundled[-1] if bundled else sys.exit("nsys was not found"))


def build(folder: Path, samples: bool) -> Tools:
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
    unsampled = [] if samples else ["--sampler", "off", "--no-sensors"]
    return {
        "untraced": [],
        "floor": ["env", f"CUDA_INJECTION64_PATH={folder}/floor.so"],
        "nsys": [find_nsys(), "profile", "-t", "cuda,nvtx", "-s", "none", "-f", "true",
                 "-o", f"{folder}/nsys"],
        "ticktrail": [str(TICKTRAIL), "record", *unsampled, "-o", f"{folder}/run.trail", "--"],
    }


def measure(tools: Tools, command: list[str], unit: str, rounds: int) -> Added:
    """What each tool adds to the time that the command prints, in interleaved rounds."""
    times: dict[str, list[float]] = {tool: [] for tool in tools}
    for _ in range(rounds):
        for tool, words in tools.items():
            # Not checked: an nsys without its importer records, and then fails.
            result = subprocess.run(words + command, capture_output=True, text=True)
            lines = [line for line in result.stdout.splitlines() if line.endswith(unit)]
            if not lines:
                sys.exit(f"{tool} failed:\n{result.stdout}{result.stderr}")
            times[tool].append(float(lines[0].split()[0]))
            print(f"{tool}: {lines[0]}", file=sys.stderr, flush=True)
    untraced = times["untraced"]
    added = {
        "best": {tool: min(each) - min(untraced) for tool, each in times.items()},
        "median": {tool: statistics.median(time - plain for time, plain in zip(each, untraced))
                   for tool, each in times.items()},
    }
    print(f"\n{Path(command[-1]).name}, added {unit}\n{'':12}{'best':>8}{'median':>8}   each round")
    for tool, each in times.items():
        print(f"{tool:12}{added['best'][tool]:8.3f}{added['median'][tool]:8.3f}  ", *each,
              flush=True)
    return added


def verdict(what: str, value: float, limit: float) -> None:
    print(f"{what}: {value:.2f}, target at most {limit}: {'holds' if value <= limit else 'MISSED'}")


def compare(added: Added, peer: str, limit: float) -> None:
    for method, by_tool in added.items():
        verdict(f"Added time over {peer}, {method}", by_tool["ticktrail"] / by_tool[peer], limit)


def compare_python(folder: Path, rounds: int) -> None:
    tools = {
        "untraced": [sys.executable],
        "torch": [sys.executable, str(HERE / "under_torch_profiler.py")],
        "ticktrail": [str(TICKTRAIL), "record", "--python", "-o", f"{folder}/run.trail", "--",
                      sys.executable],
    }
    print("\nrecord --python beside torch.profiler with stacks")
    compare(measure(tools, [str(HERE / "train_step.py")], "ms per step", rounds), "torch", 1)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--launch-rounds", type=int, default=5)
    parser.add_argument("--step-rounds", type=int, default=3, help="0 leaves PyTorch out")
    parser.add_argument("--python-rounds", type=int, default=3, help="0 leaves --python out")
    parser.add_argument("--samples", action="store_true",
                        help="leave ticktrail's samples and sensors on, though nsys's are off")
    options = parser.parse_args()
    if not shutil.which("nvidia-smi"):
        sys.exit("This benchmark needs an NVIDIA GPU")
    subprocess.run(["nvidia-smi", "--query-gpu=name,driver_version", "--format=csv,noheader"],
                   check=True)
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        tools = build(folder, options.samples)
        if options.launch_rounds:
            added = measure(tools, [f"{folder}/launches"], "us per launch", options.launch_rounds)
            compare(added, "nsys", 1)
            compare(added, "floor", 1.15)
            verdict("Trail bytes per launch", (folder / "run.trail").stat().st_size / LAUNCHES, 14)
            for path in folder.glob("nsys.*"):
                print(f"{path.name} bytes per launch: {path.stat().st_size / LAUNCHES:.0f}")
        if options.step_rounds:
            added = measure(tools, [sys.executable, str(HERE / "train_step.py")], "ms per step",
                            options.step_rounds)
            compare(added, "nsys", 0.5)
        if options.python_rounds:
            compare_python(folder, options.python_rounds)


if __name__ == "__main__":
    main()
