"""The views of `inspect --hang`, on played records and on trails from an H100."""

import csv
import struct

import pytest

import harness
from inspection_player import Script

HANG, WARPS, OVER = 48, 49, 50
STUCK, UNCLEAR = 0, 1
POLLING, REPEATING, WAITING, UNSEEN, EXITED = range(5)


def stall(verdict=STUCK, ns=2_000_000_000):
    return struct.pack("<QII", ns, verdict, 0)


def warp(block, index, state, *offsets, barrier=0, threads=0, lanes=0, function=1):
    places = [number for offset in offsets for number in (function, offset)]
    return struct.pack("<3I6BH6I", block, 0, 0, index, state, len(offsets), 0, barrier, lanes,
                       threads, *places, *[0] * (6 - len(places)))


def rows(trail):
    table = harness.ticktrail("report", "--format", "csv", trail).stdout
    return list(csv.DictReader(table.splitlines()))


def test_warps_are_grouped_by_what_they_do(tmp_path):
    script = Script()
    launch = script.launch("=k\x1b", grid=(6, 1, 1), block=(256, 1, 1))
    script.emit(HANG, launch, stall())
    for block in reversed(range(6)):
        script.emit(WARPS, launch, b"".join([
            warp(block, 0, POLLING, *[0x20, 0x10][::1 if block % 2 else -1]),
            *(warp(block, i, WAITING, 0x30, barrier=2, threads=256) for i in (1, 2, 3, 5))]))
    script.emit(WARPS, launch, warp(0, 0, WAITING, 0x40, lanes=31) + warp(1, 4, UNSEEN))
    script.emit(OVER, launch, struct.pack("<Q", 5_000_000_000))
    run = script.play(tmp_path, "--hang", "2")

    assert "\x1b" not in run.stderr
    for text in ["launch 1: no progress for 2.00 s\n  It went on after 5.00 s.\n",
                 "6 warps looping on reads whose values do not change\n",
                 "24 warps waiting at barrier 2, for 256 threads\n",
                 "      block 3: warps 1-3, 5\n      and in 2 more blocks\n",
                 "31 lanes of 1 warp waiting at barrier 0, for the whole block\n"]:
        assert text in run.stderr
    [found] = harness.report(run.trail)["inspect"]["hang"]["stalls"]
    assert [(group["state"], group["warp_count"], [place["offset"] for place in group["places"]])
            for group in found["groups"]] == [
        ("polling", 6, [0x10, 0x20]), ("waiting", 24, [0x30]), ("waiting", 1, [0x40]),
        ("unseen", 1, [])]
    assert found["groups"][1]["blocks"] == [{"block": [block, 0, 0], "warps": [1, 2, 3, 5]}
                                            for block in range(6)]
    assert harness.report("--limit", "1", run.trail)["inspect"]["hang"]["stalls"] == [
        {**found, "groups": found["groups"][:1]}]
    table = rows(run.trail)
    assert len(table) == 32 and all(None not in [*row, *row.values()] for row in table)
    assert (found["launch"], found["number"]) == (0, 1)
    assert (table[0]["kernel"], table[0]["number"]) == ("'=k\x1b", "1")
    keys = ["block_x", "warp", "state", "barrier", "expected_threads"]
    assert [table[6][key] for key in keys] == ["0", "1", "waiting", "2", "256"]


def test_an_unclear_stall_is_not_called_a_hang(tmp_path):
    script = Script()
    launch = script.launch("quiet")
    script.emit(HANG, launch, stall(UNCLEAR))
    script.emit(WARPS, launch, warp(0, 0, UNSEEN, 0x10))
    text = script.play(tmp_path, "--hang", "2").stderr
    assert "no sign of progress for 2.00 s, but it may be computing" in text
    assert "in a loop that touches no memory, somewhere after\n" in text


def test_no_stall_is_said_too(tmp_path):
    script = Script()
    script.launch("healthy")
    run = script.play(tmp_path, "--hang", "1.5")
    assert "No inspected launch went 1.50 s without progress." in run.stderr
    assert harness.report(run.trail)["inspect"]["hang"] == {"timeout_ns": 1.5e9, "stalls": []}
    assert rows(run.trail) == []


def test_damaged_records_are_counted(tmp_path):
    script = Script()
    launch = script.launch("k")
    damaged = [(WARPS, warp(0, 0, EXITED)), (OVER, bytes(8)), (HANG, stall(2)), (HANG, b"short")]
    later = [(WARPS, warp(0, 0, 5)), (WARPS, warp(0, 0, EXITED, 16, function=9)), (WARPS, b"short"),
             (OVER, b"short")]
    for kind, payload in [*damaged, (HANG, stall()), *later]:
        script.emit(kind, launch, payload)
    found = harness.report(script.play(tmp_path, "--hang", "2").trail)["inspect"]
    assert found["damaged_records"] == 8
    assert [each["groups"] for each in found["hang"]["stalls"]] == [[]]


@pytest.mark.parametrize("words, message", [(["--hang", "0.1"], "0.5 seconds or more"),
                                            (["--hang-kill"], "--hang-kill needs --hang")])
def test_bad_flags_are_refused(tmp_path, words, message):
    assert message in harness.ticktrail("inspect", *words, "true", cwd=tmp_path, status=2).stderr


@pytest.mark.parametrize("kernel, expected", [
    ("spin", [("polling", None, 2, "spin"), ("waiting", 0, 4, "spin barrier"),
              ("waiting", None, 2, "spin barrier"), ("exited", None, 2, "spin leaves")]),
    ("mismatched", [("polling", None, 1, "rescuer"), ("waiting", 1, 2, "first barrier"),
                    ("waiting", 2, 1, "second barrier")]),
])
def test_a_hang_on_an_h100_is_shown_by_source_line(kernel, expected):
    """Recorded with --hang 1 from tests/gpu/programs/inspect/hangs.cu, which gave up after 2 s."""
    trail = harness.ROOT / "tests" / "fixtures" / "inspect" / f"hang-{kernel}.trail"
    [found] = harness.report(trail)["inspect"]["hang"]["stalls"]
    assert found["verdict"] == "stuck" and found["stalled_ns"] < found["went_on_after_ns"]
    assert [(group["state"], group["barrier"], group["warp_count"],
             place["source"].split("line: ")[1])
            for group in found["groups"] for place in group["places"]] == expected
    text = harness.ticktrail("report", trail).stdout
    for group in found["groups"]:
        [place] = group["places"]
        assert f"      hangs.cu:{place['line']}  {place['source']}\n" in text
    assert len(rows(trail)) == sum(count for _, _, count, _ in expected)
    assert harness.report("--name", "other", trail)["inspect"]["hang"]["stalls"] == []
