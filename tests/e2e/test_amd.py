"""HIP calls against the real runtime, and AMD kernels against stand-ins for it and for the SDK."""

import os
import shutil
import signal
from pathlib import Path

import pytest

import harness
import perfetto
from device_events import Events, length
from opencl import call_texts

SDK_HEADERS = Path(os.environ.get("ROCM_PATH", "/opt/rocm")) / "include"
ROCM = harness.PROGRAMS / "rocm"
needs_no_gpu = pytest.mark.skipif(Path("/dev/kfd").exists(),
                                  reason="passes wild pointers, which only an idle runtime ignores")


@pytest.fixture(scope="module")
def hip_library(tmp_path_factory):
    library = tmp_path_factory.mktemp("hip") / "calls.so"
    harness.run("hipcc", "--offload-arch=gfx906", "-shared", "-fPIC", ROCM / "calls.hip", "-o",
                library, timeout=300)
    return library


def expected_calls(output):
    texts = [
        "hipMalloc(size: 4096, ptr: 0x1000)",
        "hipMemcpyAsync(dst: 0x2000, src: 0x3000, sizeBytes: 64, kind: hipMemcpyHostToDevice,"
        " stream: handle=77)",
        "hipMemset3D(pitchedDevPtr.ptr: 0x4000, pitchedDevPtr.pitch: 512, pitchedDevPtr.xsize: 100,"
        " pitchedDevPtr.ysize: 7, value: -1, extent.width: 4, extent.height: 5, extent.depth: 6)",
        "hipMemcpy3D(p: 0x1000)",
        "hipLaunchKernel(function_address: 0x5000, numBlocks: 8,2,1, dimBlocks: 64,1,1,"
        " args: 0x1000, sharedMemBytes: 128, stream: handle=0)",
        "hipDeviceSynchronize()",
        'hipModuleLoad(fname: "kernels.co", module: 0x1000)']
    results = output.split()
    assert len(results) == len(texts) and "hipSuccess" not in results
    return [f"{text} = {result}" for text, result in zip(texts, results)]


@needs_no_gpu
def test_exact_text_of_failing_hip_calls(tmp_path, hip_library):
    program = tmp_path / "linked"
    harness.run("gcc", hip_library, "-o", program)
    recording = harness.record(tmp_path, program)
    assert recording.stdout == harness.run(program).stdout
    assert call_texts(recording.trail) == expected_calls(recording.stdout)[:-1]
    assert harness.report(harness.record(tmp_path, program, options=["--gpu", "none"]).trail)[
        "api_calls"] == []


@needs_no_gpu
def test_api_all_in_a_library_that_is_opened_privately(tmp_path, hip_library):
    script = "import ctypes, sys; ctypes.CDLL(sys.argv[1]).make_calls()"
    recording = harness.record(tmp_path, "/usr/bin/python3", "-c", script, hip_library,
                               options=["--api", "all"])
    assert call_texts(recording.trail) == expected_calls(recording.stdout)


def test_a_program_without_hip_cannot_find_its_functions(tmp_path):
    script = "import ctypes; print(hasattr(ctypes.CDLL(None), 'hipMalloc'))"
    assert harness.record(tmp_path, "/usr/bin/python3", "-c", script).stdout == "False\n"


def test_a_program_without_hip_loads_only_the_stubs(tmp_path):
    maps = harness.record(tmp_path, "cat", "/proc/self/maps").stdout
    stubs, = {line.split(None, 5)[5] for line in maps.splitlines() if "libticktrail-hip" in line}
    assert harness.run("readelf", "--wide", "--relocs", stubs).stdout.count(" R_") < 50


def record_on_doubles(folder, *arguments, flags=(), env=None, **options):
    (folder / "lib").mkdir()
    shutil.copy(harness.compile_library("rocm/sdk_double.c", hooks="none", flags=[*flags, "-ldl"]),
                folder / "lib" / "librocprofiler-sdk.so")
    hip = harness.compile_library(
        "rocm/hip_double.c", hooks="none", name="libamdhip64.so",
        flags=[f"-Wl,--version-script={ROCM / 'hip_double.map'}", "-ldl"])
    program = harness.compile_program("rocm/on_doubles.c", hooks="none", flags=[hip])
    return harness.record(folder, program, *arguments, env={"ROCM_PATH": folder, **(env or {})},
                          **options)


@pytest.mark.parametrize("flags", [(), ("-DEARLY",)], ids=["sdk-1.0", "sdk-0.5"])
def test_kernels_and_copies_reach_the_report(tmp_path, flags):
    trail = record_on_doubles(tmp_path, flags=flags).trail
    profile = harness.report(trail, "--strict-times", "--gpu")
    assert harness.counts(profile, "kernels") == {"scale(float*, int)": 4}
    assert profile["gpu"]["devices"][0]["memory"]["peak_bytes"] == 1 << 20
    events = Events(trail)
    kernel = {"grid": [8, 2, 1], "block": [64, 1, 1], "registers": 24, "shared_bytes": 512}
    assert [(work["device"], work["stream"], work["bytes"], work["args"],
             work["link"] and events.launch_of(work)["name"]) for work in events.work] == [
        ("Instinct", 1, 0, kernel, "hipLaunchKernel"),
        ("Instinct", 2, 0, kernel, "hipLaunchKernel"),
        ("Instinct", 2, 0, kernel, "hipLaunchKernel"),
        ("Instinct", 1, 4096, {}, "hipMemcpy"),
        ("spare (gfx90a)", 3, 0, {**kernel, "grid": [2, 1, 1]}, 0)]
    assert [length(work) for work in events.work] == pytest.approx([1e6] * 5, rel=1e-2)


