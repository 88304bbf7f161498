"""Prints what `inspect --hang` and one run of `inspect --shake` cost on an NVIDIA GPU."""

import subprocess
import tempfile
from pathlib import Path

from kernels import ADD_LAUNCHES, ADD_SIZE, measure
from run import HERE, TICKTRAIL, Tools


def main() -> None:
    root = subprocess.check_output(HERE.parents[1] / "scripts" / "cuda-root", text=True).strip()
    with tempfile.TemporaryDirectory() as folder:
        program, pattern = f"{folder}/kernels", Path(folder) / "run.shake"
        subprocess.run([f"{root}/bin/nvcc", "-O2", "-arch=native", "-lineinfo", HERE / "kernels.cu",
                        "-o", program], check=True)
        pattern.write_text("seed 2\ndelay 50us\npoint all\n")
        inspect = [str(TICKTRAIL), "inspect", "-o", f"{folder}/run.trail"]
        tools: Tools = {"plain": [], "--hang": [*inspect, "--hang", "5", "--"],
                        "--shake": [*inspect, "--shake-replay", str(pattern), "--"]}
        expected = {"--hang": "No inspected launch went", "--shake": "The command passed"}
        measure(f"Vector add of {ADD_SIZE:,} floats", tools, expected,
                [program, "add", str(ADD_SIZE), str(ADD_LAUNCHES)], 1)
        measure("Tiled product of 512 x 512 matrices", tools, expected,
                [program, "product", "512", "5"], 1)


if __name__ == "__main__":
    main()
