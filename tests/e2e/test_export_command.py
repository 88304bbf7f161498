"""The export command's options and its care for files."""

import os
import resource
import signal
import stat
import subprocess
import time

import pytest

import harness
from harness import ticktrail


@pytest.fixture
def trail(tmp_path):
    return harness.record(tmp_path, harness.compile_program("calls.c"), 1, 20000,
                          options=["--sampler", "off", "--no-sensors"]).trail


def names_in(folder):
    return sorted(path.name for path in folder.iterdir())


def refusal(*arguments, status=1, **options):
    [line] = ticktrail("export", *arguments, status=status, **options).stderr.splitlines()
    return line


def test_help_has_examples():
    text = ticktrail("export", "--help").stdout
    assert "Examples:" in text and "--split" in text and "--from" in text


def test_the_default_name_is_the_trails_and_the_file_is_private(trail):
    result = ticktrail("export", trail, umask=0)
    assert names_in(trail.parent) == ["run.pftrace", "run.trail"]
    assert stat.S_IMODE(trail.with_suffix(".pftrace").stat().st_mode) == 0o600
    assert result.stdout == "" and "run.pftrace: 100,00" in result.stderr


def test_standard_output_a_link_and_a_file_get_the_same_bytes(trail):
    folder = trail.parent
    ticktrail("export", trail, "-o", folder / "file.perfetto-trace")
    with open(folder / "stdout", "wb") as stdout:
        ticktrail("export", trail, "--to", "perfetto", "-o", "-", stdout=stdout)
    (folder / "target").write_text("old")
    (folder / "link.pftrace").symlink_to("target")
    ticktrail("export", trail, "-o", folder / "link.pftrace")
    assert (folder / "link.pftrace").is_symlink()
    assert len({(folder / name).read_bytes()
                for name in ("file.perfetto-trace", "stdout", "target")}) == 1


@pytest.mark.parametrize("options, words", [
    (["-o", "out.txt"], "does not tell the format"),
    (["--to", "chrome"], "perfetto (.pftrace)"),
    (["--to", "5"], "not a duration"),
    (["--full", "--split"], "choose one"),
    (["--split=0"], "cannot last"),
    (["--split", "10ms"], "--split=10ms"),
    (["--split", "-o", "-"], "parts cannot go to standard output"),
    (["--max-slices", "-1"], "whole number"),
    (["--max-slices", "1e6"], "whole number"),
    (["--sideways"], "unknown option"),
    (["-o"], "needs a value"),
], ids=str)
def test_misuse_gets_one_line(tmp_path, options, words):
    assert words in refusal("app.trail", *options, status=2, cwd=tmp_path)
    assert names_in(tmp_path) == []


def test_an_input_is_never_the_output(trail):
    before = trail.read_bytes()
    os.link(trail, trail.with_name("hard.pftrace"))
    trail.with_name("part.001.pftrace").symlink_to(trail)
    for options in (["-o", trail], ["-o", "hard.pftrace"], ["-o", "part.pftrace", "--split"]):
        assert "is a trail that this export reads" in \
            refusal(trail, "--to", "perfetto", *options, cwd=trail.parent)
    assert trail.read_bytes() == before


def test_an_unwritable_output_gets_one_line(trail):
    folder = trail.parent
    assert "No such file" in refusal(trail, "-o", folder / "missing" / "out.pftrace")
    assert "Is a directory" in refusal(trail, "--to", "perfetto", "-o", folder)
    assert "too large" in refusal(
        trail, preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (1000, 1000)))
    assert "over 100,000 parts" in refusal(trail, "--split=1ns")
    assert names_in(folder) == ["run.trail"]


@pytest.mark.parametrize("options", [[], ["--split"]], ids=str)
def test_a_failure_keeps_the_old_files(trail, options):
    folder = trail.parent
    old = [folder / "out.pftrace", folder / "out.001.pftrace"]
    for path in old:
        path.write_text("precious")
    (folder / "text.trail").write_text("not a trail\n" * 100)
    before = names_in(folder)
    refusal(folder / "text.trail", "-o", old[0], *options)
    refusal(trail, "-o", old[0], *options,
            preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (1000, 1000)))
    assert names_in(folder) == before
    assert [path.read_text() for path in old] == ["precious"] * 2


def test_an_interrupt_leaves_nothing_behind(trail):
    folder = trail.parent
    # The export waits at its second part, for a reader that never comes.
    os.mkfifo(folder / "run.002.pftrace")
    with subprocess.Popen([harness.TICKTRAIL, "export", trail, "--split", "--max-slices=60000"]) \
            as process:
        deadline = time.monotonic() + 30
        while not any(path.stat().st_size for path in folder.glob(".ticktrail-*")) \
                and time.monotonic() < deadline:
            time.sleep(0.01)
        started = len(names_in(folder)) == 3
        process.terminate()
    assert started and process.returncode == -signal.SIGTERM
    assert names_in(folder) == ["run.002.pftrace", "run.trail"]


def test_parts_of_an_earlier_export_are_mentioned(trail):
    folder = trail.parent
    assert "still there" not in ticktrail("export", trail, "--split", "--max-slices=30000").stderr
    parts = len(list(folder.glob("run.*.pftrace")))
    (folder / "run.0001.pftrace").touch()
    (folder / "runner.009.pftrace").touch()
    assert f"{parts} parts of an earlier export are still there, from run.0001.pftrace on" in \
        ticktrail("export", "run.trail", "--split", cwd=folder).stderr


def test_a_cut_trail_exports_with_a_warning(trail):
    trail.write_bytes(trail.read_bytes()[:-20])
    assert "cut short" in ticktrail("export", trail).stderr
    assert trail.with_suffix(".pftrace").stat().st_size > 1000
