"""Every way to start a process or a thread is followed, or the process is listed as untraced."""

import os
import re
import shutil
import signal

import pytest

import harness
from harness import compile_program, counts, record, report
from recording import IS_SANITIZED, limit, paths, paths_by_process, stacks, state_of

EXECS = ["execve", "execv", "execvp", "execvpe", "execl", "execlp", "execle", "fexecve",
         "execveat"]
WAYS = [*EXECS, "posix_spawn", "posix_spawnp", "system", "popen"]


@pytest.fixture
def starts():
    return compile_program("record/starts.c")


def untraced(profile):
    return [process["command"] for process in profile["processes"] if process["untraced"]]


@pytest.mark.parametrize("way", WAYS)
def test_child_is_followed_with_its_own_symbols(tmp_path, starts, way):
    profile = report(record(tmp_path, starts, "keeping", way, compile_program("fib.c"), 10).trail)
    assert {(os.path.basename(row["module"]), row["name"]): row["calls"]
            for row in profile["functions"]} == {
        ("starts", "main"): 1, ("starts", "after"): 1, ("fib", "main"): 1, ("fib", "fib"): 177}
    assert untraced(profile) == []


@pytest.mark.parametrize("way", WAYS)
def test_child_with_a_cleared_environment_is_listed(tmp_path, starts, way):
    fib = compile_program("fib.c")
    recording = record(tmp_path, starts, "clearing", way, fib, 10)
    assert recording.stdout == "ok 55\n" and "; untraced: " in recording.stderr
    profile = report(recording.trail)
    assert counts(profile) == {"main": 1, "after": 1}
    if way in ("system", "popen") and harness.perf_refusal():
        assert untraced(profile) == [f"sh -c '{fib} 10'"]
    elif way in ("system", "popen"):
        # Only the kernel tells of the shell's child, which may be gone before its words are read.
        assert sorted(untraced(profile)) in [[child, f"sh -c '{fib} 10'"]
                                             for child in ("fib", f"{fib} 10")]
    else:
        assert untraced(profile) == [f"{fib} 10"]


def test_fork_from_a_busy_threaded_program(tmp_path, starts):
    recording = record(tmp_path, starts, "busy")
    tree = paths(recording.trail)
    assert tree.pop("spinner/spin", 0) == int(recording.stdout)
    assert tree == {"main": 1, "main/make_child": 50, "main/make_child/in_child": 500,
                    "main/after": 1, "spinner": 2}
    assert len(report(recording.trail)["processes"]) == 51


def test_fork_by_system_call(tmp_path, starts):
    assert paths_by_process(record(tmp_path, starts, "raw").trail) == [
        {"main": 1, "main/make_child": 1, "main/after": 1}, {"in_child": 10}]


def test_process_outlives_its_main_thread(tmp_path, starts):
    trail = record(tmp_path, starts, "main-leaves").trail
    assert paths(trail) == {"main": 1, "outlive_main": 1, "outlive_main/make_child": 1,
                            "outlive_main/make_child/in_child": 10}
    assert len(report(trail)["processes"]) == 2


def test_failed_exec(tmp_path, starts):
    trail = record(tmp_path, starts, "failed").trail
    assert paths(trail) == {"main": 1, "main/after": 1}
    assert len(report(trail)["processes"]) == 1


@pytest.mark.skipif(os.geteuid() != 0, reason="only root can change its user")
def test_threads_and_children_after_setuid(tmp_path, starts):
    assert counts(report(record(tmp_path, starts, "drop-root").trail)) == {
        "main": 1, "after": 1, "outlive_main": 1, "make_child": 1, "in_child": 10}


def test_process_in_another_pid_namespace(tmp_path):
    unshare = ["unshare", "--user", "--map-root-user", "--pid", "--fork"]
    if harness.run(*unshare, "true", status=None).returncode:
        pytest.skip("this machine does not let us create namespaces")
    profile = report(record(tmp_path, *unshare, compile_program("fork.c")).trail)
    assert counts(profile) == {"main": 1, "before": 1000, "in_parent": 2000, "in_child": 3000}
    assert untraced(profile) == []


