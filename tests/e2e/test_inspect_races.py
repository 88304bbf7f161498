"""--races without a GPU: on trails from an H100, and on events that are made up."""

import csv
import io
import random
import re

import pytest

import harness
import race_kernels
from inspection_player import Script
from pretend_device import KINDS, READS, WRITES
from race_kernels import kernels_in
from test_inspect import fake_nvdisasm

FIXTURES = harness.ROOT / "tests" / "fixtures" / "inspect"
TRACE, TRACE_END = 40, 41
SHARED, BARRIER, RELEASE, MBARRIER, EXIT = map(
    list(KINDS).index, ["shared", "barrier", "release", "mbarrier", "exit"])
INIT, ARRIVE, WAIT = 1, 2, 6
CHUNK_MARK = b"\xf7\xc3\x68\x6b"


def varints(*numbers):
    out = bytearray()
    for number in numbers:
        while number > 127:
            out.append(number & 127 | 128)
            number >>= 7
        out.append(number)
    return bytes(out)


def event(kind, warp, offset=0, flags=0, address=None, args=(), block=0):
    """A record of one event of a whole warp. An access is to 32 words in a row."""
    lanes = [] if address is None else [8 if kind == SHARED else 0] * 31 + [2 * address]
    return varints(7, 1, offset, kind, flags, 4, 2 * (32 * block + warp), 0, *lanes,
                   *(2 * arg for arg in args))


def write(warp, address=0, **more):
    return event(SHARED, warp, 0x10, WRITES, address, **more)


def read(warp, address=0, **more):
    return event(SHARED, warp, 0x20, READS, address, **more)


def exits(block=0):
    return [event(EXIT, warp, block=block) for warp in (0, 1)]


def play(folder, *launches, name="kernel", grid=(1, 1, 1), ends=True):
    """`kernel` has SASS, with nothing in it that synchronises. Any other name has none."""
    (folder / "kernel.c").write_text("void kernel(void) {}\n")
    harness.run("gcc", "-c", "kernel.c", cwd=folder)
    script = Script()
    code = script.code((folder / "kernel.o").read_bytes())
    for records in launches:
        launch = script.launch(name, code, grid=grid, block=(64, 1, 1))
        for record in records:
            script.emit(TRACE, launch, record)
        if ends:
            script.emit(TRACE_END, launch, varints(1))
    env = fake_nvdisasm(folder, r"printf '\t.section\t.text,\n/*0000*/ NOP ;\n'")
    return script.play(folder, "--races", env=env)


def only_kernel(run):
    [kernel] = harness.report(run.trail)["inspect"]["races"]["kernels"]
    return kernel, [gap["cause"] for gap in kernel["gaps"]]


def csv_rows(trail):
    return list(csv.DictReader(io.StringIO(
        harness.ticktrail("report", "--format", "csv", trail).stdout)))


def test_each_racy_kernel_is_flagged_at_its_two_lines():
    race_kernels.check_racy(kernels_in(FIXTURES / "races-racy.trail"))


def test_no_fixed_twin_is_flagged():
    race_kernels.check_fixed(kernels_in(FIXTURES / "races-fixed.trail"))


def test_what_is_not_modelled_is_said_and_not_guessed():
    race_kernels.check_unmodelled(kernels_in(FIXTURES / "races-unmodelled.trail"))


def test_triton_matrix_products_have_no_race():
    report = harness.report(FIXTURES / "races-triton.trail")
    race_kernels.check_triton(report["inspect"]["races"]["kernels"])


def test_text_shows_both_lines_of_a_kernel_chosen_by_name():
    text = harness.ticktrail("report", "--name", "*reverse*", FIXTURES / "races-racy.trail").stdout
    title, race, written, read_back = text.split("Races in shared memory\n")[1].splitlines()
    assert title.endswith(": 1 race (1 launch, 16 accesses)") and "Race, 8 times" in race
    assert re.match(r"    write  by warp \d   races.cu:\d+  data\[t\] = in", written)
    assert re.match(r"    read   by warp \d   races.cu:\d+  out\[t\] = data", read_back)


