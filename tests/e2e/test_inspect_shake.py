"""The search, the reduction and the pattern file of `inspect --shake`, on a pretend race."""

import csv
import os
import signal
import struct
import subprocess
import sys
import time

import pytest

import harness
from inspection_player import Script, player

SHAKE = 64
PATTERN = "seed 3\ndelay 500us\npoint race 0x1a0\n"


def command(*causes):
    return [sys.executable, "-SI", harness.PROGRAMS / "inspect" / "pretend_race.py", player(),
            *causes]


def shake(folder, *causes, options=("--shake",), status=7):
    return harness.ticktrail("inspect", "-o", "run.trail", *options, "--", *command(*causes),
                             cwd=folder, status=status)


def view(folder):
    return harness.report(folder / "run.trail")["inspect"]["shake"]


def saved(folder):
    lines = (line.split("#")[0].strip() for line in (folder / "run.shake").open())
    return [line for line in lines if line]


def test_a_failure_is_found_reduced_saved_and_replayed(tmp_path):
    run = shake(tmp_path, "0x1a0")
    assert run.stdout.split()[:4] == ["passed"] * 3 + ["failed"]
    assert len(run.stdout.split()) == 4 + 7 + 3
    assert "reduced to 1 of 40 delay points after 7 runs" in run.stderr
    assert "failed in 3 of 3 more runs" in run.stderr
    assert "The command failed with seed 3 and delays of up to 500 us at 1 point." in run.stderr
    assert ".ticktrail-" not in run.stderr
    assert saved(tmp_path) == PATTERN.splitlines()
    assert sorted(path.name for path in tmp_path.iterdir()) == ["run.shake", "run.trail"]
    found = view(tmp_path)
    assert (found["seed"], found["longest_delay_ns"], found["failed"]) == (3, 500_000, True)
    assert [(point["offset"], point["delay"]) for point in found["points"]] == [
        (0x1a0, "before_read")]

    assert shake(tmp_path, "0x1a0", options=["--shake-replay", "run.shake"]).stdout == "failed\n"
    assert view(tmp_path) == found
    table = harness.ticktrail("report", "--format", "csv", tmp_path / "run.trail").stdout
    [row] = csv.DictReader(table.splitlines())
    assert (row["function"], int(row["offset"], 0), row["delay"]) == ("race", 0x1a0, "before_read")


def test_two_points_are_found_in_a_program_that_dies_before_it_reports(tmp_path):
    shake(tmp_path, "0x30", "0x250", "crash", options=["--shake", "--shake-seed", "3"],
          status=-signal.SIGKILL)
    assert sorted(saved(tmp_path)[2:]) == ["point race 0x250", "point race 0x30"]
    assert [point["offset"] for point in view(tmp_path)["points"]] == [0x30, 0x250]


def test_a_command_that_passes_leaves_no_pattern(tmp_path):
    run = shake(tmp_path, "0x10", options=["--shake", "--shake-runs", "2"], status=0)
    assert run.stdout == "passed\n" * 3
    assert "passed with 2 seeds at 40 delay points. For more, use --shake-seed 3" in run.stderr
    assert [path.name for path in tmp_path.iterdir()] == ["run.trail"]
    assert view(tmp_path)["failed"] is False
    limited = harness.report("--limit", "2", tmp_path / "run.trail")["inspect"]["shake"]
    assert [point["offset"] for point in limited["points"]] == [0, 16]


def test_a_command_that_always_fails_is_not_searched(tmp_path):
    run = shake(tmp_path, "always")
    assert run.stdout == "failed\n" and "fails with no delays" in run.stderr
    assert not (tmp_path / "run.shake").exists()


def test_a_failure_that_does_not_come_back_is_not_blamed_on_a_point(tmp_path):
    script = tmp_path / "once"
    script.write_text('#!/bin/sh\n"$0.player" < "$0.script"\n'
                      'case $TICKTRAIL_INSPECT in *seed=1*points=all*) exit 7; esac\n')
    script.chmod(0o755)
    played = Script()
    played.emit(SHAKE, played.launch("race"), struct.pack("<8I", 0, 0, 16, 0, 32, 0, 48, 0))
    (tmp_path / "once.script").write_bytes(played.text)
    (tmp_path / "once.player").symlink_to(player())
    run = harness.ticktrail("inspect", "--shake", "-o", "run.trail", script, cwd=tmp_path, status=7)
    assert "failed in 0 of 3 more runs, so the failure may not depend on its points" in run.stderr
    assert len(saved(tmp_path)) == 2 + 4


