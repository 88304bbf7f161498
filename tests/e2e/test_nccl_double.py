"""NCCL and RCCL, from a stand-in that launches on the stand-ins for HIP and rocprofiler-sdk."""

import json
import re
import shutil

import pytest

import harness
from device_events import CUDA_ROOT, Events
from opencl import call_texts

FIXTURE = harness.ROOT / "tests" / "fixtures" / "nccl-stand-in"
REAL_NCCL = next(CUDA_ROOT.glob("lib*/libnccl.so.2"), None) if CUDA_ROOT else None
KERNEL = "ncclDevKernel_Generic"
REST = "comm: 0xc000, stream: 0x5000"
LINKED_CALLS = [
    f"ncclAllReduce(count: 5000000000, type: ncclFloat32, bytes: 20000000000, op: ncclSum, {REST}",
    f"ncclReduceScatter(count: 10, type: ncclBfloat16, bytes: 20, op: ncclAvg, {REST}",
    f"ncclReduce(count: 11, type: ncclFloat64, bytes: 88, op: ncclMax, root: 3, {REST}",
    f"ncclBroadcast(count: 12, type: ncclInt8, bytes: 12, root: 1, {REST}",
    f"ncclBcast(count: 13, type: ncclInt8, bytes: 13, root: 2, {REST}",
    f"ncclGather(count: 14, type: ncclInt64, bytes: 112, root: 0, {REST}",
    f"ncclScatter(count: 15, type: ncclInt64, bytes: 120, root: 1, {REST}",
    f"ncclAllGather(count: 16, type: ncclFloat16, bytes: 32, {REST}",
    f"ncclAlltoAll(count: 17, type: ncclFloat16, bytes: 34, {REST}",
    f"ncclAllToAll(count: 18, type: ncclFloat16, bytes: 36, {REST}",
    f"ncclAllToAllv(type: ncclInt8, {REST}",
    "ncclGroupStart(",
    f"ncclSend(count: 19, type: ncclFloat32, bytes: 76, peer: 3, {REST}",
    f"ncclRecv(count: 20, type: ncclFloat32, bytes: 80, peer: 1, {REST}",
    "ncclGroupEnd("]
INVALID_CALL = "ncclAllReduce(count: 21, type: 99, op: 77, comm: NULL, stream: 0x5000"
INIT_CALL = "ncclCommInitRank(comm_id: 0xc0ffee, ranks: 4, rank: 2)"


def hip():
    return harness.compile_library(
        "rocm/hip_double.c", hooks="none", name="libamdhip64.so",
        flags=[f"-Wl,--version-script={harness.PROGRAMS / 'rocm' / 'hip_double.map'}", "-ldl"])


def library(name):
    return harness.compile_library("nccl/double.c", hooks="none", name=f"lib{name}.so",
                                   flags=[f"-D{name.upper()}", hip(), "-ldl"])


def user(name):
    return harness.compile_program("nccl/user.c", hooks="none", flags=[library(name)])


def environment(folder):
    (folder / "lib").mkdir(exist_ok=True)
    shutil.copy(harness.compile_library("rocm/sdk_double.c", hooks="none",
                                        flags=[f'-DKERNEL="{KERNEL}.kd"', "-ldl"]),
                folder / "lib" / "librocprofiler-sdk.so")
    return {"ROCM_PATH": folder}


def record(folder, *command, **options):
    recording = harness.record(folder, *command, env=environment(folder), **options)
    assert recording.stdout == harness.run(*command).stdout
    return recording.trail


def nccl_texts(trail):
    return [text for text in call_texts(trail) if text.startswith("nccl")]


def linked_texts(name):
    def end(text, result, comm_id):
        has_id = name == "nccl" and "Group" not in text
        return f"{text}) = {result}" + f" [comm_id: {comm_id}]" * has_id

    return [*[INIT_CALL] * (name == "nccl"),
            *(end(text, "ncclSuccess", "0xc0ffee") for text in LINKED_CALLS),
            end(INVALID_CALL, "ncclInvalidArgument", "NULL")]


