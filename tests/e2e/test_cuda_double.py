"""The CUDA plugin, driven by a stand-in for CUPTI that is built on CUPTI's real headers."""

import pytest

import harness
from device_events import CUDA_PLUGIN, CUDA_ROOT, Events
from opencl import call_texts

pytestmark = pytest.mark.skipif(not (CUDA_ROOT and CUDA_PLUGIN.exists()),
                                reason="needs a CUDA toolkit")
ALL = ["--api", "all"]


@pytest.fixture
def record(tmp_path):
    roots = CUDA_ROOT, CUDA_ROOT / "extras" / "CUPTI"
    includes = [f"-I{root / 'include'}" for root in roots]
    real = next(path for root in roots for path in root.glob("lib*/libcupti.so"))
    versions = f"-Wl,--version-script={harness.PROGRAMS / 'cuda' / 'cupti_double.map'}"
    double = harness.compile_library("cuda/cupti_double.c", hooks="none",
                                     flags=[*includes, versions], name="libcupti-double.so")
    program = harness.compile_program("cuda/calls.c", hooks="none", flags=[*includes, double])
    return lambda case, options=(): harness.record(tmp_path, program, case, options=options,
                                                   env={"REAL_CUPTI": real})


def launchers(trail):
    events = Events(trail)
    return [events.launch_of(work)["name"] for work in events.work]


@pytest.mark.parametrize("options", [[], ALL])
def test_exact_text_of_calls(record, options):
    trail = record("arguments", options).trail
    optional = "cudaLaunchKernel", "cuModuleLoad", "cudaGetDeviceCount", "cuEvent", "cuDevice"
    assert call_texts(trail) == [text for text in [
        "cudaMalloc(size: 4096, devPtr: 0x7f000) = cudaSuccess"
        " [allocated: 0x7f000, allocated_bytes: 4096, allocated_on: 1]",
        "cudaMalloc(size: 1125899906842624, devPtr: 0x1000) = cudaErrorMemoryAllocation",
        "cudaMemcpyAsync(dst: 0x7f000, src: NULL, count: 64, kind: cudaMemcpyHostToDevice,"
        " stream: handle=0) = cudaErrorInvalidValue",
        "cudaMemcpy3D(p: 0x1000) = cudaErrorInvalidValue",
        "cudaMemsetAsync(devPtr: 0x7f000, value: -1, count: 64, stream: handle=77) = cudaSuccess",
        "cuLaunchKernel(f: handle=55, gridDim: 8,2,1, blockDim: 64,1,1, sharedMemBytes: 128,"
        " hStream: handle=77, kernelParams: 0x1000, extra: NULL) = CUDA_SUCCESS",
        "cudaLaunchKernel(func: 0x5000, gridDim: 8,2,1, blockDim: 64,1,1, args: 0x1000,"
        " sharedMem: 128, stream: handle=77) = cudaSuccess",
        "cuLaunchKernel(f: handle=0, gridDim: 1,1,1, blockDim: 1,1,1, sharedMemBytes: 0,"
        " hStream: handle=0, kernelParams: NULL, extra: NULL) = CUDA_ERROR_INVALID_HANDLE",
        "cuLaunchKernelEx(config.gridDim: 4,1,1, config.blockDim: 32,2,1, config.sharedMemBytes: 0,"
        " config.hStream: handle=77, config.attrs: NULL, config.numAttrs: 0, f: handle=55,"
        " kernelParams: NULL, extra: NULL) = CUDA_SUCCESS",
        'cuModuleLoad(fname: "kernels.cubin", module: 0x1000) = CUDA_ERROR_FILE_NOT_FOUND',
        'cuDeviceGetName(len: 8, dev: 1, name: "H100") = CUDA_SUCCESS',
        "cuDeviceGetName(len: 8, dev: 9, name: 0x1000) = CUDA_ERROR_INVALID_DEVICE",
        "cudaGetDeviceCount(count: 2) = cudaSuccess",
        "cuEventDestroy(hEvent: handle=9) = CUDA_SUCCESS",
        "cudaDeviceSynchronize() = cudaSuccess",
        "cudaFree(devPtr: 0x7f000) = cudaSuccess [freed: 0x7f000]",
    ] if options or not text.startswith(optional)]
    assert launchers(trail) == ["cuLaunchKernel", "cuLaunchKernelEx"]


