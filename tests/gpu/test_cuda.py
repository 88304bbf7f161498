"""The checks that need an NVIDIA GPU: python3 -m pytest tests/gpu"""

import functools
import importlib.util
import resource
import shutil
import signal
import sys

import pytest

import harness
from device_events import (CUDA_PLUGIN, CUDA_ROOT, GPU_PROGRAMS, NVCC, Events, check_hung,
                           check_mixed, check_torch_small, length)

BENCH = harness.ROOT / "bench" / "gpu"
SMI = shutil.which("nvidia-smi")
HAS_GPU = SMI and harness.run(SMI, "-L", status=None).stdout.startswith("GPU")
pytestmark = [
    pytest.mark.skipif(not HAS_GPU, reason="needs an NVIDIA GPU"),
    pytest.mark.skipif(not (NVCC and CUDA_PLUGIN.exists()), reason="needs a CUDA toolkit"),
]
CUPTI_FLAGS = ["-lcupti", *(flag for root in (CUDA_ROOT, f"{CUDA_ROOT}/extras/CUPTI") for flag in (
    f"-I{root}/include", f"-L{root}/lib64", f"-Xlinker=-rpath,{root}/lib64"))]
needs_torch = pytest.mark.skipif(not importlib.util.find_spec("torch"), reason="needs PyTorch")


@pytest.fixture(scope="module")
def record(tmp_path_factory):
    """Builds and records a CUDA program. Its trail holds no path but ./NAME."""
    folder = tmp_path_factory.mktemp("cuda")

    @functools.lru_cache(maxsize=None)
    def build(source):
        harness.run(NVCC, "-O2", "-arch=native", source, f"-L{CUDA_ROOT}/lib64/stubs", "-lcuda",
                    *(CUPTI_FLAGS if source.stem == "sharing" else []),
                    "-o", folder / source.stem, timeout=300)
        return f"./{source.stem}"

    def record(source, *arguments, **options):
        name = "-".join([(GPU_PROGRAMS / source).stem, *map(str, arguments)]) + ".trail"
        return harness.record(folder, build(GPU_PROGRAMS / source), *arguments, name=name,
                              timeout=300, **options)

    return record


def test_kernels_copies_and_memsets(record):
    recording = record("mixed.cu")
    assert recording.stdout == "62\n"
    check_mixed(recording.trail)


def test_all_calls_with_their_arguments(record):
    recording = record("mixed.cu", options=["--api", "all"])
    assert recording.stdout == "62\n"
    events = Events(recording.trail)
    events.check_launches()
    assert len(events.work) == 67
    calls = [(call["name"], {arg["name"]: arg["value"] for arg in call["args"]}, call["result"])
             for call in harness.report("--api-calls", recording.trail)["api_call_list"]]
    assert [(args["size"], result) for name, args, result in calls if name == "cudaMalloc"] == \
        [("1048576", "cudaSuccess")] * 2
    assert [(args["blockDim"], args["sharedMemBytes"]) for name, args, _ in calls
            if name == "cuLaunchKernel" and args["gridDim"] == "2,3,4"] == [("32,2,1", "1024")]
    [error] = [result for name, _, result in calls if name == "cudaGetLastError"]
    assert error.startswith("cudaErrorInvalid")


def test_every_launch_arrives(record):
    profile = harness.report(record(BENCH / "launches.cu").trail)
    assert harness.counts(profile, "kernels") == {"empty()": 350001}
    assert harness.counts(profile, "api_calls") == {
        "cuLaunchKernel": 350001, "cudaDeviceSynchronize": 701}


def test_work_that_finished_a_second_before_a_kill_is_there(record):
    trail = record("endings.cu", "killed", status=-signal.SIGKILL).trail
    assert Events(trail).states() == {("quick", "done"): 100}


def test_the_same_when_the_queue_is_never_empty(record):
    states = Events(record("endings.cu", "busy", status=-signal.SIGKILL).trail).states()
    assert states["quick", "done"] == states["slow", "done"] + states["slow", "unfinished"] == 100
    assert states["slow", "unfinished"] > 0