def test_a_signal_ends_the_search_and_is_no_failure(tmp_path):
    with subprocess.Popen([harness.TICKTRAIL, "inspect", "--shake", "-o", "run.trail", "--",
                           *command("sleep")], cwd=tmp_path, stdout=subprocess.PIPE) as process:
        assert process.stdout
        assert [process.stdout.readline() for _ in range(3)] == [b"passed\n"] * 3
        process.terminate()
        assert process.wait(20) == -signal.SIGTERM
    assert [path.name for path in tmp_path.iterdir()] == ["run.trail"]
    assert view(tmp_path)["seed"] == 1


def test_a_signal_in_the_first_run_shows_no_older_trail(tmp_path):
    shake(tmp_path, "always")
    with subprocess.Popen([harness.TICKTRAIL, "inspect", "--shake", "-o", "run.trail", "sh", "-c",
                           "echo; exec sleep 60"], cwd=tmp_path, text=True, stdout=subprocess.PIPE,
                          stderr=subprocess.PIPE) as process:
        assert process.stdout and process.stdout.readline()
        process.terminate()
        assert "Delay points" not in process.communicate(timeout=20)[1]
    assert (process.returncode, view(tmp_path)["failed"]) == (-signal.SIGTERM, True)


def test_a_signal_between_two_runs_keeps_the_search_too(tmp_path):
    os.mkfifo(tmp_path / "run.shake")  # holds the search when it first saves its pattern
    with subprocess.Popen([harness.TICKTRAIL, "inspect", "--shake", "--shake-seed", "3", "-o",
                           "run.trail", "--", *command("0x1a0")], cwd=tmp_path, text=True,
                          stdout=subprocess.DEVNULL, stderr=subprocess.PIPE) as process:
        deadline = time.monotonic() + 20
        while not ((tmp_path / "run.trail").exists() and view(tmp_path)["failed"]):
            assert time.monotonic() < deadline
        process.terminate()
        with open(os.open(tmp_path / "run.shake", os.O_RDWR)):
            stderr = process.communicate(timeout=20)[1]
    assert process.returncode == -signal.SIGTERM
    assert "stopped reducing at 40 of 40 delay points after 0 runs" in stderr


@pytest.mark.parametrize("words, status, message", [
    (["true"], 0, "nothing to shake"),
    (["no-such-program"], 127, "command not found"),
    (["-o", "/dev/null", "true"], 125, "must be a file"),
    (["-o", "no/folder.trail", "true"], 125, "no/folder.trail"),
    (["--shake-runs", "0", "true"], 2, "--shake-runs must be 1 or more"),
    (["--shake-seed", "-1", "true"], 2, "whole number"),
    (["--shake-seed", "4294967296", "true"], 2, "below 2^32"),
    (["--shake-replay", "missing", "true"], 2, "cannot open missing"),
    (["--shake-replay", ".", "true"], 2, "cannot read ."),
    (["--shake-replay", "good", "--shake-seed", "2", "true"], 2, "seed in its file"),
])
def test_what_cannot_be_searched_says_why(tmp_path, words, status, message):
    (tmp_path / "good").write_text(PATTERN)
    assert message in harness.ticktrail("inspect", "--shake", *words, cwd=tmp_path,
                                        status=status).stderr


@pytest.mark.parametrize("text", [
    PATTERN.replace("\n", "\r\n"),
    PATTERN.replace("\n", "\r"),
    "\ufeff" + PATTERN.strip(),
    "\n \t\r\n# note\n\tpoint   race\t416 # in decimal\n\ndelay 0.5ms\nseed 3\n\n",
])
def test_a_pattern_may_be_saved_by_any_editor(tmp_path, text):
    (tmp_path / "edited").write_bytes(text.encode())
    shake(tmp_path, "0x1a0", options=["--shake-replay", "edited"])
    found = view(tmp_path)
    assert (found["longest_delay_ns"], len(found["points"])) == (500_000, 1)


