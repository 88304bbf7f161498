"""Where samples come from, whose they are, and how long each thread ran."""

import errno
import re
import signal
from pathlib import Path

import pytest

import harness
from harness import TICKTRAIL, counts, report
from recording import IS_SANITIZED, state_of, wait_until
from sampled import USERS, Driven, about, busy, prefix_for, record_as, sampled_ms

PERF_USERS = ["as_is", "ordinary"]


def in_namespace(*kinds):
    unshare = ["unshare", "--user", "--map-root-user", *kinds]
    if harness.run(*unshare, "true", status=None).returncode:
        pytest.skip("this machine does not let us create namespaces")
    return unshare


def threads_of(profile):
    """(the process's name, the thread's name) of each, sorted."""
    return sorted((profile["processes"][thread["process"]]["name"], thread["name"])
                  for thread in profile["threads"])


@pytest.mark.parametrize("user", USERS)
def test_known_split(tmp_path, user):
    recording = record_as(user, tmp_path, busy(), "first=700", "second=200", "third=100")
    profile = report(recording.trail)
    total_ms = profile["sampling"]["total_ns"] / 1e6
    assert total_ms == about(1000) and profile["lost"] == 0
    for name, share in ("first", 70), ("second", 20), ("third", 10):
        assert 100 * sampled_ms(profile, name) / total_ms == pytest.approx(share, abs=3)
    assert sampled_ms(profile, "main", "total_ns") > 0.97 * total_ms
    assert f": {profile['sampling']['samples']:,} samples in " in recording.stderr
    assert recording.stderr.count("\n") == 1 + (user == "denied")


@pytest.mark.parametrize("cause, words", [
    (errno.EPERM, "seccomp"), (errno.EACCES, "seccomp|paranoid"), (errno.ENOSYS, "has no perf")])
def test_refusal_is_one_line(tmp_path, cause, words):
    record = [*prefix_for("denied", cause), TICKTRAIL, "record"]
    result = harness.run(*record, "--sampler", "perf", "echo", cwd=tmp_path, status=125)
    assert re.fullmatch(f"ticktrail: perf events are refused: .*({words}).*\n", result.stderr)
    assert result.stdout == "" and not list(tmp_path.iterdir())
    notice, _ = harness.run(*record, "echo", cwd=tmp_path).stderr.splitlines()
    assert re.search(f"sampling with CPU-time timers.*({words})", notice)
    assert harness.run(*record, "--sampler", "timer", "echo", cwd=tmp_path).stderr.count("\n") == 1


def test_the_refusal_is_not_blamed_for_a_lack_of_calls(tmp_path):
    trail = record_as("denied", tmp_path, busy()).trail
    assert "without tracing hooks" in " ".join(harness.ticktrail("report", trail).stdout.split())


def test_sampler_off(tmp_path):
    profile = report(harness.record(tmp_path, busy(), "first=30", options=["--sampler=OFF"]).trail)
    assert profile["samples"] == profile["threads"] == []


@pytest.mark.parametrize("rate, samples", [("100", 30), ("4kHz", 1200)])
def test_sample_rate(tmp_path, rate, samples):
    profile = report(record_as("as_is", tmp_path, busy(), "first=300",
                               options=["--sample-rate", rate]).trail)
    assert profile["sampling"]["samples"] == pytest.approx(samples, rel=0.2)
    assert sampled_ms(profile, "first") == about(300)


@pytest.mark.parametrize("user", PERF_USERS)
def test_kernel_has_its_own_row(tmp_path, user):
    profile = report(record_as(user, tmp_path, busy(), "first=200", "nap=100", "kernel=300").trail)
    assert sampled_ms(profile, "first") == about(200)
    assert sampled_ms(profile, "[kernel]") == about(300) == profile["sampling"]["kernel"]


@pytest.mark.parametrize("options", [[], ["--no-tsc"]], ids=str)
def test_samples_share_the_clock_of_calls(tmp_path, options):
    trail = record_as("as_is", tmp_path, busy("flags"), "paused=1", "first=50", "paused=0",
                      "second=100", "paused=1", "third=50", options=options).trail
    profile = report(trail)
    assert sampled_ms(profile, "first", "total_ns") == sampled_ms(profile, "third", "total_ns") == 0
    assert sampled_ms(profile, "second") == about(100)