@pytest.mark.parametrize("group", ["racy", "fixed", "unmodelled"])
def test_csv_says_what_json_says(group):
    trail = FIXTURES / f"races-{group}.trail"
    expected = []
    for kernel in kernels_in(trail).values():
        rows = [(finding, race["count"], *(access["line"] for access in race["accesses"]))
                for finding in ("race", "possible_race") for race in kernel[f"{finding}s"]]
        rows += [(gap["cause"], "", gap["at"]["line"], "") for gap in kernel["gaps"]]
        expected += [[kernel["kernel"], kernel["verdict"], *map(str, row)]
                     for row in rows or [("", "", "", "")]]
    rows = csv_rows(trail)
    assert [[row[key] for key in ("kernel", "verdict", "finding", "count", "line", "other_line")]
            for row in rows] == expected
    assert all(None not in (*row, *row.values()) for row in rows)


def test_a_race_names_its_first_launch_block_warps_and_byte(tmp_path):
    racing = [read(0, 0x440, block=5), write(1, 0x400, block=5), *exits(5)]
    run = play(tmp_path, [write(0), *exits()], racing, racing, grid=(2, 2, 2))
    kernel, gaps = only_kernel(run)
    [race] = kernel["races"]
    assert (kernel["launches"], kernel["accesses"], gaps) == (3, 5, [])
    assert [(each["action"], each["warp"], each["offset"]) for each in race.pop("accesses")] == [
        ("write", 1, 0x10), ("read", 0, 0x20)]
    assert race == {"count": 2, "launch": 1, "number": 2, "block": [1, 0, 1], "address": 0x440}
    assert "kernel: 1 race (3 launches, 5 accesses)\n" in run.stderr
    assert "Race, 2 times. First in launch 2, block (1,0,1), at 0x440:\n" in run.stderr


def test_blocks_and_launches_have_memories_of_their_own(tmp_path):
    kernel, _ = only_kernel(play(tmp_path, [write(0), write(1, block=1)], [read(1)],
                                 grid=(2, 1, 1)))
    assert (kernel["accesses"], kernel["races"]) == (3, [])


def test_more_blocks_than_fit_at_once_are_checked_in_turn(tmp_path):
    count = 17000
    records = [record for block in range(count)
               for record in (write(0, block=block), read(1, block=block), *exits(block))]
    kernel, gaps = only_kernel(play(tmp_path, records, grid=(count, 1, 1)))
    assert ([race["count"] for race in kernel["races"]], gaps) == ([count], [])


def test_a_launch_that_was_cut_short_keeps_its_races(tmp_path):
    kernel, gaps = only_kernel(play(tmp_path, [write(0), read(1)], ends=False))
    assert (kernel["verdict"], gaps) == ("races", ["unfinished"])


def test_what_may_hide_a_barrier_makes_a_race_only_possible(tmp_path):
    cases = {
        "damage": [b"\xff"],
        "polling": [read(1)],
        "barrier": [event(BARRIER, 1, args=(1, 64)), event(RELEASE, 1, args=(1, 64))],
        "mbarrier": [event(MBARRIER, 1, address=512, args=(WAIT, 0, 1))],
        "cluster": [event(MBARRIER, 0, address=512, args=(INIT, 0, 0)),
                    event(MBARRIER, 0, address=512, args=(ARRIVE, 1, 2))],
        "atomic": [event(SHARED, 1, 0x30, READS | WRITES, 512)],
    }
    for cause, between in cases.items():
        (tmp_path / cause).mkdir()
        run = play(tmp_path / cause, [write(0), *between, read(1), *exits()])
        kernel, gaps = only_kernel(run)
        assert (kernel["verdict"], gaps[0], kernel["races"]) == ("undecided", cause, [])
        assert len(kernel["possible_races"]) == 1
        assert "  Possible race, " in run.stderr and "  Not modelled: " in run.stderr


