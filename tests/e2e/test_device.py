"""The path from a plugin's events to a report, driven by fake_device.c."""

import re
import signal

import pytest

import harness
from device_events import CUDA_PLUGIN, Events, length


def play(folder, scene, **options):
    program = harness.compile_program("fake_device.c", hooks="none",
                                      flags=["-fPIC", f"-I{harness.ROOT / 'src'}"])
    return harness.record(folder, program, scene, **options).trail


@pytest.fixture(scope="module")
def faulty(tmp_path_factory):
    return play(tmp_path_factory.mktemp("faulty"), "faulty")


def test_valid_work_is_linked_and_left_alone(tmp_path):
    trail = play(tmp_path, "valid")
    profile = harness.report(trail, "--strict-times")
    assert harness.counts(profile, "kernels") == {"scale(float*)": 1, "other": 1, "node": 5}
    assert harness.counts(profile, "copies") == {"Memcpy HtoD": 1}
    assert harness.counts(profile, "api_calls") == {
        "fakeLaunch": 2, "fakeCopy": 1, "fakeGraphLaunch": 1, "fakeWait": 1}

    events = Events(trail)
    events.check_launches()
    assert events.work == Events(trail, raw=True).work
    assert [(events.launch_of(work)["name"], work["stream"], work["bytes"])
            for work in events.work] == [
        ("fakeLaunch", 7, 0), ("fakeLaunch", 8, 0), ("fakeCopy", 7, 4096),
        *[("fakeGraphLaunch", 7, 0)] * 5]
    assert events.work[0]["args"] == {"grid": [2, 3, 4], "registers": 32, "cache": "shared"}
    assert {work["device"] for work in events.work} == {"Fake GPU"}


def test_each_fault_gets_its_repair(faulty):
    events = Events(faulty)
    work = {each["name"]: each for each in events.work}
    raw = {each["name"]: each for each in Events(faulty, raw=True).work}
    assert {name: each["repairs"] for name, each in work.items()} == {
        "early": ["forward"], "reversed": ["swapped"], "late": ["back"], "long": ["clamped"],
        "timeless": ["unknown"], "late copy": ["back"], "innocent": []}

    waits = [call["end"] for call in events.calls if call["name"] == "fakeWait"]
    assert work["early"]["start"] == events.launch_of(work["early"])["start"]
    assert work["late"]["end"] == waits[0]
    assert work["late copy"]["end"] == events.launch_of(work["late copy"])["end"]
    assert (work["long"]["start"], work["long"]["end"]) == (work["long"]["launch"], waits[1])
    assert work["timeless"]["start"] == work["timeless"]["end"] == work["timeless"]["launch"]
    for name in "early", "reversed", "late", "late copy", "innocent":
        assert length(work[name]) == abs(length(raw[name])) > 0


def test_raw_times_are_as_given(faulty):
    raw = {each["name"]: each for each in Events(faulty, raw=True).work}
    assert raw["early"]["start"] < raw["early"]["launch"]
    assert length(raw["reversed"]) < 0
    for options, events in ([], Events(faulty)), (["--raw-times"], Events(faulty, raw=True)):
        kernels = harness.report(faulty, *options)["kernels"]
        [row] = [row for row in kernels if row["name"] == "long"]
        assert row["total_ns"] == length(events.named("long")[0])


@pytest.mark.parametrize("options, env", [(["--strict-times"], {}),
                                          ([], {"TICKTRAIL_STRICT_TIMES": "1"})])
@pytest.mark.parametrize("command", [["report"], ["export", "-o", "out.pftrace"]])
def test_strict_times_fail_at_the_first_fault(faulty, tmp_path, command, options, env):
    result = harness.ticktrail(*command, *options, faulty, env=env, cwd=tmp_path, status=1)
    [early] = Events(faulty, raw=True).named("early")
    assert re.fullmatch(
        f"ticktrail: early on device 3, stream 1 starts before its launch: fakeGetTimes gave a "
        f"start of {early['start']} ns, and the launch began at {early['launch']} ns, "
        r"a difference of [\d.]+ m?s\. .*\n", result.stderr)


def test_a_drifting_clock_is_mapped_before_any_repair(tmp_path):
    events = Events(play(tmp_path, "drifting"))
    assert [work["repairs"] for work in events.work] == [[]] * 20
    for work, before, after in zip(events.work, events.marks[::2], events.marks[1::2]):
        assert before["start"] - 100 <= work["start"] <= after["start"] + 100


def test_promised_work_shows_as_unfinished_after_a_kill(tmp_path):
    trail = play(tmp_path, "killed", status=-signal.SIGKILL)
    assert harness.report(trail)["lost"] == 5
    events = Events(trail)
    assert events.states() == {("done", "done"): 1, ("hung", "unfinished"): 1,
                               ("stuck", "unfinished"): 1, ("freed", "unknown"): 1}
    [done], [hung] = events.named("done"), events.named("hung")
    assert done["end"] == hung["start"] < hung["end"]


def test_a_replayed_graph_arrives_whole(tmp_path):
    profile = harness.report(play(tmp_path, 2000), "--strict-times")
    assert harness.counts(profile, "kernels") == {"node": 2_000_000}
    assert profile["lost"] == 0


@pytest.mark.skipif(not CUDA_PLUGIN.exists(), reason="built without a CUDA toolkit")
def test_an_unknown_cupti_is_refused_in_one_line(tmp_path):
    library = harness.compile_library("fake_cupti.c", hooks="none", flags=["-DLIBRARY"],
                                      name="libcupti.so.99")
    program = harness.compile_program("fake_cupti.c", hooks="none", flags=[library, "-ldl"])
    lines = harness.record(tmp_path, program).stderr.splitlines()
    assert [line for line in lines if "CUDA" in line] == [
        f"ticktrail: CUDA is not recorded: {library} has API version 990000, and ticktrail reads "
        "those of CUDA 12 and 13"]