def test_program_that_is_replaced_at_once_keeps_its_symbols(tmp_path):
    script = 'for p; do cp "$p" new; mv new app; ./app; rm app; done'
    programs = [compile_program(source) for source in ["static_link.c", "tail_jump.c"]] * 10
    assert counts(report(record(tmp_path, "sh", "-c", script, "sh", *programs).trail)) == {
        "main": 20, "leaf": 10000, "forward": 10, "sum6": 10}


def test_many_processes_at_once(tmp_path):
    script = 'for i in $(seq 300); do "$0" 10 & done >/dev/null; wait'
    profile = report(record(tmp_path, "sh", "-c", script, compile_program("fib.c")).trail)
    assert counts(profile) == {"main": 300, "fib": 300 * 177}
    assert untraced(profile) == []


@pytest.mark.parametrize("prefix", ["", "env -i"])
def test_child_that_outlives_the_command_is_named_and_unharmed(tmp_path, prefix):
    sleep = shutil.which("sleep")
    recording = record(tmp_path, "sh", "-c", f"{prefix} {sleep} 60 >/dev/null 2>&1 & echo $!",
                       options=["--linger", "300ms"])
    pid = int(recording.stdout)
    try:
        assert re.search(rf"still running \d+ ms after the command ended.*: sleep \(pid {pid}\)\n",
                         recording.stderr)
        assert state_of(pid) == "S" and report(recording.trail)["complete"]
    finally:
        os.kill(pid, signal.SIGKILL)


def test_twenty_thousand_short_threads(tmp_path):
    recording = record(tmp_path, compile_program("record/short_threads.c"), 20000)
    profile = report(recording.trail)
    assert counts(profile) == {"main": 1, "worker": 20000, "leaf": 20000, "destructor": 20000}
    assert [thread["name"] for thread in profile["threads"]].count("short") == 20000
    # A page for every thread would be 80,000 KB.
    assert int(recording.stdout) < 20000


def test_threads_beyond_the_rings_are_counted(tmp_path):
    # This file size limit leaves room for the process's ring and the main thread's.
    recording = record(tmp_path, compile_program("calls.c"), 1, 1000, preexec_fn=limit(
        "FSIZE", 384 << 10))
    profile = report(recording.trail)
    assert counts(profile) == {"main": 1}
    assert harness.lost_events(profile) == profile["lost_by_cause"]["no_ring"] == 5001


def test_address_space_limit(tmp_path):
    script = 'for i in 1 2 3 4 5 6 7 8; do "$0" 60 1000 & done; wait'
    recording = record(tmp_path, "sh", "-c", f"ulimit -s 256; {script}", compile_program("calls.c"),
                       preexec_fn=None if IS_SANITIZED else limit("AS", 400 << 20))
    assert recording.stdout == "ok\n" * 8
    profile = report(recording.trail)
    traced = 8 - len(untraced(profile))
    emitted = sum(counts(profile).values()) + harness.lost_events(profile)
    assert traced and emitted == traced * (1 + 60 * 5001)


def test_exec_by_a_later_thread_frees_its_rings(tmp_path, starts):
    # There are rings for 15.
    recording = record(tmp_path, starts, "thread-execs", preexec_fn=limit("FSIZE", 2 << 20))
    profile = report(recording.trail)
    assert counts(profile) == {"main": 1, "after": 1, "exec_true": 20}
    assert len(profile["processes"]) == 41 and stacks(recording.trail) == []


def test_calls_of_a_vfork_child_end_at_its_exec(tmp_path, starts):
    assert paths(record(tmp_path, starts, "vfork").trail) == {
        "main": 1, "main/exec_true": 1, "main/after": 2}


def test_shell_with_another_preload_is_listed(tmp_path, starts):
    assert untraced(report(record(tmp_path, starts, "own-preload").trail)) == ["sh -c exit"]


def test_child_runs_while_the_command_is_stopped(tmp_path, starts):
    assert counts(report(record(tmp_path, starts, "child-continues").trail)) == {
        "main": 1, "after": 1, "in_child": 1000000}


def test_signals_to_the_group_stay_in_it(tmp_path, starts):
    received = []
    old = signal.signal(signal.SIGUSR1, lambda *_: received.append(1))
    try:
        record(tmp_path, starts, "signals-group")
    finally:
        signal.signal(signal.SIGUSR1, old)
    assert received == []