def test_a_hung_kernel_is_unfinished_and_its_neighbours_arrive(record):
    check_hung(record("endings.cu", "hung", status=-signal.SIGKILL).trail)


@pytest.mark.parametrize("case, length_ns", [("beside", 5e9), ("alone", 12e9)])
def test_long_kernels_keep_their_lengths(record, case, length_ns):
    events = Events(record("endings.cu", case).trail)
    assert events.states() == {("quick", "done"): 20, ("slow", "done"): 1}
    assert length(events.named("slow")[0]) == pytest.approx(length_ns, rel=0.005)


@pytest.mark.parametrize("case, states", [
    ("exits", {("quick", "done"): 10, ("slow", "unfinished"): 1, ("quick", "unfinished"): 2}),
    ("forks", {("quick", "done"): 20}),
    ("resets", {("quick", "done"): 20}),
])
def test_other_endings(record, case, states):
    events = Events(record("endings.cu", case).trail)
    events.check_launches()
    assert events.states() == states


def test_a_kernel_that_faults_is_there_without_times(record):
    states = Events(record("endings.cu", "faults").trail).states()
    assert states.pop(("quick", "done")) == 10
    assert states in ({("faulty", "unfinished"): 1}, {("faulty", "unknown"): 1})


def limit_memory():
    resource.setrlimit(resource.RLIMIT_DATA, (32 << 20, 32 << 20))


def test_30_million_replayed_kernels_arrive_in_flat_memory(record):
    peaks_kb = []
    for replays in 3000, 30000:
        recording = record("replay.cu", replays)
        print(recording.stdout, recording.stderr)
        profile = harness.report(recording.trail, "--strict-times", preexec_fn=limit_memory)
        assert harness.counts(profile, "kernels") == {"replayed": replays * 1000}
        assert (profile["lost"], profile["complete"]) == (0, True)
        peaks_kb.append([*map(int, recording.stdout.split())])
    for small, large in zip(*peaks_kb):
        assert large < small + 32 * 1024


@needs_torch
def test_triton_and_nvtx_under_pytorch(tmp_path):
    shutil.copy(GPU_PROGRAMS / "torch_small.py", tmp_path)
    recording = harness.record(tmp_path, sys.executable, "torch_small.py", timeout=300)
    assert recording.stdout == "3\n"
    check_torch_small(recording.trail)


@needs_torch
def test_training_has_the_kernels_and_their_time_that_torch_profiler_has(tmp_path):
    script = BENCH / "train_step.py"
    counted = harness.run(sys.executable, GPU_PROGRAMS / "count_kernels.py", script, timeout=300)
    trail = harness.record(tmp_path, sys.executable, script, timeout=300).trail
    kernels = harness.report(trail)["kernels"]
    print("kernels and ns:", counted.stdout.split()[-2:], sum(row["total_ns"] for row in kernels))
    assert sum(row["calls"] for row in kernels) == int(counted.stdout.split()[-2])
    assert sum(row["total_ns"] for row in kernels) == \
        pytest.approx(int(counted.stdout.split()[-1]), rel=0.03)
    events = Events(trail)
    events.check_launches()
    assert {state for _, state in events.states()} == {"done"}


@pytest.mark.parametrize("fault, kind, name", [
    ("stage", "slow_cpu_stage", "prepare"), ("sync", "synchronization", "cudaDeviceSynchronize"),
    ("storm", "launch_bound", "work"), ("pageable", "pageable_copies", "Memcpy HtoD")])
def test_a_planted_fault_is_the_top_finding(record, fault, kind, name):
    recording = record("faults.cu", fault)
    gpu = harness.report("--gpu", recording.trail)["gpu"]
    cost_ns = int(recording.stdout) - (gpu["total"]["kernel_ns"] if fault == "storm" else 0)
    top = gpu["findings"][0]
    assert (top["kind"], top["name"], top["stake_ns"]) == (kind, name, pytest.approx(cost_ns, 0.1))


def test_a_busy_device_has_no_finding(record):
    assert harness.report("--gpu", record("faults.cu", "busy").trail)["gpu"]["findings"] == []
