"""The command lines of `record` and `flags`, and what they say when something is wrong."""

import os
import re
import shutil

import pytest

import harness
from harness import compile_program, counts, record, report, ticktrail
from recording import Steps, limit, wait_until


def only_line(result):
    assert result.stdout == "" and result.stderr.count("\n") == 1
    assert result.stderr.startswith("ticktrail: ")
    return result.stderr


def test_default_name_and_closing_line(tmp_path):
    result = ticktrail("record", compile_program("fib.c"), 20, cwd=tmp_path)
    assert re.fullmatch(r"ticktrail: fib\.trail \([\d.]+ K?B\): 21,892 calls(, \d+ samples?)? "
                        r"in [\d.]+ [um]?s; nothing lost\. Next: ticktrail report fib\.trail\n",
                        result.stderr)
    assert os.listdir(tmp_path) == ["fib.trail"]


def test_next_command_is_quoted(tmp_path):
    result = ticktrail("record", "-o", "it's $HOME", compile_program("fib.c"), 1, cwd=tmp_path)
    assert result.stderr.endswith("Next: ticktrail report 'it'\\''s $HOME'\n")


@pytest.mark.parametrize("options, advice", [
    ([], "Next: ticktrail report "), (["--sampler", "off"], "rebuild with $(ticktrail flags)")])
def test_program_without_hooks(tmp_path, options, advice):
    # It runs for long enough that a timer samples it too.
    script = "for i in $(seq 200000); do :; done; echo out; echo error >&2; exit 42"
    recording = record(tmp_path, "sh", "-c", script, status=42, options=options)
    assert recording.stdout == "out\n" and recording.stderr.startswith("error\nticktrail: ")
    assert advice in recording.stderr


@pytest.mark.parametrize("command, status, message", [
    ("no-such-command", 127, "no-such-command: command not found"),
    ("./missing", 127, "cannot run ./missing: No such file"),
    ("start", 127, "Try ./start"),
    ("./start", 127, "ends in CRLF"),
    ("./data", 126, "cannot run ./data: Permission denied"),
    (".", 126, "Permission denied"),
])
@pytest.mark.parametrize("options", [[], ["--keep-last", "1s"]], ids=str)
def test_failed_start_keeps_the_old_trail(tmp_path, command, status, message, options):
    (tmp_path / "start").write_bytes(b"#!/bin/sh\r\n")
    (tmp_path / "start").chmod(0o755)
    (tmp_path / "data").touch()
    (tmp_path / "run.trail").write_text("old")
    result = ticktrail("record", "-o", "run.trail", *options, "--", command, status=status,
                       cwd=tmp_path)
    assert message in only_line(result)
    assert (tmp_path / "run.trail").read_text() == "old"
    assert sorted(os.listdir(tmp_path)) == ["data", "run.trail", "start"]


@pytest.mark.parametrize("output, cause", [
    ("missing/run.trail", "No such file or directory"), (".", "Is a directory"),
    ("/dev/full", "No space left on device"), ("/proc/run.trail", "No such file or directory")])
def test_unwritable_output_does_not_run_the_command(tmp_path, output, cause):
    result = ticktrail("record", "-o", output, "--", "echo", "ran", status=125, cwd=tmp_path)
    assert only_line(result) == f"ticktrail: cannot write {output}: {cause}\n"


def test_a_file_that_is_no_trail_is_not_replaced(tmp_path):
    shutil.copy(compile_program("fib.c"), tmp_path)
    result = ticktrail("record", "-o", "fib", "--", "./fib", status=125, cwd=tmp_path)
    assert "fib is not a trail, and would be lost" in only_line(result)
    assert harness.run("./fib", 1, cwd=tmp_path).stdout == "ok 1\n"
    for _ in range(2):
        assert record(tmp_path, "./fib", 1, name="any name").stdout == "ok 1\n"


def test_a_trail_that_is_being_written_is_not_replaced(tmp_path):
    with Steps(tmp_path) as steps:
        wait_until(steps.trail.exists)
        result = ticktrail("record", "-o", steps.trail, "--", "echo", status=125)
        assert "another ticktrail is writing" in only_line(result)
        steps.trail.unlink()
        assert "was deleted or replaced" in steps.finish()


@pytest.mark.parametrize("command, sampler, status, advice", [
    (["env", "-i", "true"], "off", 0, "ticktrail info"),
    (["env", "-i", "true"], "perf", 0, "ticktrail report"),
    (["segv.c"], "auto", -11, "ticktrail report --stacks")])
def test_advice_fits_the_run(tmp_path, command, sampler, status, advice):
    if sampler == "perf":
        harness.need_perf()
    words = [compile_program(word) if word.endswith(".c") else word for word in command]
    recording = record(tmp_path, *words, status=status, options=["--sampler", sampler])
    assert recording.stderr.endswith(f"Next: {advice} {recording.trail}\n")


