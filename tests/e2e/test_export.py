"""What a full export holds, as Perfetto's own engine reads it."""

import shutil
import signal
import time

import pytest

import harness
from harness import compile_program, record, report
from perfetto import ARROWS, COUNTS, SLICES, arg, assert_counts, export, pretend_gpu, query

ARCS = """select parent.name, child.name, count(*) from slice child
          join slice parent on parent.id = child.parent_id
          where child.category = 'function' and parent.category = 'function' group by 1, 2"""
CALLS = f"(select * from {SLICES} where category not in ('sample', 'state'))"
GPU_FIXTURES = sorted((harness.ROOT / "tests" / "fixtures" / "gpu").glob("*.trail"))


def arcs_of(rows):
    return {(caller, callee): count for caller, callee, count in rows}


def trail_of(folder, source, *arguments, **options):
    return record(folder, compile_program(source), *arguments, **options).trail


def test_calls_keep_their_counts_nesting_times_and_sources(tmp_path):
    trail = trail_of(tmp_path, "calls.c", 3, 500)
    profile = report(trail)
    counts, arcs, totals, threads, source, processes = query(
        export(trail), COUNTS, ARCS,
        "select name, sum(dur) from slice where category = 'function' group by 1",
        f"select count(*) from {CALLS} where name = 'leaf' group by utid",
        """select extract_arg(arg_set_id, 'source.file_name'),
                  extract_arg(arg_set_id, 'source.line_number') from slice
           where name = 'main' and category = 'function'""",
        f"select distinct process, thread from {CALLS}")
    assert_counts(counts, profile)
    assert arcs_of(arcs) == {("worker", "top"): 1500, ("top", "mid"): 1500, ("top", "leaf"): 1500,
                             ("mid", "leaf"): 3000}
    assert dict(totals) == {row["name"]: row["total_ns"] for row in profile["functions"]}
    assert threads == [(1500,)] * 3
    [(file, line)] = source
    lines = (harness.PROGRAMS / "calls.c").read_text().splitlines()
    assert file.endswith("calls.c") and "int main(" in "".join(lines[line - 2:line])
    assert processes == [("calls", "calls")]


def test_times_are_on_the_boot_clock(tmp_path):
    program = compile_program("calls.c")
    before = time.clock_gettime_ns(time.CLOCK_BOOTTIME)
    trail = record(tmp_path, program).trail
    after = time.clock_gettime_ns(time.CLOCK_BOOTTIME)
    [[(start, end)]] = query(export(trail), "select start_ts, end_ts from trace_bounds")
    assert before < start < end < after


def test_markers_keep_their_arguments_and_names(tmp_path):
    program = compile_program("export/annotated.c", hooks="none", flags=["-D_GNU_SOURCE"])
    trail = record(tmp_path, program).trail
    ranges, args, spans, counters, marks = query(
        export(trail),
        f"select name, depth from {SLICES} where track glob 'annotated * ranges' order by ts",
        f"""select key, value_type, coalesce(int_value, real_value, string_value)
           from {CALLS} join args using (arg_set_id)
           where name in ('outer', 'opened', 'first') or name glob '=*'""",
        f"""select name, depth, dur, ts, {arg('unfinished')} from {SLICES}
            where track glob '* spans' order by ts""",
        """select track_id, name, value from counter
           join process_counter_track on process_counter_track.id = track_id
           where name not glob '* (*)' order by ts""",
        "select 'x' || hex(name), dur from slice where category = 'mark' order by ts")
    assert ranges == [("outer", 0), ("inner", 1)]
    assert {key: rest for key, *rest in args} == {
        "debug.int": ["int", -5], "debug.uint": ["uint", 1 << 40], "debug.double": ["real", 2.5],
        "debug.text": ["string", "héllo"], "debug.pointer": ["pointer", 0x1234],
        "debug.fd": ["int", 3], "debug.id": ["int", 1], "debug.a_b_0_": ["string", r"\xfe"],
        "debug.": ["int", 1], "debug.twice": ["int", 2]}

    assert [(name, depth, unfinished) for name, depth, _, _, unfinished in spans] == \
        [("first", 0, None), ("second", 0, None), ("never stopped", 0, 1)]
    (_, _, first_dur, first_ts, _), (_, _, second_dur, second_ts, _) = spans[:2]
    assert first_ts <= second_ts <= first_ts + first_dur <= second_ts + second_dur
    totals = {row["name"]: row["total_ns"] for row in report(trail)["ranges"]}
    assert (first_dur, second_dur) == (totals["first"], totals["second"])

    assert [row[1:] for row in counters] == \
        [("queue", 1), ("queue", -2.5), ("queue", 3), ("odd", float("inf"))]
    assert len({track for track, *_ in counters}) == 2
    assert [(bytes.fromhex(name[1:]), dur) for name, dur in marks] == \
        [(b"opened", 0), (b"x" * 100000, 0), (b"='\"\n\033[2J\\xff", 0)]