def test_kernels_reach_the_timeline_with_their_arrows_and_streams(tmp_path):
    export = tmp_path / "run.pftrace"
    harness.ticktrail("export", record_on_doubles(tmp_path).trail, "-o", export)
    tracks, arrows, arguments = perfetto.query(
        export,
        """select track.name, count(*) from slice join track on track.id = track_id
           where category in ('kernel', 'copy') group by 1 order by 1""",
        "select count(*) from flow",
        """select distinct extract_arg(arg_set_id, 'debug.numBlocks'),
               extract_arg(arg_set_id, 'debug.stream'), extract_arg(arg_set_id, 'debug.result')
           from slice where category = 'api' and name = 'hipLaunchKernel' order by ts""")
    assert tracks == [("GPU 0 stream 1: Instinct", 2), ("GPU 0 stream 2: side", 2),
                      ("GPU 1 stream 3: spare (gfx90a)", 1)]
    assert arrows == [(4,)]
    assert arguments == [("8,2,1", "handle=0", "hipSuccess"),
                         ("8,2,1", "handle=20480", "hipSuccess")]


def test_outputs_are_read_after_a_call_that_succeeds(tmp_path):
    trail = record_on_doubles(tmp_path, options=["--api", "all"]).trail
    malloc, properties, *_, free = call_texts(trail)
    assert malloc == ("hipMalloc(size: 1048576, ptr: 0xabc000) = hipSuccess"
                      " [allocated: 0xabc000, allocated_bytes: 1048576]")
    assert properties.startswith(
        'hipGetDeviceProperties(deviceId: 0, prop.name: "Instinct", prop.totalGlobalMem: 0,'
        " prop.sharedMemPerBlock: 0, prop.regsPerBlock: 0, prop.warpSize: 64, ")
    assert properties.endswith(") = hipSuccess")
    # HIP's own call to hipDeviceSynchronize() is not the program's.
    assert free == "hipFree(ptr: 0xabc000) = hipSuccess [freed: 0xabc000]"
    assert len(call_texts(trail)) == 7


def test_a_killed_program_keeps_its_finished_work(tmp_path):
    trail = record_on_doubles(tmp_path, "kill", status=-signal.SIGKILL).trail
    assert Events(trail).states() == {("scale(float*, int)", "done"): 4, ("Memcpy DtoH", "done"): 1}


def test_a_child_that_is_the_first_to_use_the_gpu_keeps_its_work(tmp_path):
    trail = record_on_doubles(tmp_path, "fork").trail
    assert Events(trail).states() == {("scale(float*, int)", "done"): 4, ("Memcpy DtoH", "done"): 1}


def test_an_sdk_that_was_loaded_privately(tmp_path):
    trail = record_on_doubles(tmp_path, env={"SDK_IS_PRIVATE": 1}).trail
    assert harness.counts(harness.report(trail), "kernels") == {"scale(float*, int)": 4}


def test_dropped_records_are_counted(tmp_path):
    lost = harness.report(record_on_doubles(tmp_path, env={"SDK_DROPS": 1}).trail)["lost_by_cause"]
    assert lost["vendor"] == 3


def test_a_refusal_costs_the_kernels_and_one_line(tmp_path):
    recording = record_on_doubles(tmp_path, env={"SDK_REFUSES": 1})
    profile = harness.report(recording.trail)
    assert harness.notices(profile) == [
        "AMD kernels and copies are not recorded: rocprofiler-sdk refused"
        " rocprofiler_create_context (status 7)"]
    assert (profile["kernels"], harness.counts(profile, "api_calls")["hipLaunchKernel"]) == ([], 3)


def test_without_the_sdk_the_runtime_is_not_asked_to_load_it(tmp_path):
    recording = record_on_doubles(tmp_path, env={"ROCPROFILER_REGISTER_LIBRARY": "/none"})
    profile = harness.report(recording.trail)
    assert harness.notices(profile) == [
        "AMD kernels and copies are not recorded: they need"
        " rocprofiler-sdk. See: ticktrail doctor"]
    assert harness.counts(profile, "api_calls")["hipLaunchKernel"] == 3


@pytest.mark.skipif(not (SDK_HEADERS / "rocprofiler-sdk").exists(),
                    reason="needs rocprofiler-sdk's headers under ROCM_PATH")
def test_declarations_agree_with_the_sdks_headers():
    assert harness.run("gcc", "-fsyntax-only", "-D__HIP_PLATFORM_AMD__", "-isystem", SDK_HEADERS,
                       ROCM / "layouts.c").stderr == ""
