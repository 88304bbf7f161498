"""--instructions and --stalls without a GPU: on trails from an H100, and on counters made up."""

import collections
import csv
import io
import random
import re
import struct

import pytest

import counters
import harness
from inspection_player import Script, cubin

FIXTURES = harness.ROOT / "tests" / "fixtures" / "inspect"
ADD, CHASE = FIXTURES / "instructions-add.trail", FIXTURES / "stalls-chase.trail"
INSTRUCTIONS, STALLS = 16, 24
LONG_SCOREBOARD = 3


def record(function, rows, launch_count=1):
    """Each row is an offset, a counter and a value."""
    return struct.pack("<II", function, launch_count) + b"".join(
        struct.pack("<IIQ", *row) for row in rows)


def text(*arguments):
    return harness.ticktrail("report", *arguments).stdout


def csv_rows(*arguments):
    return list(csv.DictReader(io.StringIO(text("--format", "csv", *arguments))))


def test_trails_from_an_h100():
    counters.check_vector_add(ADD)
    counters.check_transposes(FIXTURES / "instructions-transposes.trail", 3)
    counters.check_chase(CHASE)
    counters.check_transpose_stalls(FIXTURES / "stalls-transposes.trail")


def test_text_has_opcodes_and_lines_with_their_sass():
    report = text(ADD)
    assert "Warps executed 640 instructions. On average 31.6 of 32 lanes were active" in report
    assert "      64   10.0%    31.2     31.2  LDG.E\n" in report
    assert ("      96   15.0%    32.0     21.6  vector_add.cu:8  if (i < count)\n"
            "      32    5.0%    32.0     32.0    +0x0050  ULDC UR4, c[0x0][0x228]\n"
            "      32    5.0%    32.0     32.0    +0x0060  ISETP.GE.AND P0, PT, R9, UR4, PT\n"
            "      32    5.0%    32.0      0.8    +0x0070  @P0 EXIT\n") in report
    assert len(re.findall(r" \+0x", report)) == 13
    assert len(re.findall(r" \+0x", text("--limit", "all", ADD))) == 20


def test_text_puts_the_load_first():
    assert re.search(r"its instructions\n +[\d,]+ +9\d.\d%  long_scoreboard +chase.cu:12 .*\n"
                     r" +[\d,]+ +9\d.\d%  long_scoreboard +\+0x0100  LDG.E ", text(CHASE))


@pytest.mark.parametrize("trail", [ADD, CHASE])
def test_csv_says_what_json_does(trail):
    [function] = counters.functions(trail).values()
    rows = csv_rows(trail)
    assert len(rows) == len(function["instructions"])
    for row, instruction in zip(rows, function["instructions"]):
        figures = {key: value for key, value in instruction.items() if isinstance(value, int)}
        figures.update(instruction.get("reasons", {}))
        assert {key: int(row[key], 0) for key in figures} == figures
        assert row["sass"].lstrip("'") == instruction["sass"]


def test_name_and_limit_choose_functions():
    trail = FIXTURES / "instructions-transposes.trail"
    assert list(counters.functions(trail, "--name", "*padded*")) == ["transpose_padded"]
    assert len(counters.functions(trail, "--limit", "1")) == 1
    assert "1 smaller function left out" in text("--limit", "1", trail)


@pytest.mark.parametrize("seed", range(3))
def test_rows_add_up_by_function_and_offset(tmp_path, seed):
    rng, script = random.Random(seed), Script()
    expected, launches = collections.Counter(), collections.Counter()
    for _ in range(30):
        kernel = rng.choice("abc")
        launch = script.launch(kernel)
        launches[kernel] += 1
        for i, name in enumerate([kernel, *rng.choices([kernel, "callee"], k=2)]):
            offsets = [16 * rng.randrange(20) for _ in range(rng.randrange(1, 9))]
            rows = [(offset, counter, rng.randrange(1, 1 << 40))
                    for offset in offsets for counter in range(3)]
            script.emit(INSTRUCTIONS, launch, record(script.function(name), rows, i == 0))
            for offset, counter, value in rows:
                expected[name, offset, counter] += value
    found = counters.functions(script.play(tmp_path, "--instructions").trail)
    assert {(name, row["offset"], counter): value
            for name, function in found.items() for row in function["instructions"]
            for counter, value in enumerate(counters.figures(row))} == expected
    assert {name: function["launches"] for name, function in found.items()} == \
        {**launches, "callee": 0}
    totals = [function["total"]["executed"] for function in found.values()]
    assert totals == sorted(totals, reverse=True)
    for function in found.values():
        counters.check_counts(function)


def play_chase(folder, *options, lineinfo=True):
    """Every instruction was sampled 10 times, waiting for memory."""
    script = Script()
    code = script.code(cubin(harness.ROOT / "tests/gpu/programs/inspect/chase.cu", lineinfo))
    launch = script.launch("_Z5chasePKjPji", code)
    rows = [(offset, LONG_SCOREBOARD, 10) for offset in range(0, 0x180, 16)]
    script.emit(STALLS, launch, record(script.function("_Z5chasePKjPji", code), rows))
    return script.play(folder, "--stalls", *options)


def test_a_selected_load_keeps_the_samples_of_its_use(tmp_path):
    [chase] = counters.functions(play_chase(tmp_path, "--kind", "global").trail).values()
    assert [(row["opcode"], row["samples"], row["sampled_here"])
            for row in chase["instructions"]] == [("LDG.E", 20, 10), ("STG.E", 10, 10)]


def test_without_lines_there_are_offsets_and_sass(tmp_path):
    report = play_chase(tmp_path, lineinfo=False).stderr
    assert "-lineinfo" in report and "240 samples, which is few" in report
    assert re.search(r"\n +20 +8.3%  long_scoreboard +\+0x[0-9a-f]+  LDG.E ", report)


def test_without_sass_or_samples_the_report_says_so(tmp_path):
    script = Script()
    for name, rows in ("unlisted", [(32, LONG_SCOREBOARD, 500)]), ("brief", []):
        script.emit(STALLS, script.launch(name), record(script.function(name), rows))
    report = " ".join(script.play(tmp_path, "--stalls").stderr.split())
    assert "With no SASS" in report and "500 100.0% long_scoreboard +0x0020" in report
    assert "Stalls of brief, 1 launch No sample fell in it" in report


@pytest.mark.parametrize("payload", [
    b"\1\0\0", record(9, [(0, 0, 1)]), record(1, [(0, 3, 1)]), record(1, [(0, 0, 1)])[:-1]],
    ids=["header", "function", "counter", "row"])
def test_a_damaged_record_is_counted_and_the_rest_is_read(tmp_path, payload):
    script = Script()
    launch = script.launch("add")
    script.emit(INSTRUCTIONS, launch, payload)
    script.emit(INSTRUCTIONS, launch, record(1, [(0xffffffff, 0, 5)]))
    found = harness.report(script.play(tmp_path, "--instructions").trail)["inspect"]
    assert found["damaged_records"] == 1
    assert found["instructions"]["functions"][0]["total"]["executed"] == 5