def test_allocations_reach_the_gpu_report(record):
    [device] = harness.report("--gpu", record("arguments").trail)["gpu"]["devices"]
    memory = device["memory"]
    assert (device["number"], memory["source"], memory["peak_bytes"], memory["end_bytes"]) == \
        (1, "allocations", 4096, 0)
    [paused] = harness.report("--gpu", record("profiler").trail)["gpu"]["devices"]
    assert (memory["partial"], paused["memory"]["partial"]) == (False, True)


@pytest.mark.parametrize("options", [[], ALL])
def test_the_profiler_calls_pause_and_resume(record, options):
    profile = harness.report(record("profiler", options).trail)
    assert harness.counts(profile, "kernels") == {"scale": 21}
    assert harness.counts(profile, "api_calls")["cuLaunchKernel"] == 21
    assert len([text for text in harness.notices(profile) if "paused its recording" in text]) == 1


def test_a_pause_is_no_finding(record):
    gpu = harness.report("--gpu", record("profiler").trail)["gpu"]
    [device] = gpu["devices"]
    [paused] = [cause for cause in device["idle_causes"] if cause["kind"] == "paused"]
    assert paused["phase"] == "steady" and paused["idle_ns"] > 199_000_000
    assert sum(finding["stake_ns"] for finding in gpu["findings"]) + paused["idle_ns"] <= \
        device["idle_ns_by_phase"]["steady"]


def test_every_call_is_recorded_even_with_wild_pointers(record):
    recording = record("every", ALL)
    calls = harness.report("--api-calls", recording.trail)["api_call_list"]
    assert len(calls) > 1000
    assert [call["name"] for call in calls] == recording.stdout.split()
    assert {call["result"] for call in calls if not call["name"].startswith("cuda")} == \
        {"CUDA_ERROR_INVALID_VALUE"}


def test_replayed_kernels_keep_the_ranges_of_their_capture(record):
    trail = record("graph").trail
    innermost = list("defghijklmnopqrs")
    assert [[(key, name) for key, name in work["args"].items() if "captured" in key]
            for work in Events(trail).work] == [
        [(f"captured_in[{level}]", name) for level, name in enumerate(names)]
        for names in ([], ["model", "layer", "operator"], ["step"], innermost)] * 200
    gpu = harness.report("--gpu", trail)["gpu"]
    assert {row["name"]: (row["self"]["kernels"], row["total"]["kernels"])
            for row in gpu["ranges"] if row["total"]["kernels"]} == {
        "step": (400, 800), "model": (0, 200), "layer": (0, 200), "operator": (200, 200),
        **{name: (200 * (name == "s"), 200) for name in innermost}}


@pytest.mark.parametrize("case, options, answers, notice", [
    ("late", [], "39 39 ", "ticktrail has it, so the program's own profiler sees no GPU work"),
    ("early", [], "0 39 ", "serves one tool at a time, and the program or another profiler has it"),
    ("late", ["--gpu", "none"], "0 39 ", None)])
def test_one_line_says_who_got_cupti(record, case, options, answers, notice):
    recording = record(case, options)
    assert recording.stdout == answers
    assert [notice in text for text in harness.notices(harness.report(recording.trail))] == \
        [True] * bool(notice)


def test_a_copy_within_the_host_takes_no_time_on_the_device(record):
    events = Events(record("on_host").trail)
    [copy], [call] = events.work, events.calls
    assert (copy["name"], copy["bytes"], copy["repairs"]) == ("Memcpy HtoH", 8, [])
    assert call["start"] + 1_000_000 < copy["start"] == copy["end"] <= call["end"]
