"""Arguments, graphs, unified memory, frameworks and sharing CUPTI, on an NVIDIA GPU."""

import importlib.util
import sys

import pytest

import harness
import test_cuda
from device_events import GPU_PROGRAMS, Events, check_graph, check_unified
from opencl import call_texts

pytestmark = test_cuda.pytestmark
record = test_cuda.record
# As the fixtures are recorded.
UNSAMPLED = ["--sampler", "off", "--no-sensors"]


@pytest.mark.parametrize("options", [[], ["--api", "all"]], ids=["default", "all"])
def test_exact_text_of_calls(record, options):
    recording = record("arguments.cu", options=options)
    memory, stream, function, parameters, module = recording.stdout.split()
    tail = f"kernelParams: {parameters}, extra: NULL)"
    optional = [
        f'cuModuleLoad(fname: "missing.cubin", module: {module}) = CUDA_ERROR_FILE_NOT_FOUND',
        "cudaGetErrorString(error: cudaErrorInvalidValue)",
        "cudaCreateChannelDesc(x: 8, y: 8, z: 0, w: 0, f: cudaChannelFormatKindSigned)"]
    texts = call_texts(recording.trail)
    assert texts[[text.startswith("cudaMalloc") for text in texts].index(True):] == [
        f"cudaMalloc(size: 4096, devPtr: {memory}) = cudaSuccess"
        f" [allocated: {memory}, allocated_bytes: 4096, allocated_on: 0]",
        "cudaMalloc(size: 1125899906842624, devPtr: NULL) = cudaErrorInvalidValue",
        f"cudaMemsetAsync(devPtr: {memory}, value: -1, count: 64, stream: handle={stream})"
        " = cudaSuccess",
        f"cudaMemcpyAsync(dst: {memory}, src: NULL, count: 64, kind: cudaMemcpyHostToDevice,"
        f" stream: handle={stream}) = cudaErrorInvalidValue",
        f"cuLaunchKernel(f: handle={function}, gridDim: 8,2,1, blockDim: 64,1,1,"
        f" sharedMemBytes: 128, hStream: handle={stream}, {tail} = CUDA_SUCCESS",
        f"cuLaunchKernel(f: handle={function}, gridDim: 1,1,1, blockDim: 4096,1,1,"
        f" sharedMemBytes: 0, hStream: handle={stream}, {tail} = CUDA_ERROR_INVALID_VALUE",
        "cuLaunchKernelEx(config.gridDim: 4,1,1, config.blockDim: 32,2,1, config.sharedMemBytes: 0,"
        f" config.hStream: handle={stream}, config.attrs: NULL, config.numAttrs: 0,"
        f" f: handle={function}, {tail} = CUDA_SUCCESS",
        f"cudaStreamSynchronize(stream: handle={stream}) = cudaSuccess",
        *(optional if options else []),
        f"cudaFree(devPtr: {memory}) = cudaSuccess [freed: {memory}]"]


def test_a_replayed_graph_keeps_the_ranges_of_its_capture(record):
    recording = record("graph.cu", options=UNSAMPLED)
    assert recording.stdout == "300\n"
    check_graph(recording.trail)


def test_unified_memory_is_seen_to_move(record):
    recording = record("unified.cu", options=UNSAMPLED)
    assert recording.stdout == f"{2 << 20}\n"
    check_unified(recording.trail)


@pytest.mark.parametrize("scene, options, answer, kernels, notice", [
    ("late", [], "refused\n", {"quick": 7}, "ticktrail has it"),
    ("early", [], "got it\n", {}, "the program or another profiler has it"),
    ("late", ["--gpu", "none"], "got it\n", {}, None),
    ("pauses", [], "", {"quick": 5}, None)])
def test_the_program_may_want_cupti_or_a_pause(record, scene, options, answer, kernels, notice):
    recording = record("sharing.cu", scene, options=options)
    profile = harness.report(recording.trail)
    assert (recording.stdout, harness.counts(profile, "kernels")) == (answer, kernels)
    assert [notice in text for text in harness.notices(profile) if "upti" in text.lower()] == \
        [True] * bool(notice)


@pytest.mark.parametrize("framework, module, kernel", [
    ("compile", "torch", "triton_poi_fused_add_mul_relu_0"),
    ("graphed", "torch", "triton_poi_fused_add_mul_relu_0"),
    ("jax", "jax", "loop_maximum_fusion"), ("cupy", "cupy", "affine")])
def test_frameworks(tmp_path, framework, module, kernel):
    if not all(map(importlib.util.find_spec, [module, "cupy"])):
        pytest.skip(f"needs {module} and cupy")
    recording = harness.record(tmp_path, sys.executable, GPU_PROGRAMS / "frameworks.py", framework,
                               env={"XLA_PYTHON_CLIENT_PREALLOCATE": "false"}, timeout=300)
    assert recording.stdout == "12288.0\n"
    assert harness.lost_events(harness.report(recording.trail, "--strict-times")) == 0
    events = Events(recording.trail)
    events.check_launches()
    assert {state for _, state in events.states()} == {"done"}
    [steps] = [each for each in events.ranges if each["name"] == "steps"]
    launched = [work["name"] for work in events.work
                if steps["start"] <= events.launch_of(work)["start"] <= steps["end"]]
    assert launched.count(kernel) == 10
