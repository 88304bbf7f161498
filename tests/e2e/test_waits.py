"""record --waits: who waited where, and for what."""

import collections
import signal
import subprocess

import pytest

import harness
from harness import compile_program, record, report, run
from recording import limit, wait_until
from sampled import USERS, record_as


def build(source, **options):
    return compile_program(f"waits/{source}", hooks="none", **options)


def record_waits(folder, *command, kinds="all", options=(), **run_options):
    return record(folder, *command, options=("--waits", kinds, *options), **run_options)


def waits(trail, *options):
    return report("--waits", *options, trail)["waits"]


def counted(rows):
    """Waits by (caller, call)."""
    counts = collections.Counter()
    for row in rows:
        counts[row["caller"], row["name"]] += row["count"]
    return dict(counts)


def stack_of(row):
    return [frame["name"] for frame in row["frames"]]


def check_known_wait(recording):
    waited_ns, address = recording.stdout.split()
    [wait] = [row for row in waits(recording.trail) if row["name"] == "pthread_mutex_lock"]
    assert stack_of(wait)[:3] == ["pthread_mutex_lock", "update_account", "serve_request"]
    assert (wait["count"], wait["unfinished"], wait["whole"]) == (1, 0, True)
    assert wait["object"] == int(address, 16) and wait["tid"] != wait["pid"]
    assert 0.99e8 < wait["total_ns"] < 1.01 * int(waited_ns)


@pytest.mark.parametrize("user", USERS)
def test_a_known_lock_wait_is_attributed_to_its_caller(tmp_path, compiler, user):
    recording = record_as(user, tmp_path, build("locks.c", compiler=compiler), "known_wait",
                          options=("--waits", "locks"))
    assert ("CPU-time timers" in recording.stderr) == (user == "denied")
    check_known_wait(recording)


def test_without_a_sampler(tmp_path):
    check_known_wait(record_waits(tmp_path, build("locks.c"), "known_wait",
                                  options=("--sampler", "off")))


@pytest.mark.parametrize("sanitizer", ["address", "thread"])
def test_sanitized_program(tmp_path, compiler, sanitizer):
    program = build("locks.c", compiler=compiler, flags=[f"-fsanitize={sanitizer}"])
    recording = record_waits(tmp_path, "setarch", "-R", program, "known_wait",
                             options=("--sampler", "timer"))
    assert recording.stderr.count("\n") == 1
    [wait] = [row for row in waits(recording.trail) if row["name"] == "pthread_mutex_lock"]
    assert wait["count"] == 1 and "update_account" in stack_of(wait)


def test_every_kind_of_lock(tmp_path):
    recording = record_waits(tmp_path, build("locks.c"), "every_kind", kinds="locks")
    mutex, rwlock, semaphore, c11, barrier, condition = (
        int(word, 16) for word in recording.stdout.split())
    rows = waits(recording.trail)
    assert {row["name"]: (row["count"], row["object"])
            for row in rows if row["caller"] == "wait_for_each"} == {
        "pthread_mutex_timedlock": (1, mutex), "pthread_rwlock_clockwrlock": (1, rwlock),
        "pthread_rwlock_rdlock": (1, rwlock), "sem_wait": (1, semaphore),
        "sem_timedwait": (1, semaphore), "mtx_lock": (1, c11),
        "pthread_barrier_wait": (1, barrier), "pthread_cond_wait": (1, condition)}
    assert [row["name"] for row in rows if row["caller"] != "wait_for_each"] == ["pthread_join"]


def test_results_are_as_untraced(tmp_path):
    recording = record_waits(tmp_path, build("locks.c"), "results", kinds="locks")
    assert recording.stdout == run(build("locks.c"), "results").stdout
    assert {row["name"] for row in waits(recording.trail)} == {"pthread_join"}


def test_cancellation_ends_a_wait(tmp_path):
    rows = waits(record_waits(tmp_path, build("locks.c"), "cancel", kinds="locks").trail)
    [wait] = [row for row in rows if row["name"] == "pthread_cond_wait"]
    assert (wait["caller"], wait["count"], wait["unfinished"]) == ("wait_until_cancelled", 1, 0)


def check_deadlock(trail, line):
    left, right = (int(word, 16) for word in line.split())
    assert {(row["caller"], row["name"], row["object"], row["whole"])
            for row in waits(trail) if row["unfinished"]} == {
        ("take_left_first", "pthread_mutex_lock", right, True),
        ("take_right_first", "pthread_mutex_lock", left, True)}


@pytest.mark.parametrize("options", [(), ("--sampler", "off"), ("--keep-last", "10s")], ids=str)
def test_a_deadlock_that_is_killed(tmp_path, options):
    recording = record_waits(tmp_path, build("locks.c"), "deadlock", kinds="locks",
                             options=options, status=-signal.SIGKILL)
    check_deadlock(recording.trail, recording.stdout)


