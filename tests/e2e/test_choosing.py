"""The options and calls that choose what to record."""

import os
import signal
import time

import pytest

import harness
from harness import counts, record, report
from recording import Steps, paths, stacks, steps_program, wait_until


def record_steps(folder, *steps, options=(), **more):
    return record(folder, steps_program(), input="\n".join(steps) + "\n", options=options, **more)


def test_pause_and_resume(tmp_path):
    trail = record_steps(tmp_path, "leaf 10", "pause", "other 500000", "noise 5", "sleeper",
                         "start", "frame 300", "resume", "leaf 20", "pause", "pause", "other 1",
                         "resume", "leaf 30", "frame 1").trail
    profile = report(trail)
    # Calls that began in a pause and outlast it are kept from its end.
    assert paths(trail) == {"main": 1, "main/leaf": 60, "sleeper": 1, "sleeper/stuck": 1}
    assert counts(profile, "ranges") == {"frame": 1, "waiting": 1}
    assert profile["marks"] == [] and harness.lost_events(profile) == 0 and profile["complete"]
    assert "paused its recording for " in harness.notices(profile)[0]
    main, = (row for row in profile["functions"] if row["name"] == "main")
    assert main["total_ns"] < profile["files"][0]["duration_ns"] - 300e6


def test_program_that_ends_paused(tmp_path):
    trail = record_steps(tmp_path, "leaf 10", "sleeper", "frame 50", "pause", "other 10").trail
    assert counts(report(trail)) == {"main": 1, "leaf": 10, "sleeper": 1, "stuck": 1}
    assert stacks(trail) == []


def test_delay(tmp_path):
    with Steps(tmp_path, "--delay", "2s") as steps:
        steps.do("other 1000", "noise 1", "sleeper")
        wait_until(lambda: steps.counts())
        steps.do("leaf 10")
        steps.finish()
        assert paths(steps.trail) == {"main": 1, "main/leaf": 10, "sleeper": 1, "sleeper/stuck": 1}
        assert report(steps.trail)["marks"] == []


def test_delay_longer_than_the_run(tmp_path):
    recording = record_steps(tmp_path, "leaf 10", options=["--delay", "1h"])
    assert "ended before --delay" in recording.stderr
    assert counts(report(recording.trail)) == {}


def test_duration(tmp_path):
    with Steps(tmp_path, "--duration", "2s") as steps:
        steps.do("leaf 10")
        wait_until(lambda: report(steps.trail)["complete"])
        steps.do("other 1000000")
        steps.finish()
        assert steps.counts() == {"main": 1, "leaf": 10}
        assert report(steps.trail)["files"][0]["ending"] == "duration"


@pytest.mark.parametrize("ending, status", [("leaf 0", 0), (f"raise {signal.SIGSEGV}", -11)])
def test_flight_recorder_writes_the_last_moments_at_the_end(tmp_path, ending, status):
    with Steps(tmp_path, "--keep-last", "1s") as steps:
        steps.do("sleeper", "other 2000000")
        time.sleep(1.2)
        assert os.listdir(tmp_path) == []
        steps.do("leaf 10")
        steps.send(ending)
        steps.finish(status)
        profile = report(steps.trail)
        assert paths(steps.trail) == {"main": 1, "main/leaf": 10, "sleeper": 1, "sleeper/stuck": 1}
        assert profile["complete"]
        assert 0.99e9 < profile["files"][0]["duration_ns"] < 2e9
        assert profile["files"][0]["skipped_ns"] > 0.19e9
        assert ("thread", ["sleeper", "stuck"]) in stacks(steps.trail)


def next_line(steps):
    stderr = steps.recorder.stderr
    return harness.without_timer_notice(stderr.readline()) or stderr.readline()


def test_flight_recorder_saves_on_a_signal(tmp_path):
    with Steps(tmp_path, "--keep-last", "1min") as steps:
        for number in 1, 2:
            steps.do("leaf 10", "start")
            steps.recorder.send_signal(signal.SIGUSR2)
            assert f"run-{number}.trail: got SIGUSR2" in next_line(steps)
            profile = report(tmp_path / f"run-{number}.trail")
            assert counts(profile) == {"main": 1, "leaf": 10 * number}
            assert counts(profile, "ranges") == {"request": number}
            assert profile["files"][0]["ending"] == "saved"
        steps.finish()
        assert counts(report(steps.trail), "ranges") == {"request": 2}


def test_flight_recorder_saves_on_a_slow_range(tmp_path):
    with Steps(tmp_path, "--keep-last", "1min", "--save-if-slow", "frame=700ms") as steps:
        steps.do("frame 1", "frame 1", "frame 750")
        assert "run-1.trail: frame took longer than 700 ms" in next_line(steps)
        steps.do("frame 1")
        steps.finish()
    assert sorted(os.listdir(tmp_path)) == ["run-1.trail", "run.trail"]
    assert counts(report(tmp_path / "run-1.trail"), "ranges") == {"frame": 3}


def test_slow_range_that_never_comes(tmp_path):
    options = ["--keep-last", "1min", "--save-if-slow", "frame=9s", "--save-if-slow", "frmae=9s"]
    notice, _ = record_steps(tmp_path, "frame 1", options=options).stderr.splitlines()
    assert notice == "ticktrail: --save-if-slow: no range named 'frmae' ever ended"


def test_flight_recorder_stays_within_its_memory(tmp_path):
    recording = record_steps(tmp_path, "other 10", "noise 400000", "leaf 10",
                             options=["--keep-last", "1min", "--max-size", "200K"])
    assert "Raise --max-size" in recording.stderr and "keeps the last" in recording.stderr
    assert 150000 < recording.trail.stat().st_size < 210000
    assert harness.arcs(report(recording.trail)) == {("main", "leaf"): 10}


def test_flight_recorder_keeps_a_crash_while_a_child_lingers(tmp_path):
    recording = record(tmp_path, "sh", "-c", 'sleep 3 >/dev/null 2>&1 & exec "$0"',
                       harness.compile_program("abort.c"), status=-signal.SIGABRT,
                       options=["--keep-last", "1s"])
    assert paths(recording.trail) == {"main": 1, "main/leaf": 10000, "main/die": 1}


def test_flight_recorder_forgets_old_threads_and_processes(tmp_path):
    script = 'for i in 1 2 3; do "$0"; done; sleep 1.5; exec "$1"'
    programs = [harness.compile_program(source) for source in ["many_threads.c", "static_link.c"]]
    trail = record(tmp_path, "sh", "-c", script, *programs, options=["--keep-last", "500ms"]).trail
    profile = report(trail)
    assert [each["name"] for each in profile["processes"]] == ["sh", "sleep", "static_link"]
    assert [each["name"] for each in profile["threads"]] == ["sh", "sleep", "static_link"]
    assert counts(profile) == {"main": 1, "leaf": 1000}


def test_idle_threads_do_not_pay_for_each_pause(tmp_path):
    sizes = []
    for sleepers in 0, 32:
        trail = record_steps(tmp_path, *["sleeper"] * sleepers, "frame 100", "toggle 3000").trail
        calls = counts(report(trail))
        assert (calls["leaf"], calls.get("stuck", 0), "other" in calls) == (3000, sleepers, False)
        sizes.append(trail.stat().st_size)
    assert sizes[1] < 4 * sizes[0]