def test_each_coroutine_has_a_track(tmp_path):
    [rows] = query(export(trail_of(tmp_path, "coroutines.c")),
                   f"select track, name, depth, count(*) from {CALLS} group by 1, 2, 3")
    tracks = {}
    for track, *rest in rows:
        tracks.setdefault(track, set()).add(tuple(rest))
    assert tracks.pop(None) == {("main", 0, 1), ("resume", 1, 2002)}
    assert all("coroutine" in track for track in tracks)
    assert sorted(map(sorted, tracks.values())) == [
        [(f"task_{x}", 0, 1), (f"work_{x}", 1, 1000), ("yield", 1, 1000)] for x in "ab"]


def test_depth_100000_continues_on_further_tracks(tmp_path):
    trail = trail_of(tmp_path, "deep.c")
    counts, shape, leaves = query(
        export(trail), COUNTS,
        f"select count(distinct track_id), max(depth), sum(dur < 0) from {CALLS}",
        f"select distinct track glob '* calls from depth 100000', depth from {CALLS} "
        "where name = 'leaf'")
    assert_counts(counts, report(trail))
    assert shape == [(401, 249, 0)]
    assert leaves == [(1, 1)]


def test_frames_skipped_by_longjmp_are_marked_and_nest(tmp_path):
    trail = trail_of(tmp_path, "longjmp.c")
    profile = report(trail)
    counts, arcs, unwound = query(export(trail), COUNTS, ARCS,
                                  f"select distinct name from slice where {arg('unwound')}")
    assert_counts(counts, profile)
    assert arcs_of(arcs) == {pair: count for pair, count in harness.arcs(profile).items()
                             if pair[0] in harness.counts(profile)}
    assert unwound and ("main",) not in unwound


def test_calls_open_at_a_crash_are_unfinished(tmp_path):
    trail = trail_of(tmp_path, "sigkill.c", status=-signal.SIGKILL)
    counts, unfinished = query(export(trail), COUNTS,
                               f"select name, depth, dur >= 0 from slice where {arg('unfinished')}")
    assert_counts(counts, report(trail))
    assert unfinished[0] == ("main", 0, 1)


@pytest.mark.parametrize("options", [[], ["--max-slices", "1000"]])
def test_exec_gives_two_processes_with_one_pid(tmp_path, options):
    trail = record(tmp_path, "sh", "-c", 'exec "$0" 1 1000', compile_program("calls.c")).trail
    processes, owners, early = query(
        export(trail, *options), "select name, pid from process where pid order by upid",
        f"select distinct process, thread from {CALLS} where utid is not null",
        f"""select ts from (select ts, upid from {SLICES} union all select ts, upid from counter
                            join process_counter_track track on track.id = track_id)
            join process using (upid) where ts < start_ts""")
    assert early == []
    assert [name for name, _ in processes] == ["sh", "calls"]
    assert processes[0][1] == processes[1][1]
    assert owners == [("calls", "calls")]


@pytest.mark.parametrize("source", ["exec_self.c", "fork.c", "many_threads.c", "signal_timer.c",
                                    "exception.cpp"])
def test_counts_are_the_reports(tmp_path, source):
    trail = trail_of(tmp_path, source)
    [counts] = query(export(trail), COUNTS)
    assert counts
    assert_counts(counts, report(trail))


