"""The trail survives what happens to the program, the recorder and the disk."""

import os
import re
import signal
import stat

import pytest

import harness
from harness import compile_program, counts, record, report, ticktrail
from recording import Steps, limit, stacks, state_of, steps_program, wait_until


def test_trail_is_readable_while_it_is_written(tmp_path):
    with Steps(tmp_path) as steps:
        steps.do("leaf 1000", "sleeper", "start")
        wait_until(lambda: len(stacks(steps.trail)) == 4)
        assert stacks(steps.trail) == [
            ("pushed_ranges", ["waiting"]), ("started_ranges", ["request"]), ("thread", ["main"]),
            ("thread", ["sleeper", "stuck"])]
        assert steps.counts() == {"main": 1, "leaf": 1000, "sleeper": 1, "stuck": 1}
        assert not report(steps.trail)["complete"]
        steps.finish()
        assert counts(report(steps.trail), "ranges") == {"waiting": 1, "request": 1}


def test_program_finishes_after_the_recorder_is_killed(tmp_path):
    with Steps(tmp_path) as steps:
        steps.do("leaf 1000")
        wait_until(lambda: steps.counts() == {"main": 1, "leaf": 1000})
        # The program is waiting at a full ring when it happens.
        steps.recorder.send_signal(signal.SIGSTOP)
        wait_until(lambda: state_of(steps.recorder.pid) == "T")
        steps.send("other 10000000")
        wait_until(lambda: state_of(steps.pid) == "S")
        steps.recorder.kill()
        steps.answer()
        steps.do("sleeper", "frame 1", "other 1000000")
        assert steps.finish(-signal.SIGKILL) == ""
        assert steps.counts() == {"main": 1, "leaf": 1000}
        assert report(steps.trail)["files"][0]["ending"] == "cut"


def test_both_are_killed_in_full_flow(tmp_path):
    with Steps(tmp_path) as steps:
        steps.do("leaf 1000")
        steps.send("other 10000000000")
        wait_until(lambda: steps.trail.stat().st_size > 500000)
        os.killpg(steps.recorder.pid, signal.SIGKILL)
        steps.recorder.wait()
        result = ticktrail("report", steps.trail)
        assert "cut" in result.stderr
        kept = steps.counts()
        assert kept["leaf"] == 1000 and kept["other"] > 100000


def outrun_recorder(steps, calls, waits):
    steps.recorder.send_signal(signal.SIGSTOP)
    wait_until(lambda: state_of(steps.recorder.pid) == "T")
    steps.send(f"leaf {calls}")
    if waits:
        wait_until(lambda: "futex" in open(f"/proc/{steps.pid}/wchan").read())
    else:
        steps.answer()
    steps.recorder.send_signal(signal.SIGCONT)
    if waits:
        steps.answer()


def test_full_ring_waits_and_the_wait_shows(tmp_path):
    with Steps(tmp_path) as steps:
        outrun_recorder(steps, 1000000, waits=True)
        steps.finish()
        profile = report(steps.trail)
        assert counts(profile) == {"main": 1, "leaf": 1000000} and harness.lost_events(profile) == 0
        assert profile["overhead"]["stall_ns"] > 0


@pytest.mark.parametrize("more", [0, 3000000])
def test_kept_plus_lost_is_emitted(tmp_path, more):
    with Steps(tmp_path, "--on-full", "drop") as steps:
        outrun_recorder(steps, 1000000, waits=False)
        steps.do(f"leaf {more}", f"noise {more // 100}")
        stderr = steps.finish()
        profile = report(steps.trail)
        kept = sum(counts(profile).values()) + sum(counts(profile, "marks").values())
        dropped = profile["lost_by_cause"]["ring_full"]
        assert harness.lost_events(profile) == dropped > 800000
        assert kept + dropped == 1 + 1000000 + more + more // 100
        assert f"; {profile['lost']:,} lost" in stderr
        assert set(harness.arcs(profile)) == {("main", "leaf")}


def record_noise(folder, **options):
    recording = record(folder, steps_program(), input="leaf 10\nnoise 400000\nleaf 10\n", **options)
    assert recording.stdout == "done\n" * 3
    return recording


def assert_cut_short(recording, cause):
    message, closing = recording.stderr.splitlines()
    assert cause in message and "cut short" in closing
    profile = report(recording.trail)
    assert not profile["complete"] and counts(profile) == {"main": 1, "leaf": 10}
    assert 0 < counts(profile, "marks")["noise"] < 400000