@pytest.mark.parametrize("place", [8, -1], ids=["header", "payload"])
def test_barriers_in_a_damaged_chunk_are_not_taken_for_missing(tmp_path, place):
    barrier = [event(kind, warp, args=(0, 0)) for kind in (BARRIER, RELEASE) for warp in (0, 1)]
    script = Script()
    for name in "damaged", "later":
        launch = script.launch(name, block=(64, 1, 1))
        for records in [write(0)], barrier, [read(1), *exits()]:
            for record in records:
                script.emit(TRACE, launch, record)
            script.add("save")
            script.add("shell", data=b"wc -c <run.trail")
        script.emit(TRACE_END, launch, varints(1))
    run = script.play(tmp_path, "--races")
    whole = run.trail.read_bytes()
    start, end = map(int, run.stdout.split()[:2])
    edges = [start + match.start() for match in re.finditer(CHUNK_MARK, whole[start:end])] + [end]
    verdicts = set()
    for first, after in zip(edges, edges[1:]):
        damaged = bytearray(whole)
        damaged[range(first, after)[place]] ^= 0xff
        run.trail.write_bytes(damaged)
        kernels = kernels_in(run.trail)
        assert kernels["later"]["verdict"] == "partly_checked"
        verdicts.add((kernels["damaged"]["verdict"], kernels["damaged"]["gaps"][0]["cause"]))
    assert verdicts - {("partly_checked", "no_sass")} == {("undecided", "damage")}


def test_without_sass_a_fence_may_be_unseen_so_a_race_is_only_possible(tmp_path):
    kernel, gaps = only_kernel(play(tmp_path, [write(0), read(1), *exits()], name="unlisted"))
    assert (kernel["verdict"], gaps, kernel["races"]) == ("undecided", ["no_sass"], [])
    assert len(kernel["possible_races"]) == 1


def test_any_events_in_any_order_get_a_verdict(tmp_path):
    numbers = random.Random(6)
    extremes = [0, 1, 2, 6, 8, 64, 512, 2**18, 2**24 - 1, 2**32 - 1, 2**62]
    kinds = list(enumerate(KINDS.values()))
    records = [event(kind, numbers.randrange(2), 16 * numbers.randrange(8), numbers.randrange(4),
                     numbers.choice(extremes) if has_addresses else None,
                     numbers.choices(extremes, k=len(args)), numbers.randrange(2))
               for kind, (args, has_addresses) in numbers.choices(kinds, k=5000)]
    kernel, gaps = only_kernel(play(tmp_path, records, grid=(2, 1, 1)))
    assert kernel["verdict"] == "undecided" and kernel["possible_races"]
    assert {"cluster", "wgmma", "bulk_store", "limit"} <= set(gaps) and "damage" not in gaps


def test_a_kernels_name_stays_text(tmp_path):
    run = play(tmp_path, [write(0), read(1), *exits()], name='=a,"b"\x1b[2J')
    assert "\x1b" not in run.stderr
    rows = csv_rows(run.trail)
    assert [row["finding"] for row in rows] == ["possible_race", "no_sass"]
    assert rows[0]["kernel"].startswith("'=a,\"b\"") and rows[0]["other_action"] == "read"


def test_a_race_in_a_job_names_its_process(tmp_path):
    trails = []
    for rank, records in enumerate([[write(0)], [write(0), read(1)]]):
        (tmp_path / str(rank)).mkdir()
        trails.append(play(tmp_path / str(rank), [*records, *exits()]).trail)
    found = harness.report(*trails)["inspect"]
    [race] = found["races"]["kernels"][0]["races"]
    [alone] = harness.report(trails[1])["inspect"]["launches"]
    assert (found["launches"][race["launch"]]["pid"], race["number"]) == (alone["pid"], 1)
    text = harness.ticktrail("report", *trails).stdout
    assert f"First in launch 1 of pid {alone['pid']}, " in text


def test_a_limit_hides_the_harmless_kernels(tmp_path):
    script = Script()
    for index in range(60):
        launch = script.launch(f"k{index}", block=(64, 1, 1))
        for record in [write(0), read(int(index >= 35)), *exits()]:
            script.emit(TRACE, launch, record)
    run = script.play(tmp_path, "--races")
    text = run.stderr.split("Races in shared memory")[1]
    assert re.findall(r"^k(\d+):", text, re.M) == list(map(str, range(35, 60)))
    assert "and 35 more" in text
    kernels = harness.report("--limit", "2", run.trail)["inspect"]["races"]["kernels"]
    assert [kernel["kernel"] for kernel in kernels] == ["k35", "k36"]
