import pytest

import harness
from device_events import CUDA_ROOT, GPU_PROGRAMS, Events

pytestmark = pytest.mark.skipif(
    not (CUDA_ROOT and (CUDA_ROOT / "include" / "nvtx3" / "nvtx3.hpp").exists()),
    reason="needs the nvtx3 headers of a CUDA toolkit")


@pytest.fixture(scope="module")
def program():
    return harness.compile_program(GPU_PROGRAMS / "nvtx_forms.cpp", hooks="none",
                                   flags=[f"-I{CUDA_ROOT / 'include'}", "-ldl"])


def test_every_form_arrives(tmp_path, program):
    recording = harness.record(tmp_path, program)
    assert recording.stdout == "0 1 2 2 1 0 -1 0 1 1 0 -1 "
    events = Events(recording.trail)
    assert [(each["name"], each["domain"], each["depth"], each["args"])
            for each in events.ranges] == [
        ("push A", None, 1, {}),
        ("push W é€😀", None, 2, {}),
        ("push Ex", None, 3, {"category": "input", "color": "#ff010203", "payload": -5}),
        ("registered é", "library", 1, {"category": 2}),
        ("level", "wide", 1, {}),
        ("level", "wide", 2, {})]
    assert events.ranges[0]["end"] < events.ranges[3]["end"]
    assert [(each["name"], each["thread"], each["args"]) for each in events.marks] == [
        ("domain mark", "first", {"category": "output", "domain": "library"}),
        ("mark A", "first", {}),
        ("(unnamed)", "first", {}),
        ("mark W", "first", {}),
        ("mark Ex", "first", {"payload": 1.5}),
        ("elsewhere", "second", {})]
    assert [(each["name"], each["unfinished"], each["args"]) for each in events.spans] == [
        ("start A", False, {}),
        ("start W", False, {}),
        ("start Ex", False, {"payload": 1 << 40}),
        ("domain start", False, {"payload": 0.25, "domain": "wide"})]


def test_the_plugin_declines_a_process_that_is_not_recorded(program):
    plugin = harness.BUILD / "lib" / "ticktrail" / "libticktrail-nvtx.so"
    injected = harness.run(program, env={"NVTX_INJECTION64_PATH": plugin})
    assert (injected.stdout, injected.stderr) == (harness.run(program).stdout, "")