def launchers(trail):
    """For each kernel, the call that its launch is directly inside."""
    events = Events(trail)
    assert {work["name"] for work in events.work} == {KERNEL}
    launches = [events.launch_of(work) for work in events.work]
    assert {(launch["name"], launch["depth"]) for launch in launches} == {("hipLaunchKernel", 2)}
    return [call["name"] for launch in launches for call in events.calls if call["depth"] == 1
            and call["start"] <= launch["start"] and launch["end"] <= call["end"]]


@pytest.mark.parametrize("name", ["nccl", "rccl"])
def test_calls_have_their_arguments_and_their_kernels(tmp_path, name):
    trail = record(tmp_path, user(name))
    assert nccl_texts(trail) == linked_texts(name)
    assert launchers(trail) == [*(text.split("(")[0] for text in LINKED_CALLS[:11]), "ncclGroupEnd"]
    profile = harness.report(trail, "--gpu", "--strict-times")
    assert harness.lost_events(profile) == 0
    assert (profile["ranges"], harness.notices(profile)) == ([], [])


def test_each_private_library_reaches_its_own_copy(tmp_path):
    """As with PyTorch, which Python opens privately, and which needs libnccl.so.2."""
    users = [harness.compile_library("nccl/user.c", hooks="none", flags=[library(name)])
             for name in ("nccl", "rccl")]
    script = "import ctypes, sys\nfor path in sys.argv[1:] * 2: ctypes.CDLL(path).call_each()"
    trail = record(tmp_path, "/usr/bin/python3", "-c", script, *users)
    assert nccl_texts(trail) == (linked_texts("nccl") + linked_texts("rccl")) * 2


def test_a_tail_call_from_a_private_library(tmp_path):
    opened = harness.compile_library("nccl/user.c", hooks="none", flags=[library("rccl")])
    script = "import ctypes, sys; print(ctypes.CDLL(sys.argv[1]).start_group())"
    assert nccl_texts(record(tmp_path, "/usr/bin/python3", "-c", script, opened)) == [
        "ncclGroupStart() = ncclSuccess"]


def test_a_static_nccl_shows_through_its_ranges(tmp_path):
    program = harness.compile_program("nccl/user.c", "nccl/double.c", hooks="none",
                                      flags=[hip(), "-ldl"])
    trail = record(tmp_path, program)
    texts = nccl_texts(trail)
    assert texts[:5] + texts[-5:] == [
        INIT_CALL,
        "ncclAllReduce(comm_id: 0xc0ffee, bytes: 20000000000, op: ncclSum)",
        "ncclReduceScatter(comm_id: 0xc0ffee, bytes: 20, op: ncclAvg)",
        "ncclReduce(comm_id: 0xc0ffee, bytes: 88, root: 3, op: ncclMax)",
        "ncclBroadcast(comm_id: 0xc0ffee, bytes: 12, root: 1)",
        "ncclGroupStart()",
        "ncclSend(comm_id: 0xc0ffee, bytes: 76, peer: 3)",
        "ncclRecv(comm_id: 0xc0ffee, bytes: 80, peer: 1)",
        "ncclGroupEnd()",
        "ncclAllReduce(comm_id: NULL, bytes: 0, op: 77)"]
    names = launchers(trail)
    assert (len(names), names[0], names[-1]) == (12, "ncclAllReduce", "ncclGroupEnd")


def test_a_static_nccl_before_2_25_has_its_sizes(tmp_path):
    program = harness.compile_program("nccl/user.c", "nccl/double.c", hooks="none",
                                      flags=["-DBEFORE_2_25", hip(), "-ldl"])
    assert nccl_texts(record(tmp_path, program))[1:4] == [
        "ncclAllReduce(bytes: 20000000000, op: ncclSum)",
        "ncclReduceScatter(bytes: 20, op: ncclAvg)", "ncclReduce(bytes: 88, root: 3, op: ncclMax)"]