def test_time_namespace(tmp_path):
    prefix = in_namespace("--time", "--boottime", "1000", "--fork")
    trail = record_as("as_is", tmp_path, busy(), "first=100", prefix=prefix).trail
    profile = report(trail)
    assert sampled_ms(profile, "first") == about(100) == profile["threads"][0]["running_ns"] / 1e6


@pytest.mark.parametrize("user", USERS)
def test_running_queued_and_blocked(tmp_path, user):
    recording = record_as(user, tmp_path, busy(), "compete=200", "nap=300", "cpu=0")
    main, rival = sorted(report(recording.trail)["threads"], key=lambda each: each["name"])
    assert (main["name"], rival["name"]) == ("busy", "worker")
    assert main["running_ns"] / 1e6 == about(int(recording.stdout) / 1e6)
    # Without perf events, a thread's last moments are missing.
    assert rival["running_ns"] / 1e6 == about(200) or user == "denied" and rival["running_ns"] > 1e8
    assert main["queued_ns"] + rival["queued_ns"] > 150e6
    assert main["blocked_ns"] > 250e6 and rival["blocked_ns"] < rival["running_ns"] / 2


@pytest.mark.parametrize("user", USERS)
def test_pause_leaves_out_samples_and_times(tmp_path, user):
    profile = report(record_as(user, tmp_path, busy(), "first=100", "paused=1", "second=200",
                               "fork=50", "paused=0", "third=100", "nap=100").trail)
    assert sampled_ms(profile, "second") == 0
    assert sampled_ms(profile, "first") == about(100) == sampled_ms(profile, "third")
    assert sum(thread["running_ns"] for thread in profile["threads"]) / 1e6 == about(200)


def test_delay(tmp_path):
    trail = tmp_path / "run.trail"
    with Driven(*prefix_for("as_is"), TICKTRAIL, "record", "-o", trail, "--delay", "2s", busy(),
                "first=5") as program:
        program.do("nap=2000")
        wait_until(lambda: report(trail)["threads"])
        program.do("second=50", "nap=300")
        program.finish()
    profile = report(trail)
    assert [sampled_ms(profile, name) for name in ("first", "second")] == [0, about(50)]
    thread, = profile["threads"]
    assert (thread["running_ns"] + thread["queued_ns"] + thread["blocked_ns"]
            == pytest.approx(profile["files"][0]["duration_ns"], rel=0.1))


def test_many_switches_stay_small(tmp_path):
    recording = record_as("ordinary", tmp_path, busy(), "rally=100000", "cpu=1")
    profile = report(recording.trail)
    cpu_ms = int(recording.stdout) / 1e6
    assert sum(thread["running_ns"] for thread in profile["threads"]) / 1e6 == pytest.approx(
        cpu_ms, rel=0.4)
    assert recording.trail.stat().st_size < 10000 + 50 * profile["files"][0]["duration_ns"] / 1e6
    assert profile["lost"] == 0


@pytest.mark.parametrize("user", USERS)
def test_thread_with_calls_and_samples_is_one_thread(tmp_path, user):
    profile = report(record_as(user, tmp_path, busy("flags"), "first=50", "worker=50", "fork=50",
                               "exec", busy("flags", name="next"), "second=50").trail)
    assert threads_of(profile) == [
        ("busy", "busy"), ("busy", "busy"), ("busy", "worker"), ("next", "next")]
    assert len(profile["processes"]) == 3
    assert counts(profile) == {"main": 2, "first": 1, "worker": 1, "second": 2, "third": 1}
    assert all(thread["samples"] and thread["overhead_ns"] for thread in profile["threads"])


@pytest.mark.parametrize("kind", ["static", "cleared"])
def test_programs_that_the_runtime_cannot_enter(tmp_path, kind):
    flags = ["-static"] if kind == "static" else []
    command = [busy(flags=flags), "first=50", "worker=50", "fork=50", "exec",
               busy(flags=flags, name="next"), "first=50"]
    profile = report(record_as("ordinary", tmp_path, *([] if flags else ["env", "-i"]),
                               *command).trail)
    assert [each for each in threads_of(profile) if each != ("env", "env")] == [
        ("busy", "busy"), ("busy", "busy"), ("busy", "worker"), ("next", "next")]
    assert [each["name"] for each in profile["processes"] if each["untraced"]].count("busy") == 2
    assert sorted((Path(row["module"]).name, row["name"]) for row in profile["samples"]
                  if row["self_ns"] > 35e6) == [
        ("busy", "first"), ("busy", "second"), ("busy", "third"), ("next", "first")]