def test_file_size_limit_too_small_for_rings(tmp_path):
    result = ticktrail("record", "echo", status=125, cwd=tmp_path, preexec_fn=limit("FSIZE", 4096))
    assert "ulimit -f" in only_line(result)


def test_output_through_a_link_or_a_pipe(tmp_path):
    (tmp_path / "real.trail").touch()
    (tmp_path / "link.trail").symlink_to("real.trail")
    record(tmp_path, compile_program("fib.c"), 1, name="link.trail")
    harness.run("bash", "-c", '"$0" record -o >(cat >piped.trail) -- "$1" 1; wait $!',
                harness.TICKTRAIL, compile_program("fib.c"), cwd=tmp_path)
    for name in "real.trail", "piped.trail":
        assert counts(report(tmp_path / name)) == {"main": 1, "fib": 1}


@pytest.mark.parametrize("arguments, message", [
    (["record"], "no command to record"),
    (["record", "-o"], "-o needs a value"),
    (["record", "--fast", "true"], "unknown option --fast"),
    (["record", "-o", "-", "true"], "-o needs a file"),
    (["record", "--delay", "5", "true"], "'5' is not a duration"),
    (["record", "--duration", "0", "true"], "longer than 0"),
    (["record", "--max-size", "-1", "true"], "'-1' is not a size"),
    (["record", "--max-size", "1K", "true"], "at least 8K"),
    (["record", "--on-full", "crash", "true"], "wait or drop"),
    (["record", "--save-if-slow", "frame=1s", "true"], "needs --keep-last"),
    (["record", "--keep-last", "1s", "--save-if-slow", "frame", "true"], "frame=50ms"),
    (["record", "--keep-last", "1s", "--save-if-slow", "frame=2s", "true"], "too short"),
    (["record", "--sample-rate", "0", "true"], "use --sampler off"),
    (["record", "--sample-rate", "1MHz", "true"], "from 1 to 20000, not '1MHz'"),
    (["record", "--sample-rate", "nan", "true"], "from 1 to 20000"),
    (["record", "--sampler", "ptrace", "true"], "auto, perf, timer or off"),
    (["record", "--pid", "firefox"], "a process's number, not 'firefox'"),
    (["record", "--pid", ""], "a process's number"),
    (["record", "--pid", "-1"], "a process's number"),
    (["record", "--pid", "4294967297"], "a process's number"),
    (["record", "--pid", "1\n2"], "one process"),
    (["record", "--pid", "1", "--pid", "2"], "one process"),
    (["record", "--pid", "1", "true"], "not both"),
    (["record", "--linger", "1s", "-o", "a", "--pid", "1"], "--linger needs a command"),
    (["record", "--pid", "1", "--python"], "--python needs a command"),
    (["record", "--pid", "1", "--sampler", "timer"], "must be auto or perf"),
    (["flags", "icc"], "neither gcc nor clang"),
    (["profile"], "unknown command"),
])
def test_bad_command_line(tmp_path, arguments, message):
    assert message in only_line(ticktrail(*arguments, status=2, cwd=tmp_path))
    assert os.listdir(tmp_path) == []


@pytest.mark.parametrize("command", [[], ["record"], ["flags"]], ids=str)
def test_help_has_examples(command):
    text = ticktrail(*command, "--help").stdout
    assert re.search(r"(?s)^Usage: ticktrail .*\nExamples?:\n", text)


@pytest.mark.parametrize("name, family", [
    ("g++", "gcc"), ("cc", "gcc"),
    ("/usr/bin/gcc-12", "gcc"), ("clang++-17", "clang"), ("Clang", "clang")])
def test_flags_know_other_names_for_a_compiler(name, family):
    assert ticktrail("flags", name).stdout == ticktrail("flags", family).stdout


@pytest.mark.parametrize("command", [["report"], ["info"], ["export", "-o", "a.pftrace"]], ids=str)
@pytest.mark.parametrize("change, message", [
    (lambda trail: b"#!/bin/sh\n" * 100, "is not a trail"),
    (lambda trail: b"", "it is empty"),
    (lambda trail: trail[:8] + b"\x63" + trail[9:], "newer ticktrail: its format is version 99"),
    (lambda trail: trail.replace(b"\r\n", b"\n"), "text mode"),
])
def test_file_that_cannot_be_read(tmp_path, command, change, message):
    trail = record(tmp_path, "true").trail
    trail.write_bytes(change(trail.read_bytes()))
    assert message in only_line(ticktrail(*command, trail, status=1, cwd=tmp_path))