@pytest.mark.parametrize("size", [8, 100, 1000])
def test_max_size(tmp_path, size):
    recording = record_noise(tmp_path, options=["--max-size", f"{size}K"])
    assert_cut_short(recording, "has reached --max-size")
    assert size * 1024 * 0.75 < recording.trail.stat().st_size <= size * 1024
    assert report(recording.trail)["files"][0]["ending"] == "max_size"


def test_max_size_keeps_quiet_threads(tmp_path):
    recording = record(tmp_path, steps_program(), input="sleeper\nframe 50\nnoise 400000\n",
                       options=["--max-size", "3M"])
    assert "has reached --max-size" in recording.stderr
    assert counts(report(recording.trail)) == {"main": 1, "sleeper": 1, "stuck": 1}


def test_file_size_limit(tmp_path):
    assert_cut_short(record_noise(tmp_path, preexec_fn=limit("FSIZE", 1 << 20)), "File too large")


def test_disk_fills(tmp_path):
    (tmp_path / "disk").mkdir()
    namespace = ["unshare", "--user", "--map-root-user", "--mount", "sh", "-c"]
    mount = "mount -t tmpfs -o size=1m none disk"
    if harness.run(*namespace, mount, status=None, cwd=tmp_path).returncode:
        pytest.skip("this machine does not let us mount a small file system")
    script = f'{mount} && "$0" record -o disk/run.trail -- "$1" && cp disk/run.trail .'
    result = harness.run(*namespace, script, harness.TICKTRAIL, steps_program(), cwd=tmp_path,
                         input="leaf 10\nnoise 400000\nleaf 10\n")
    assert result.stdout == "done\n" * 3
    stderr = harness.without_timer_notice(result.stderr)
    assert_cut_short(harness.Recording(tmp_path / "run.trail", 0, "", stderr),
                     "No space left on device")


@pytest.mark.parametrize("seed", range(16))
def test_scribbling_on_the_rings_cannot_hurt_the_recorder(tmp_path, seed):
    with Steps(tmp_path) as steps:
        steps.do("leaf 1000")
        wait_until(lambda: steps.counts() == {"main": 1, "leaf": 1000})
        steps.do("other 50000", f"scribble {seed}", "other 500000")
        assert re.search(r"; [\d,]+ lost", steps.finish()) or steps.counts()["other"] == 550000
        assert steps.counts()["leaf"] >= 1000 and report(steps.trail)["complete"]


def test_trail_is_private_and_has_no_environment(tmp_path):
    (tmp_path / "run.trail").write_text("old")
    (tmp_path / "run.trail").chmod(0o644)
    recording = record(tmp_path, "sh", "-c", compile_program("static_link.c"), umask=0,
                       env={"PASSWORD": "swordfish"})
    assert stat.S_IMODE(recording.trail.stat().st_mode) == 0o600
    contents = b"".join(harness.run("zstd", "-dc", input=payload, encoding=None, errors=None).stdout
                        for _, payload in chunks(recording.trail.read_bytes()))
    assert b"static_link" in contents
    assert b"swordfish" not in contents and b"PASSWORD" not in contents


def chunks(trail):
    """Each chunk's offset and payload, by docs/trail-format.md."""
    offset = 16
    while offset < len(trail):
        size = int.from_bytes(trail[offset + 16:offset + 20], "little")
        yield offset, trail[offset + 64:offset + 64 + size]
        offset += 64 + size


@pytest.mark.parametrize("where", [4, 64 + 3], ids=["header", "payload"])
def test_a_damaged_chunk_costs_only_itself(tmp_path, where):
    # The calls fit in the ring, so no chunk counts a wait. The size limit makes the chunks small.
    whole = record(tmp_path, compile_program("calls.c"), 1, 20000,
                   options=["--max-size", "512K"]).trail.read_bytes()
    damaged = tmp_path / "damaged.trail"
    for offset, _ in chunks(whole):
        damaged.write_bytes(whole[:offset + where] + bytes([whole[offset + where] ^ 1])
                            + whole[offset + where + 1:])
        assert re.search("damaged|cut", ticktrail("report", damaged).stderr)
        profile = report(damaged)
        is_of_thread = whole[offset + 4] == 1
        calls_in_chunk = is_of_thread * int.from_bytes(whole[offset + 20:offset + 24], "little")
        # The next chunk restores the calls that began in this one and were still open.
        missing = 100002 - sum(counts(profile).values())
        assert max(calls_in_chunk - 4, 0) <= missing <= calls_in_chunk
        assert set(counts(profile)) <= {"main", "worker", "top", "mid", "leaf"}
        assert set(harness.arcs(profile)) == {
            ("worker", "top"), ("top", "mid"), ("top", "leaf"), ("mid", "leaf")}
        assert not profile["complete"]