@pytest.mark.skipif(not REAL_NCCL, reason="needs libnccl.so.2 in the CUDA toolkit's folder")
def test_the_real_nccl_with_calls_that_need_no_gpu(tmp_path):
    program = harness.compile_program("nccl/no_communicator.c", hooks="none",
                                      flags=[REAL_NCCL, f"-Wl,-rpath,{REAL_NCCL.parent}", "-ldl"])
    recording = harness.record(tmp_path, program, options=["--sampler", "off"])
    assert recording.stdout == harness.run(program).stdout == "4 4 4 4 4 4\n"
    end = "comm: NULL, stream: 0x5000) = ncclInvalidArgument"
    assert [re.sub(r"comm_id: NULL, | \[comm_id: NULL]", "", text)
            for text in call_texts(recording.trail)] == [
        f"ncclAllReduce(count: 10, type: ncclFloat32, bytes: 40, op: ncclMax, {end}",
        f"ncclReduce(count: 11, type: ncclFloat64, bytes: 88, op: ncclAvg, root: 3, {end}",
        f"ncclSend(count: 12, type: ncclBfloat16, bytes: 24, peer: 1, {end}",
        "ncclAllReduce(bytes: 40, op: ncclMax)", "ncclReduce(bytes: 88, root: 3, op: ncclAvg)",
        "ncclSend(bytes: 24, peer: 1)"]


def test_gpu_none_passes_the_calls_straight_on(tmp_path):
    assert call_texts(record(tmp_path, user("rccl"), options=["--gpu", "none"])) == []


def test_a_program_without_them_loads_no_plugin_and_finds_no_function(tmp_path):
    script = ("import ctypes; print(hasattr(ctypes.CDLL(None), 'ncclAllReduce'), "
              "open('/proc/self/maps').read())")
    output = harness.record(tmp_path, "/usr/bin/python3", "-c", script).stdout
    assert output.startswith("False ")
    assert not any(f"libticktrail-{name}" in output for name in ("nccl", "openmp", "kokkos"))


def record_job(folder, job):
    """Each rank as torchrun --no-python would start it."""
    shutil.copy(user("nccl"), folder / "stand-in")
    for rank in range(4):
        harness.ticktrail("record", "--no-tsc", "--sampler", "off", "-o", job, "--", "./stand-in",
                          cwd=folder, env={**environment(folder), "RANK": rank, "LOCAL_RANK": rank,
                                           "WORLD_SIZE": 4, "TORCHELASTIC_RUN_ID": "stand-in"})


def check_job(job):
    trails = sorted(job.rglob("*.trail"))
    assert len(trails) == 4
    for rank, trail in enumerate(trails):
        calls = Events(trail).calls
        assert [(call["args"]["bytes"], call["args"]["peer"]) for call in calls
                if call["name"] == "ncclSend"] == [(8192, (rank + 1) % 4)] * 3
        assert launchers(trail) == ["ncclBroadcast", *["ncclGroupEnd", "ncclAllReduce"] * 3]
    profile = harness.report(job)
    assert harness.counts(profile, "kernels") == {KERNEL: 28}
    assert {name: count for name, count in harness.counts(profile, "api_calls").items()
            if name.startswith("nccl")} == {
        "ncclCommInitRank": 4, "ncclBroadcast": 4, "ncclGroupStart": 12, "ncclSend": 12,
        "ncclRecv": 12, "ncclGroupEnd": 12, "ncclAllReduce": 12}


def test_a_job_of_four_ranks(tmp_path):
    record_job(tmp_path, tmp_path / "job")
    check_job(tmp_path / "job")


def test_the_fixture_of_four_ranks():
    check_job(FIXTURE)


def test_doctor_says_that_it_never_ran_on_a_gpu():
    checks = json.loads(harness.ticktrail("doctor", "--format", "json").stdout)["checks"]
    checks = {check["name"]: check for check in checks}
    assert [checks[name]["status"] for name in ("kokkos", "nccl")] == ["ok", "limited"]
    assert checks["openmp"]["status"] != "missing"
    assert "never ran on a GPU" in checks["nccl"]["detail"]


@pytest.mark.skipif(not (CUDA_ROOT and (CUDA_ROOT / "include/nvtx3/nvToolsExtPayload.h").exists()),
                    reason="needs the NVTX payload headers of a CUDA toolkit")
def test_declarations_agree_with_nvtxs_headers():
    assert harness.run("gcc", "-fsyntax-only", "-isystem", CUDA_ROOT / "include",
                       harness.PROGRAMS / "nccl" / "layouts.c").stderr == ""