@pytest.mark.parametrize("hooks", ["none", "flags"])
def test_reused_tid_is_a_new_thread(tmp_path, hooks):
    prefix = in_namespace("--pid", "--fork", "--mount-proc")
    steps = ["next-tid=500", "worker=20", "nap=50", "next-tid=500", "worker=60", "nap=50",
             "next-tid=500", "fork=100"]
    profile = report(record_as("as_is", tmp_path, busy(hooks), *steps, prefix=prefix).trail)
    assert sorted((each["samples"], each["name"]) for each in profile["threads"]
                  if each["tid"] == 500) == [
        (about(20), "worker"), (about(60), "worker"), (about(100), "busy")]


def test_threads_in_another_pid_namespace_are_not_doubled(tmp_path):
    profile = report(record_as("as_is", tmp_path, *in_namespace("--pid", "--fork"), busy("flags"),
                               "worker=50", "worker=0", "nap=500", "fork=50").trail)
    assert [each for each in threads_of(profile) if each[0] == "busy"] == [
        ("busy", "busy"), ("busy", "busy"), ("busy", "worker"), ("busy", "worker")]


def test_short_threads_are_forgotten(tmp_path):
    def resident_kb():
        status = Path(f"/proc/{program.process.pid}/status").read_text()
        return int(re.search(r"RssAnon:\s*(\d+)", status)[1])

    trail = tmp_path / "run.trail"
    with Driven(*prefix_for("as_is"), TICKTRAIL, "record", "-o", trail, "--keep-last", "300ms",
                "--sample-rate", "1", busy()) as program:
        sizes = []
        for _ in range(4):
            program.do("threads=5000", "nap=900")
            sizes.append(resident_kb())
        program.do("nap=1000", "worker=0")
        program.finish()
    # Keeping the last 10,000 would take 3,000 KB.
    assert IS_SANITIZED or sizes[3] - sizes[1] < 1500
    assert threads_of(report(trail)) == [("busy", "busy"), ("busy", "worker")]


def test_losses_are_counted_and_not_taken_for_the_kernel(tmp_path):
    trail = tmp_path / "run.trail"
    with Driven(*prefix_for("ordinary"), TICKTRAIL, "record", "-o", trail, busy()) as program:
        program.do("first=50")
        program.process.send_signal(signal.SIGSTOP)
        wait_until(lambda: state_of(program.process.pid) == "T")
        program.do("compete=0", "second=400", "worker=10")
        program.process.send_signal(signal.SIGCONT)
        program.do("nap=100", "third=100")
        stderr = program.finish()
    profile = report(trail)
    assert profile["lost"] == profile["lost_by_cause"]["samples"] > 200
    assert f"; {profile['lost']:,} lost" in stderr
    assert profile["lost"] + profile["sampling"]["samples"] > 500
    assert sampled_ms(profile, "third") == about(100) and sampled_ms(profile, "[kernel]") < 50


def test_rings_shrink_to_what_may_be_locked(tmp_path):
    # The user's own allowance may have gone to another recorder, so this is all that is certain.
    script = 'ulimit -l "$(($(nproc --all) * 300))"; exec "$@"'
    profile = report(record_as("ordinary", tmp_path, busy(), "first=100",
                               prefix=["sh", "-c", script, "sh"], options=["--sampler=perf"]).trail)
    assert sampled_ms(profile, "first") + profile["lost"] > 80


def test_cpus_that_do_not_exist_are_skipped(tmp_path):
    (tmp_path / "online").write_text("0,4000-4255\n")
    mount = 'mount --bind online /sys/devices/system/cpu/online && exec "$@"'
    prefix = [*in_namespace("--mount"), "sh", "-c", mount, "sh"]
    profile = report(record_as("as_is", tmp_path, busy(), "first=100", prefix=prefix,
                               options=["--sampler", "perf"]).trail)
    assert sampled_ms(profile, "first") + profile["lost"] > 80


def test_command_keeps_its_limit_of_descriptors(tmp_path):
    result = harness.run("sh", "-c", 'ulimit -Sn 100; "$0" record sh -c "ulimit -n"', TICKTRAIL,
                         cwd=tmp_path)
    assert result.stdout == "100\n"
