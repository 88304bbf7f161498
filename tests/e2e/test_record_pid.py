"""`record --pid` samples a running process, and leaves it unharmed."""

import errno
import os
import signal
import subprocess

import pytest

import harness
from harness import TICKTRAIL, report
from recording import limit, state_of, wait_until
from sampled import Driven, about, busy, prefix_for, sampled_ms


@pytest.fixture
def program():
    """Its waiter thread exits with an error if its poll() is ever interrupted."""
    with Driven(*prefix_for("ordinary"), busy(), "first=20", "waiter=1") as driven:
        driven.pid = int(driven.do("pid"))
        yield driven


def attach(folder, pid, *options):
    recorder = Driven(*prefix_for("ordinary"), TICKTRAIL, "record", "--pid", pid, *options,
                      cwd=folder)
    recorder.trail = folder / f"busy-{pid}.trail"
    assert f"sampling busy (pid {pid})" in recorder.process.stderr.readline()
    return recorder


def test_old_and_new_threads_until_it_ends(tmp_path, program):
    with attach(tmp_path, program.pid) as recorder:
        program.do("first=200", "worker=100", "fork=50")
        program.finish()
        assert "nothing lost. Next: ticktrail report " in recorder.finish()
    profile = report(recorder.trail)
    assert sampled_ms(profile, "first") == about(200)
    assert sampled_ms(profile, "second") == about(100)
    assert sampled_ms(profile, "main", "total_ns") == about(250)
    assert sampled_ms(profile, "waiter", "total_ns") > 0
    assert sorted(thread["name"] for thread in profile["threads"]) == [
        "busy", "busy", "waiter", "worker"]
    file, = profile["files"]
    assert (file["ending"], file["exit_status"]) == ("command_ended", None)
    assert file["command"] == profile["processes"][0]["command"] == f"{busy()} first=20 waiter=1"
    assert not any(process["untraced"] for process in profile["processes"])


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGKILL])
def test_it_runs_on_after_the_recorder(tmp_path, program, number):
    with attach(tmp_path, program.pid) as recorder:
        program.do("first=100")
        recorder.process.send_signal(number)
        recorder.finish(-number if number == signal.SIGKILL else 0)
    program.do("second=20", "worker=20")
    program.finish()
    if number != signal.SIGKILL:
        profile = report(recorder.trail)
        assert profile["complete"] and profile["files"][0]["ending"] == "interrupted"
        assert (sampled_ms(profile, "first"), sampled_ms(profile, "second")) == (about(100), 0)


def test_duration_and_a_thread_that_never_wakes(tmp_path, program):
    wait_until(lambda: state_of(program.pid) == "S")
    with attach(tmp_path, program.pid, "--duration", "500ms") as recorder:
        recorder.finish()
    program.finish()
    profile = report(recorder.trail)
    main, = (thread for thread in profile["threads"] if thread["tid"] == program.pid)
    assert profile["files"][0]["ending"] == "duration"
    assert main["running_ns"] == 0 and main["blocked_ns"] > 0.5 * profile["files"][0]["duration_ns"]


def test_flight_recorder_saves_on_a_signal(tmp_path, program):
    with attach(tmp_path, program.pid, "--keep-last", "1min") as recorder:
        program.do("first=100")
        recorder.process.send_signal(signal.SIGUSR2)
        assert "got SIGUSR2" in recorder.process.stderr.readline()
    assert sampled_ms(report(tmp_path / f"busy-{program.pid}-1.trail"), "first") == about(100)


def failure(folder, pid, prefix=None, **options):
    result = harness.run(*(prefix or prefix_for("ordinary")), TICKTRAIL, "record", "--pid", pid,
                         status=125, cwd=folder, **options)
    assert result.stderr.count("\n") == 1 and not list(folder.iterdir())
    return result.stderr


def test_each_failure_is_one_line(tmp_path, program):
    pid = program.pid
    tid, = set(os.listdir(f"/proc/{pid}/task")) - {str(pid)}
    assert f"is a thread. Its process is --pid {pid}" in failure(tmp_path, tid)
    assert "needs perf events" in failure(tmp_path, pid, prefix_for("denied", errno.ENOSYS))
    program.do(*["waiter=0"] * 600)
    assert "Raise ulimit -Hn" in failure(tmp_path, pid, preexec_fn=limit("NOFILE", 600))
    program.do("dumpable=0")
    assert "not allowed to sample" in failure(tmp_path, pid)
    program.finish()
    assert f"there is no process {pid}" in failure(tmp_path, pid)


def test_zombie(tmp_path):
    with subprocess.Popen(["true"]) as child:
        wait_until(lambda: state_of(child.pid) == "Z")
        assert "has already ended" in failure(tmp_path, child.pid)


def test_itself(tmp_path):
    result = harness.run("sh", "-c", 'exec "$0" record --pid $$', TICKTRAIL, status=125,
                         cwd=tmp_path)
    assert "is this ticktrail itself" in result.stderr
