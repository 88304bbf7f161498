"""The CPU-time timer samples every thread, and the program cannot tell."""

import collections
import contextlib
import os
import signal
import subprocess

import pytest

import harness
from harness import compile_program, counts, record, report, run
from recording import limit, state_of, wait_until

TIMER = ("--sampler", "timer")
MS = 1000000


def build(source, hooks="none", flags=(), **options):
    return compile_program(f"timer/{source}", hooks=hooks, flags=("-Wl,-z,now", *flags), **options)


def sampled_ms(profile):
    """The CPU time of each function, with its callees."""
    times = collections.Counter()
    for row in profile["samples"]:
        times[row["name"]] += row["total_ns"] / MS
    return times


def sampled_paths(trail):
    """Self time by path."""
    names, times = [], collections.Counter()
    for node in report("--tree", trail)["sample_tree"]:
        names.append((() if node["parent"] is None else names[node["parent"]]) + (node["name"],))
        times[names[-1]] += node["self_ns"] / MS
    return times


def is_mostly_whole(profile):
    return profile["sampling"]["whole"] >= 0.95 * profile["sampling"]["samples"] > 0


@pytest.mark.parametrize("scene", ["every_handler", "all_blocked", "own_profiler",
                                   "setuid_and_cancel", "thread_of_the_library", "system_calls"])
def test_programs_with_their_own_signals(tmp_path, scene):
    recording = record(tmp_path, build("signals.c"), scene, options=TIMER)
    profile = report(recording.trail)
    assert recording.stderr.count("\n") == 1 and profile["lost"] == 0
    assert profile["sampling"]["total_ns"] > 75 * MS and is_mostly_whole(profile)


def test_a_tick_looks_past_a_handler_that_has_not_begun(tmp_path):
    trail = record(tmp_path, build("signals.c"), "own_thread_timer", options=TIMER).trail
    times = sampled_ms(report(trail))
    assert times["burn"] > 75 and times["count"] < 20


@pytest.mark.parametrize("scene, notice", [("raw_reset", "takes the timer's signal"),
                                           ("sandbox", "enters a seccomp sandbox")])
def test_sampling_stops_where_it_would_kill(tmp_path, scene, notice):
    recording = record(tmp_path, build("signals.c"), scene, options=TIMER)
    assert notice in recording.stderr
    assert sampled_ms(report(recording.trail))["burn"] > 75


def test_its_signal_from_elsewhere_does_what_it_did(tmp_path):
    program = build("signals.c")
    status = run(program, "foreign_signal", status=None).returncode
    recording = record(tmp_path, program, "foreign_signal", options=TIMER, status=None)
    assert report(recording.trail)["sampling"]["samples"]
    # The recorder cannot raise a signal that its own C library keeps from it.
    assert recording.returncode in (status, 128 - status)


@pytest.mark.parametrize("scene, caller", [
    ("tiny_coroutine", "in_coroutine"), ("full_thread", "at_the_bottom"),
    ("full_signal_stack", "full_signal_stack"), ("tiny_signal_stack", "in_coroutine")])
def test_stacks_with_no_room_for_a_signal(tmp_path, scene, caller):
    trail = record(tmp_path, build("stacks.c"), scene, options=TIMER).trail
    assert sum(ms for path, ms in sampled_paths(trail).items()
               if "burn" in path and path[path.index("burn") - 1] == caller) > 75


def test_a_deep_stack_is_whole(tmp_path):
    trail = record(tmp_path, build("stacks.c"), "deep", options=TIMER).trail
    path, _ = sampled_paths(trail).most_common(1)[0]
    assert path[0] == "_start" and path[-1004:] == ("main", *["descend"] * 1001, "burn", "spin")


@pytest.mark.parametrize("linking", [{}, dict(hooks="flags", flags=["-static"])], ids=str)
def test_every_thread_and_process_is_weighed_by_its_cpu_time(tmp_path, linking):
    profile = report(record(tmp_path, build("lives.c", **linking), "family", options=TIMER).trail)
    times = sampled_ms(profile)
    for name in "burn", "in_pthread", "in_c11_thread", "in_fork", "after_exec":
        assert times[name] == pytest.approx(100, abs=25), name
    assert is_mostly_whole(profile) and "start_sampled" not in times


def test_a_static_program_sees_no_signal_stack(tmp_path):
    program = build("stacks.c", flags=["-static", *harness.hook_flags("gcc")[-3:]])
    recording = record(tmp_path, program, "tiny_signal_stack", options=TIMER)
    assert sampled_ms(report(recording.trail))["burn"] > 75