def test_one_trail_given_twice_keeps_its_threads_apart(tmp_path):
    trail = trail_of(tmp_path, "calls.c", 2, 10)
    [rows] = query(export(trail, shutil.copy(trail, tmp_path / "copy.trail")),
                   f"select count(distinct utid), count(*) from {CALLS} group by upid")
    assert rows == [(3, 103)] * 2


@pytest.fixture
def hard_work(tmp_path):
    return record(tmp_path, pretend_gpu()).trail


def test_a_graph_has_an_arrow_from_its_launch_to_each_kernel(tmp_path):
    trail = record(tmp_path, pretend_gpu(), 3, 25000).trail
    [fans] = query(
        export(trail),
        f"select origin.name, count(distinct target.id) from {ARROWS} group by origin.id")
    assert fans == [("launch_graph", 25000)] * 3


def test_work_has_true_lengths_arguments_and_arrows(hard_work):
    profile = report(hard_work)
    counts, work, arrows, details, domains = query(
        export(hard_work), COUNTS,
        f"select name, track, depth, dur from {SLICES} where category in ('kernel', 'copy')",
        f"select target.name, origin.name, target.ts >= origin.ts from {ARROWS}",
        """select name, key, coalesce(int_value, string_value) from slice join args
           using (arg_set_id) where category in ('kernel', 'copy') and key != 'debug.repair_ns'""",
        f"select name from {SLICES} where track glob '* ranges: library'")
    assert_counts(counts, profile)
    assert {name: dur for name, _, _, dur in work} == \
        {row["name"]: row["total_ns"] for row in profile["kernels"] + profile["copies"]}
    streams = dict(left=1, right=1, join=1, early=2, reversed=3, timeless=4, upload=5, next=5,
                   orphan=6, hung=7)
    assert {name: (track, depth) for name, track, depth, _ in work} == \
        {name: (f"GPU 0 stream {stream}: Pretend", 0) for name, stream in streams.items()}
    assert sorted(arrows) == sorted(
        (name, "launch_graph" if stream == 1 else "launch_one", 1)
        for name, stream in streams.items() if name != "orphan")
    assert set(details) == {
        ("left", "debug.grid", "128,2,1"), ("upload", "debug.bytes", 4096),
        ("upload", "debug.direction", "host to device"), ("hung", "debug.unfinished", 1),
        ("early", "debug.repairs", "slid forward"), ("reversed", "debug.repairs", "swapped"),
        ("timeless", "debug.repairs", "times unknown")}
    assert domains == [("in domain",)]


def test_raw_times_draw_no_backward_arrow_or_slice(hard_work):
    targets, reversed_work = query(
        export(hard_work, "--raw-times"),
        f"select target.name from {ARROWS} where origin.category = 'api'",
        f"select name, dur from slice where {arg('reversed_by_ns')} > 0")
    assert ("early",) not in targets and ("left",) in targets
    assert reversed_work == [("reversed", 0)]


def test_strict_times_fail_and_keep_the_old_file(hard_work):
    output = hard_work.with_name("old.pftrace")
    output.write_text("precious")
    harness.ticktrail("export", hard_work, "-o", output, "--strict-times", status=1)
    assert output.read_text() == "precious"


def test_work_launched_before_a_window_has_no_arrow(hard_work):
    work, arrows = query(export(hard_work, "--range", "running"),
                         f"select name from {CALLS} where name in ('left', 'right') order by 1",
                         "select count(*) from flow")
    assert (work, arrows) == ([("left",), ("right",)], [(0,)])


@pytest.mark.parametrize("fixture", GPU_FIXTURES, ids=[path.stem for path in GPU_FIXTURES])
def test_real_gpu_work_has_an_arrow_from_its_launch(tmp_path, fixture):
    trail = shutil.copy(fixture, tmp_path)
    counts, work, arrows = query(
        export(trail), COUNTS,
        # No call launches unified memory's copies.
        "select count(*) from slice where category in ('kernel', 'copy') and name not like 'Unif%'",
        f"""select count(distinct target.id) from {ARROWS}
            where origin.category = 'api' and origin.ts <= target.ts""")
    assert_counts(counts, report(trail))
    assert arrows == work and work[0][0] > 0
