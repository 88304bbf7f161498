"""Builds the programs in programs/inspect, and runs them under `ticktrail inspect` and `ncu`.

    pytestmark = inspecting.NEEDS_GPU
    run = inspect(tmp_path, ["--instructions"], build("vector_add.cu"), 1024)
    assert run.stdout.startswith("ok\\n")
    [launch] = ncu(["smsp__inst_executed.sum"], build("vector_add.cu"), 1024)
"""

import csv
import functools
import importlib.util
import shutil
import sys
import tempfile
from pathlib import Path

import pytest

import harness
from device_events import GPU_PROGRAMS, NVCC

PROGRAMS = GPU_PROGRAMS / "inspect"
TRITON = (sys.executable, PROGRAMS / "triton_kernels.py")
NCU = shutil.which("ncu") or (NVCC and shutil.which("ncu", path=NVCC.parent))

_SMI = shutil.which("nvidia-smi")
NEEDS_GPU = [
    pytest.mark.skipif(not (_SMI and harness.run(_SMI, "-L", status=None).stdout.startswith("GPU")),
                       reason="needs an NVIDIA GPU"),
    pytest.mark.skipif(not NVCC, reason="needs a CUDA toolkit"),
]
needs_ncu = pytest.mark.skipif(not NCU, reason="needs Nsight Compute")
needs_triton = pytest.mark.skipif(not all(map(importlib.util.find_spec, ["torch", "triton"])),
                                  reason="needs PyTorch and Triton")

_built = tempfile.TemporaryDirectory(prefix="ticktrail-kernels-")


@functools.lru_cache(maxsize=None)
def build(source, *flags, lineinfo=True):
    """Returns the path of the program, which is built once in a run."""
    source = PROGRAMS / source
    program = Path(tempfile.mkdtemp(dir=_built.name)) / source.stem
    harness.run(NVCC, "-O2", "-g", "-arch=native", *["-lineinfo"] * lineinfo, source, *flags,
                *["-lcublas"] * ("cublas" in source.name), "-o", program, timeout=300)
    return program


def line_of(source, label):
    """The number of the line that ends in the comment "line: LABEL"."""
    [number] = [number for number, text in enumerate((PROGRAMS / source).open(), 1)
                if text.rstrip().endswith(f" line: {label}")]
    return number


def inspect(folder, options, *command, name="run.trail", timeout=300, **run_options):
    """Like harness.record(), with inspect's options."""
    trail = Path(folder) / name
    result = harness.ticktrail("inspect", "-o", trail, *options, "--", *command, timeout=timeout,
                               **{"cwd": folder, **run_options})
    return harness.Recording(trail, result.returncode, result.stdout, result.stderr)


def ncu(metrics, *command):
    """For each launch, in order: its "kernel", and the value of each of the metrics."""
    with tempfile.NamedTemporaryFile("r") as log:
        harness.run(NCU, "--csv", "--page", "raw", "--print-units", "base", "--clock-control",
                    "none", "--log-file", log.name, "--metrics", ",".join(metrics), *command,
                    timeout=300)
        _units, *rows = csv.DictReader(line for line in log if line.startswith('"'))
    return [{"kernel": row["Kernel Name"],
             **{metric: float(row[metric].replace(",", "")) for metric in metrics}} for row in rows]