@pytest.mark.parametrize("sanitizer", [None, "address", "thread"])
def test_std_thread_and_sanitizers(tmp_path, compiler, sanitizer):
    program = build("std_thread.cpp", compiler=compiler,
                    flags=[f"-fsanitize={sanitizer}"] if sanitizer else [])
    recording = record(tmp_path, "setarch", "-R", program, options=TIMER)
    assert recording.stderr.count("\n") == 1
    assert sampled_ms(report(recording.trail))["burn"] == pytest.approx(100, abs=25)


def test_threads_shorter_than_a_tick_are_sampled_fairly(tmp_path):
    recording = record(tmp_path, build("lives.c"), "short_threads", 20000, options=TIMER,
                       timeout=300)
    profile = report(recording.trail)
    # On a loaded machine, ticks and thread starts are not independent.
    assert 0.4 < sampled_ms(profile)["run_short"] * MS / int(recording.stdout) < 2.5
    assert sum(thread["samples"] for thread in profile["threads"] if thread["name"] == "short") \
        > profile["sampling"]["samples"] / 4
    assert profile["lost"] == 0


def test_short_threads_are_listed_once(tmp_path):
    trail = record(tmp_path, compile_program("many_threads.c"), options=TIMER).trail
    assert len(report(trail)["threads"]) == 2001


def test_the_program_keeps_most_of_its_pending_signals(tmp_path):
    recording = record(tmp_path, build("lives.c"), "few_pending", options=TIMER)
    assert recording.stderr.count("ulimit -i") == 1
    assert sampled_ms(report(recording.trail))["burn"] > 75


def test_no_timers_at_all(tmp_path):
    recording = record(tmp_path, build("lives.c"), "family", options=TIMER,
                       preexec_fn=limit("SIGPENDING", 0))
    assert recording.stderr.count("ulimit -i") == 1
    assert report(recording.trail)["sampling"]["samples"] == 0


def test_time_in_the_kernel_is_under_the_call_that_went_there(tmp_path):
    times = sampled_paths(record(tmp_path, build("lives.c"), "kernel", options=TIMER).trail)

    def kernel_ms_under(name):
        return sum(ms for path, ms in times.items() if name in path and path[-1] == "[kernel]")
    assert kernel_ms_under("read_zeros") == pytest.approx(300, abs=45)
    assert kernel_ms_under("burn") < 60


@pytest.mark.parametrize("rseq", [1, 0])
def test_ticks_inside_hooks_leave_counts_exact(tmp_path, compiler, rseq):
    recording = record(tmp_path, build("lives.c", hooks="flags", compiler=compiler), "calls",
                       options=TIMER, env={"GLIBC_TUNABLES": f"glibc.pthread.rseq={rseq}"})
    profile = report(recording.trail)
    assert counts(profile)["leaf"] == int(recording.stdout) and profile["lost"] == 0
    assert sampled_ms(profile)["main"] > 100 and is_mostly_whole(profile)


@contextlib.contextmanager
def burning_on_request(folder, **options):
    """Gives the recorder, and a function that burns and returns the pid and its timers' lines."""
    with subprocess.Popen([harness.TICKTRAIL, "record", "-o", folder / "run.trail", *TIMER, "--",
                           build("lives.c"), "on_request"], stdin=subprocess.PIPE,
                          stdout=subprocess.PIPE, text=True, process_group=0,
                          **options) as recorder:
        def burn(ms):
            print(ms, file=recorder.stdin, flush=True)
            return [int(word) for word in recorder.stdout.readline().split()]
        try:
            yield recorder, burn
        except BaseException:
            os.killpg(recorder.pid, signal.SIGKILL)
            raise


def test_a_full_ring_loses_samples_and_never_holds_the_program(tmp_path):
    with burning_on_request(tmp_path, preexec_fn=limit("FSIZE", 2 << 20)) as (recorder, burn):
        burn(20)
        recorder.send_signal(signal.SIGSTOP)
        wait_until(lambda: state_of(recorder.pid) == "T")
        burn(600)
        recorder.send_signal(signal.SIGCONT)
    profile = report(tmp_path / "run.trail")
    assert recorder.returncode == 0 and profile["lost"] > 0
    assert 0 < profile["sampling"]["total_ns"] < 500 * MS


def test_the_timer_goes_when_the_recorder_dies(tmp_path):
    with burning_on_request(tmp_path) as (recorder, burn):
        pid, _ = burn(20)
        recorder.kill()
        recorder.wait()
        assert burn(100) == [pid, 0]