@pytest.mark.parametrize("content, message", [
    (b"", "bad has no 'seed' line"),
    (b"seed 1\npoint all", "bad has no 'delay' line"),
    (b"seed 1\ndelay 1us", "bad has no 'point' line"),
    (b"\r\nseed x", "bad:2: the seed must be a whole number, not 'x'"),
    (b"seed 99999999999999999999", "bad:1: the seed"),
    (b"delay 5", "bad:1: delay"),
    (b"delay 2s", "1s at most"),
    (b"point race 0x1a1", "not an instruction's offset"),
    (b"point race 0x10 0x20", "bad:1: expected"),
    (PATTERN.encode() + b"point all", "both"),
    (PATTERN.encode("utf-16"), "UTF-16"),
    (PATTERN.encode() + b"point race 0\n" * 10000, "over 10000 points"),
], ids=range(12))
def test_a_bad_pattern_is_refused_before_the_command_runs(tmp_path, content, message):
    (tmp_path / "bad").write_bytes(content)
    run = harness.ticktrail("inspect", "--shake-replay", "bad", "echo", "ran", cwd=tmp_path,
                            status=2)
    assert message in run.stderr and not run.stdout


def test_the_largest_pattern_fits_in_the_environment(tmp_path):
    points = "".join(f"point k{i % 1000} {0xf0000000 + 16 * i}\n" for i in range(10000))
    (tmp_path / "large").write_text("seed 1\ndelay 1us\n" + points)
    assert harness.ticktrail("inspect", "--shake-replay", "large", "echo", "ran",
                             cwd=tmp_path).stdout == "ran\n"


def test_damaged_records_are_counted(tmp_path):
    script = Script()
    launch = script.launch("race")
    for payload in [struct.pack("<II", 16, 0), struct.pack("<II", 32, 5), b"short"]:
        script.emit(SHAKE, launch, payload)
    (tmp_path / "good").write_text("seed 1\ndelay 1us\npoint all")
    found = harness.report(script.play(tmp_path, "--shake-replay", "good").trail)["inspect"]
    assert found["damaged_records"] == 2
    assert [point["offset"] for point in found["shake"]["points"]] == [16]


@pytest.mark.parametrize("point, is_reached", [("race 16", True), ("race 32", False),
                                               ("renamed 16", False)])
def test_a_replay_that_delays_nothing_says_so(tmp_path, point, is_reached):
    script = Script()
    script.emit(SHAKE, script.launch("race"), struct.pack("<II", 16, 0), times=int(is_reached))
    (tmp_path / "old").write_text(f"seed 1\ndelay 1us\npoint {point}")
    text = script.play(tmp_path, "--shake-replay", "old").stderr
    assert ("nothing was delayed" in text) != is_reached


def test_trails_add_up_only_if_they_have_the_same_delays(tmp_path):
    for name, seed, cause, status in ("a", 3, "0x10", 0), ("b", 3, "0x1a0", 7), ("c", 4, "0x10", 0):
        (tmp_path / "pattern").write_text(f"seed {seed}\ndelay 1us\npoint race {0x1d0 - 16 * seed}")
        shake(tmp_path, cause, options=["--shake-replay", "pattern", "-o", name], status=status)
    text = harness.ticktrail("report", "a", "b", "c", cwd=tmp_path).stdout
    assert "failed with seed 3 and delays of up to 1.00 us at 1 point.\n" in text
    assert "This leaves out 1 trail with other delays or options.\n" in text


def test_a_replay_on_an_h100_is_shown_by_source_line():
    """Recorded from tests/gpu/programs/inspect/rare_race.cu, with its reduced pattern."""
    trail = harness.ROOT / "tests" / "fixtures" / "inspect" / "shake.trail"
    [point] = harness.report(trail)["inspect"]["shake"]["points"]
    assert (point["line"], point["opcode"], point["delay"]) == (25, "STS", "before_write")
    assert "before a write     rare_race.cu:25  table[thread] = " in \
        harness.ticktrail("report", trail).stdout