def test_a_deadlock_that_is_saved_while_it_lasts(tmp_path):
    with subprocess.Popen([harness.TICKTRAIL, "record", "-o", "run.trail", "--waits", "locks",
                           "--keep-last", "1s", "--", build("locks.c"), "deadlock"], cwd=tmp_path,
                          stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as recorder:
        line = recorder.stdout.readline()
        recorder.send_signal(signal.SIGUSR2)
        wait_until(lambda: list(tmp_path.glob("run*1*")))
    [saved] = tmp_path.glob("run*1*")
    check_deadlock(saved, line)


@pytest.mark.parametrize("flags", [[], ["-D_FORTIFY_SOURCE=2"]], ids=str)
def test_calls_that_can_block_and_no_others(tmp_path, flags):
    recording = record_waits(tmp_path, build("io.c", flags=flags), "each_call", kinds="IO")
    ours, theirs = map(int, recording.stdout.split())
    rows = waits(recording.trail)
    assert {row["name"]: (row["count"], row["object"]) for row in rows} == {
        "send": (1, ours), "poll": (1, 0), "read": (1, theirs), "recv": (1, theirs),
        "recvfrom": (1, theirs), "fgets": (1, theirs)}
    assert all(row["whole"] and row["caller"] == "each_call" for row in rows)


def test_fortified_calls_still_check(tmp_path):
    program = build("io.c", flags=["-D_FORTIFY_SOURCE=2"])
    recording = record_waits(tmp_path, program, "overflow", status=-signal.SIGABRT)
    assert "buffer overflow detected" in recording.stderr


def test_only_the_kinds_that_were_asked_for(tmp_path):
    assert waits(record_waits(tmp_path, build("io.c"), "many", 10, kinds="locks").trail) == []
    recording = record_waits(tmp_path, build("locks.c"), "known_wait", kinds="io")
    assert {row["name"] for row in waits(recording.trail)} == {"usleep"}
    assert "waits" not in record(tmp_path, "printenv", "LD_PRELOAD").stdout.rpartition("/")[2]


@pytest.mark.parametrize("rseq", [1, 0])
def test_short_waits_are_all_counted(tmp_path, rseq):
    recording = record_waits(tmp_path, build("io.c"), "many", 100000,
                             options=("--sampler", "timer"),
                             env={"GLIBC_TUNABLES": f"glibc.pthread.rseq={rseq}"})
    trail = recording.trail
    assert counted(waits(trail)) == {("put", "write"): 100000}
    assert trail.stat().st_size < 200000 and "100,000 waits" in recording.stderr


def test_stacks_that_differ_only_further_out_are_told_apart(tmp_path):
    trail = record_waits(tmp_path, build("io.c"), "alike").trail
    for number, caller in enumerate(["often", "seldom"] * 2, 1):
        [wait] = waits(trail, "--range", f"turn#{number}")
        assert stack_of(wait)[:3] == ["write", "put", caller] and wait["count"] == 1


def test_too_many_stacks_keep_their_callers_and_long_waits_all(tmp_path):
    rows = waits(record_waits(tmp_path, build("io.c"), "branches").trail)
    assert counted(rows) == {("put", "write"): 1 << 15, ("nap", "usleep"): 1}
    [nap] = [row for row in rows if row["caller"] == "nap"]
    assert nap["whole"] and stack_of(nap)[:3] == ["usleep", "nap", "main"]


def test_kept_and_dropped_add_up(tmp_path):
    trail = record_waits(tmp_path, build("io.c"), "many", 300000,
                         options=("--on-full", "drop", "--sampler", "off"),
                         preexec_fn=limit("FSIZE", 2 << 20)).trail
    assert sum(counted(waits(trail)).values()) + harness.lost_events(report(trail)) == 300000


def test_a_signal_handler_waits_inside_a_wait_and_jumps_out(tmp_path):
    rows = waits(record_waits(tmp_path, build("io.c"), "interrupted").trail)
    assert counted(rows) == {("interrupted", "read"): 1, ("on_alarm", "write"): 1}
    assert not any(row["unfinished"] for row in rows) and rows[0]["total_ns"] > 250e6


def test_in_a_coroutine(tmp_path):
    [wait] = waits(record_waits(tmp_path, build("io.c"), "coroutine").trail)
    assert stack_of(wait)[:3] == ["write", "put", "often"]


def test_a_forked_child_sends_its_own_stacks(tmp_path):
    rows = waits(record_waits(tmp_path, build("io.c"), "forks").trail)
    assert sorted((row["name"], row["count"], row["whole"]) for row in rows) == [
        ("waitpid", 1, True), ("write", 2, True), ("write", 10, True)]


def test_nothing_is_kept_of_a_pause(tmp_path):
    trail = record_waits(tmp_path, build("io.c"), "pauses").trail
    assert counted(waits(trail)) == {("put", "write"): 10}


def test_a_wait_that_spans_the_delay_and_the_duration(tmp_path):
    recording = record_waits(tmp_path, "sleep", 2.5,
                             options=("--delay", "1s", "--duration", "0.5s"))
    [wait] = waits(recording.trail)
    assert (wait["name"], wait["count"], wait["unfinished"]) == ("nanosleep", 1, 1)
    profile = report(recording.trail)
    assert wait["total_ns"] == pytest.approx(profile["to_ns"] - profile["from_ns"], rel=0.5)


@pytest.mark.parametrize("kinds", ["", "lock", "io,disk"])
def test_unknown_kinds_are_refused(tmp_path, kinds):
    result = harness.ticktrail("record", "--waits", kinds, "--", "true", cwd=tmp_path, status=2)
    assert f"--waits takes locks, io or all, not '{kinds.split(',')[-1]}'" in result.stderr
