"""Choosing what to read, `info`, and what both commands say about bad input."""

import json
import socket

import pytest

from harness import compile_program, counts, record, report, ticktrail


@pytest.fixture(scope="module")
def steps(tmp_path_factory):
    program = compile_program("report/scenes.c")
    return record(tmp_path_factory.mktemp("trail"), program, "steps").trail


@pytest.fixture(scope="module")
def threads(tmp_path_factory):
    program = compile_program("report/scenes.c")
    return record(tmp_path_factory.mktemp("trail"), program, "threads", "io-1", "io-22", "x").trail


def info(*arguments):
    return json.loads(ticktrail("info", "--format", "json", *arguments).stdout)


def one_line_error(*arguments, status):
    result = ticktrail(*arguments, status=status)
    assert result.stdout == ""
    assert result.stderr.startswith("ticktrail: ") and result.stderr.count("\n") == 1
    return result.stderr


@pytest.mark.parametrize("name, ticks, naps", [("step#1", 1, 1), ("step#3", 3, 1), ("late", 7, 2)])
def test_a_range_is_a_window(steps, name, ticks, naps):
    result = ticktrail("report", "--format", "json", "--range", name, steps)
    assert counts(json.loads(result.stdout)) == {"main": 1, "steps": 1, "tick": ticks, "nap": naps}
    assert result.stderr == ""


def test_a_repeated_range_says_which_was_taken(steps):
    result = ticktrail("report", "--format", "json", "--range", "step", steps)
    assert counts(json.loads(result.stdout))["tick"] == 1
    assert "the first of 4 ranges named 'step'" in result.stderr


def test_a_range_may_have_a_number_in_its_name(tmp_path):
    program = compile_program("report/scenes.c")
    trail = record(tmp_path, program, "names", "a", "a", "a#2", "z").trail
    assert counts(report("--range", "a#2", trail), "ranges") == {"a#2": 1}
    assert counts(report("--range", "a#2#1", trail), "ranges") == {"a#2": 1}


def test_from_and_to_clip_calls(steps):
    second, third = (report("--range", f"step#{number}", steps) for number in (2, 3))
    profile = report("--from", f"{second['from_ns']}ns", "--to", f"{third['to_ns']}ns", steps)
    assert counts(profile) == {"main": 1, "steps": 1, "tick": 5, "nap": 2}
    main = next(row for row in profile["functions"] if row["name"] == "main")
    assert main["total_ns"] == third["to_ns"] - second["from_ns"]
    assert main["unfinished"] == 0
    assert report("--from", "0", "--to", "1h", steps) == report(steps)


def test_threads_by_name_id_and_process(threads):
    def ticks(*which):
        return counts(report(*(f"--thread={one}" for one in which), threads)).get("tick", 0)

    listed = {thread["name"]: thread for thread in info(threads)["threads"]}
    assert ticks("io-*") == 9
    assert ticks("x", "io-1") == 5
    assert ticks(listed["io-22"]["tid"]) == 5
    assert ticks(listed["x"]["pid"]) == 0
    assert ticks(f"pid:{listed['x']['pid']}") == 10


@pytest.mark.parametrize("options, status, message", [
    (["--bogus"], 2, "unknown option --bogus"),
    (["--sort"], 2, "--sort needs a value"),
    (["--sort", "size"], 2, "'size' is not self, total, calls or name"),
    (["--format", "xml"], 2, "'xml' is not text, json or csv"),
    (["--limit", "-1"], 2, "'-1' is neither a number"),
    (["--limit", "0"], 2, "'0' is neither a number"),
    (["--format", "csv", "--tree", "--graph"], 2, "CSV holds one table"),
    (["--from", "5"], 2, "'5' is not a duration"),
    (["--to", "1ms", "--from", "2ms"], 2, "from 2ms to 1ms is empty"),
    (["--to", "0"], 2, "from 0 to 0 is empty"),
    (["--range", "step", "--to", "1s"], 2, "leave out --from and --to"),
    (["--raw-times", "--strict-times"], 2, "contradict"),
    (["--from", "1h"], 1, "--from 1h is past the end of the trail"),
    (["--range", "stop"], 1, "no range is named 'stop'"),
    (["--range", "step#5"], 1, "the last is #4"),
    (["--range", "step#0"], 1, "the first, which is #1"),
    (["--range", "step#99999999999999999999"], 1, "the last is #4"),
    (["--thread", "nobody"], 1, "no thread matches 'nobody'"),
])
def test_bad_options(steps, options, status, message):
    assert message in one_line_error("report", steps, *options, status=status)


@pytest.mark.parametrize("command", ["report", "info"])
def test_bad_files(command, tmp_path):
    assert "name a trail" in one_line_error(command, status=2)
    assert "No such file" in one_line_error(command, tmp_path / "missing.trail", status=1)
    (tmp_path / "notes.txt").write_text(100 * "This is no trail.\n")
    (tmp_path / "empty").touch()
    for path in tmp_path / "notes.txt", tmp_path / "empty", tmp_path:
        assert str(path) in one_line_error(command, path, status=1)


@pytest.mark.parametrize("command", ["report", "info"])
def test_help_has_examples_and_fits(command):
    output = ticktrail(command, "--help").stdout
    assert f"Examples:\n  ticktrail {command} " in output
    assert max(map(len, output.splitlines())) <= 80


def test_info_describes_a_trail(threads):
    facts = info(threads)
    [file], [process] = facts["files"], facts["processes"]
    assert file["command"].endswith("/scenes threads io-1 io-22 x")
    assert (file["host"], file["size_bytes"]) == (socket.gethostname(), threads.stat().st_size)
    assert (file["ending"], file["exit_status"], file["signal"]) == ("command_ended", 0, None)
    assert (facts["events"], facts["lost"], facts["complete"]) == (15, 0, True)
    assert facts["bytes_per_event"] == pytest.approx(file["size_bytes"] / 15, rel=1e-4)
    assert process["name"] == "scenes" and not process["untraced"]
    assert sorted(thread["name"] for thread in facts["threads"]) == ["io-1", "io-22", "scenes", "x"]
    output = ticktrail("info", threads).stdout
    for line in "exited with status 0", "Events      15, at ", "Damage      none", "\n4 threads\n":
        assert line in output


def test_a_cut_trail_is_reported_with_a_warning(steps, tmp_path):
    cut = tmp_path / "cut.trail"
    cut.write_bytes(steps.read_bytes()[:steps.stat().st_size * 2 // 3])
    result = ticktrail("report", "--format", "json", cut)
    assert json.loads(result.stdout)["complete"] is False
    assert "was cut short" in result.stderr
    assert info(cut)["files"][0]["ending"] == "cut"


def test_damage_is_found_by_both_commands(tmp_path):
    trail = record(tmp_path, compile_program("calls.c"), 1, 200_000).trail
    damaged = bytearray(trail.read_bytes())
    damaged[len(damaged) // 2] ^= 1
    trail.write_bytes(damaged)
    result = ticktrail("report", trail)
    assert "has 1 damaged chunk" in result.stderr
    assert "Lost        1 damaged chunk\n" in result.stdout
    facts = info(trail)
    assert facts["files"][0]["damaged_chunks"] == 1 and facts["complete"] is False
