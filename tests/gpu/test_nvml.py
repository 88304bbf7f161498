"""NVML as ticktrail declares and reads it, against NVIDIA's own header and nvidia-smi."""

import json
import os
import shutil
import sys
from pathlib import Path

import pytest

import harness
from device_events import CUDA_ROOT

HEADERS = Path(os.environ.get("NVML_INCLUDE_DIR", f"{CUDA_ROOT}/include"))
SMI = shutil.which("nvidia-smi")
HAS_GPU = SMI and harness.run(SMI, "-L", status=None).stdout.startswith("GPU")
needs_gpu = pytest.mark.skipif(not HAS_GPU, reason="needs an NVIDIA GPU")

COMPARISON = """
#include "record/sensors/nvml_abi.h"
#include <nvml.h>
#include <stddef.h>
#define SAME(ours, a, theirs, b) (sizeof(ours) == sizeof(theirs) && \\
    offsetof(ours, a) == offsetof(theirs, b) && sizeof((ours){}.a) == sizeof((theirs){}.b))
_Static_assert(SAME(struct nvml_utilization, gpu_percent, nvmlUtilization_t, gpu), "");
_Static_assert(SAME(struct nvml_memory, used_bytes, nvmlMemory_t, used), "");
_Static_assert(NVML_OK == (int)NVML_SUCCESS && NVML_DIE_SENSOR == (int)NVML_TEMPERATURE_GPU, "");
_Static_assert(NVML_NAME_BYTES == NVML_DEVICE_NAME_V2_BUFFER_SIZE, "");
_Static_assert(sizeof(nvmlDevice_t) == sizeof(void *) && sizeof(nvmlReturn_t) == sizeof(int), "");
#define NAME(name, ...) nvml##name,
void *functions[] = { NVML_FUNCTIONS(NAME) };
nvmlReturn_t (*init)(void) = nvmlInit_v2;
nvmlReturn_t (*count)(unsigned *) = nvmlDeviceGetCount_v2;
nvmlReturn_t (*handle)(unsigned, nvmlDevice_t *) = nvmlDeviceGetHandleByIndex_v2;
nvmlReturn_t (*name)(nvmlDevice_t, char *, unsigned) = nvmlDeviceGetName;
nvmlReturn_t (*rates)(nvmlDevice_t, nvmlUtilization_t *) = nvmlDeviceGetUtilizationRates;
nvmlReturn_t (*memory)(nvmlDevice_t, nvmlMemory_t *) = nvmlDeviceGetMemoryInfo;
nvmlReturn_t (*power)(nvmlDevice_t, unsigned *) = nvmlDeviceGetPowerUsage;
nvmlReturn_t (*heat)(nvmlDevice_t, nvmlTemperatureSensors_t, unsigned *) = nvmlDeviceGetTemperature;
const char *(*describe)(nvmlReturn_t) = nvmlErrorString;
"""

BUSY = """
import time, torch
held = torch.empty(4 << 30, dtype=torch.uint8, device="cuda")
matrix, end = torch.ones(8192, 8192, device="cuda"), time.monotonic() + 4
while time.monotonic() < end:
    (matrix @ matrix).sum().item()
"""


@pytest.mark.skipif(not (HEADERS / "nvml.h").exists(), reason="needs nvml.h: set NVML_INCLUDE_DIR")
def test_declarations_match_the_header():
    result = harness.run("gcc", "-Werror", "-Wno-deprecated-declarations", "-fsyntax-only",
                         f"-I{harness.ROOT / 'src'}", f"-I{HEADERS}", "-xc", "-", input=COMPARISON)
    assert not result.stderr


@needs_gpu
def test_a_busy_gpu_shows_in_every_sensor(tmp_path):
    pytest.importorskip("torch")
    trail = harness.record(tmp_path, sys.executable, "-c", BUSY, timeout=300).trail
    rows = [row for row in harness.report(trail)["resources"] if row["gpu"] is not None]
    busiest = max((row for row in rows if row["name"] == "gpu_load"), key=lambda row: row["mean"])
    peaks = {row["name"]: row["peak"] for row in rows if row["gpu"] == busiest["gpu"]}
    name, total_mb, limit_w = harness.run(
        SMI, f"--id={busiest['gpu']}", "--query-gpu=name,memory.total,power.limit",
        "--format=csv,noheader,nounits").stdout.split(", ")
    assert busiest["label"] == name
    assert 90 <= peaks["gpu_load"] <= 100
    assert 4 << 30 < peaks["gpu_memory"] <= int(total_mb) << 20
    assert float(limit_w) / 4 < peaks["gpu_power"] < float(limit_w) * 1.5
    assert 20 < peaks["gpu_temperature"] < 100


@needs_gpu
def test_doctor_finds_everything():
    checks = json.loads(harness.ticktrail("doctor", "--format", "json").stdout)["checks"]
    statuses = {check["name"]: check["status"] for check in checks}
    assert {statuses[name] for name in ("cuda_plugin", "cuda_driver", "cupti", "nvml")} == {"ok"}
