"""Overviews, windows and parts: exports of more than Perfetto's UI can open at once."""

import collections
import signal

import pytest

import harness
from harness import compile_program, record, report
from perfetto import ARROWS, COUNTS, SLICES, arg, assert_counts, export, pretend_gpu, query
from recording import Steps, state_of, wait_until

SIZE = "select (select count(*) from slice) + (select count(*) from counter)"
TRACED = "category not in ('sample', 'state', 'sample_note')"
# What the slices and summaries stand for.
STANDS_FOR = f"sum(iif(category = 'summary', {arg('count')}, {arg('inherited')} is null))"
DRAWN_CALLS = f"select {STANDS_FOR} from slice where category in ('function', 'summary')"
OVERHANGING = """select count(*) from slice child
                 left join slice parent on parent.id = child.parent_id
                 where child.dur < 0 or child.ts + child.dur > parent.ts + parent.dur"""


def assert_stands_for_every_call(drawn, trail):
    assert drawn == [(sum(harness.counts(report(trail)).values()),)]


@pytest.fixture(scope="module")
def lua_trail(lua, tmp_path_factory):
    return record(tmp_path_factory.mktemp("lua"), lua, harness.PROGRAMS / "workload.lua").trail


@pytest.fixture(scope="module")
def rounds_trail(tmp_path_factory):
    return record(tmp_path_factory.mktemp("rounds"), pretend_gpu(), 2000).trail


def test_lua_overview_stands_for_every_call(lua_trail):
    output = lua_trail.with_name("overview.pftrace")
    assert "this is an overview" in harness.ticktrail("export", lua_trail, "-o", output).stderr
    [(size,)], drawn, overhanging, [(note, grain_ns)], main, [(longest,)] = query(
        output, SIZE, DRAWN_CALLS, OVERHANGING,
        f"select name, {arg('grain_ns')} from slice where category = 'note'",
        "select dur from slice where name = 'main' and category = 'function'",
        "select max(dur) from slice where category = 'summary'")
    assert 50_000 < size <= 1_000_000
    assert_stands_for_every_call(drawn, lua_trail)
    assert overhanging == [(0,)]
    assert note.startswith("Overview of ")
    assert main == [(row["total_ns"],) for row in report(lua_trail)["functions"]
                    if row["name"] == "main"]
    assert longest < 5 * grain_ns


def test_lua_in_full_has_the_reports_counts_and_tree(lua, tmp_path):
    # One round in 12, with smaller data: the engine takes minutes to load all 16 million calls.
    script = (harness.PROGRAMS / "workload.lua").read_text()
    for old, new in {"1, 12": "1, 1", "tree(12)": "tree(8)", "4000": "400"}.items():
        assert old in script
        script = script.replace(old, new)
    (tmp_path / "short.lua").write_text(script)
    trail = record(tmp_path, lua, "short.lua").trail
    profile = report(trail)
    counts, arcs = query(export(trail), COUNTS,
                         """select parent.name, child.name, count(*) from slice child
                            join slice parent on parent.id = child.parent_id
                            where child.category = 'function' group by 1, 2""")
    assert_counts(counts, profile)
    assert ("function", "luaB_error", 500) in counts and ("function", "str_format", 400) in counts
    assert {(caller, callee): count for caller, callee, count in arcs} == \
        {pair: count for pair, count in harness.arcs(profile).items()
         if pair[0] in harness.counts(profile)}


def test_a_window_is_whole_and_has_the_calls_open_at_its_edges(lua_trail):
    window = ["--from", "100ms", "--to", "102ms"]
    counts, edges, bounds, summaries = query(
        export(lua_trail, *window, "--to", "perfetto", name="window.bin"), COUNTS,
        f"select name, dur, {arg('clipped')} from slice where depth = 0 and {TRACED}",
        "select end_ts - start_ts from trace_bounds",
        "select count(*) from slice where category in ('summary', 'note')")
    assert_counts(counts, report(lua_trail, *window))
    assert (edges, bounds, summaries) == ([("main", 2_000_000, 1)], [(2_000_000,)], [(0,)])


def test_overview_thins_every_kind_of_track(rounds_trail):
    [(size,)], tracks, slow, levels, arrows, labels, overhanging = query(
        export(rounds_trail, "--max-slices", 2000), SIZE,
        f"""select case when track glob 'GPU*' then 'work' when track is null then 'calls'
                        else substr(track, -5) end, {STANDS_FOR} from {SLICES}
            where category not in ('note', 'launch', 'stall') and {TRACED} group by 1""",
        f"select target.dur >= 50e6 from {ARROWS} where target.name = 'slow'",
        """with own as (select ts, value from counter join counter_track track
                        on track.id = track_id where name not glob '* (*)')
           select min(value), max(value), (select value from own order by ts desc) from own""",
        f"""select count(*), sum(origin.ts <= target.ts),
                   (select count(*) from {SLICES} where track glob 'GPU*') from {ARROWS}""",
        f"""select count(*) from {SLICES} where track glob 'GPU*' and category = 'summary'
            and name != 'quick (' || {arg('count')} || ' operations)'""",
        OVERHANGING)
    assert 200 < size <= 2000
    assert dict(tracks) == {"work": 8001, "calls": 8001, "marks": 4000, "anges": 2000,
                            "spans": 2000}
    assert slow == [(1,)]
    assert levels == [(0, 1e6, 1999 % 7)]
    assert len(set(arrows[0])) == 1
    assert labels == overhanging == [(0,)]


def test_overview_fits_with_many_threads_or_says_why_not(tmp_path):
    trail = record(tmp_path, compile_program("many_threads.c")).trail
    [(size,)], drawn, threads = query(export(trail, "--max-slices", 5000), SIZE, DRAWN_CALLS,
                                      f"select count(distinct utid) from {SLICES}")
    assert size <= 5000 and threads == [(2001,)]
    assert_stands_for_every_call(drawn, trail)
    refusal = harness.ticktrail("export", trail, "--max-slices", 1000, status=1).stderr
    assert "too many tracks" in refusal and "--thread" in refusal


def test_overview_keeps_the_stack_of_a_crash(tmp_path):
    trail = record(tmp_path, compile_program("segv.c"), status=-signal.SIGSEGV).trail
    stack = f"select name, depth, ts, dur from slice where {arg('unfinished')} order by depth"
    [whole] = query(export(trail), stack)
    kept, notes = query(export(trail, "--max-slices", 100), stack,
                        "select count(*) from slice where category = 'note'")
    assert whole and kept == whole and notes == [(1,)]


def test_a_damaged_chunk_leaves_a_gap(tmp_path):
    trail = record(tmp_path, compile_program("calls.c"), 1, 400_000).trail
    damaged = bytearray(trail.read_bytes())
    damaged[len(damaged) // 2] ^= 1
    trail.write_bytes(damaged)
    drawn, gaps = query(export(trail, "--max-slices", 10000), DRAWN_CALLS,
                        f"select name from {SLICES} where track glob '* lost events'")
    assert_stands_for_every_call(drawn, trail)
    assert gaps == [("damaged chunk",)]


def test_gaps_count_the_dropped_events(tmp_path):
    with Steps(tmp_path, "--on-full", "drop") as steps:
        steps.recorder.send_signal(signal.SIGSTOP)
        wait_until(lambda: state_of(steps.recorder.pid) == "T")
        steps.do("leaf 1000000")
        steps.recorder.send_signal(signal.SIGCONT)
        steps.finish()
        [lost] = query(export(steps.trail, "--max-slices", 1000),
                       f"select sum({arg('lost')}) from slice where name = 'events lost'")
        assert lost == [(report(steps.trail)["lost_by_cause"]["ring_full"],)]


def test_full_ignores_the_budget_and_a_range_picks_one_step(rounds_trail):
    [counts] = query(export(rounds_trail, "--full", "--max-slices", 100), COUNTS)
    assert_counts(counts, report(rounds_trail))
    steps, arrows = query(export(rounds_trail, "--range", "step#3"),
                          f"select {arg('round')} from slice where name = 'step' and dur",
                          f"select origin.name, target.name from {ARROWS}")
    assert (steps, arrows) == ([(2,)], [("launch_one", "quick")] * 4)


@pytest.mark.parametrize("by_time", [False, True])
def test_parts_open_alone_and_add_up(tmp_path, by_time):
    trail = record(tmp_path, compile_program("calls.c"), 2, 5000,
                   options=["--sampler", "off", "--no-sensors"]).trail
    functions = report(trail)["functions"]
    part_ns = max(row["total_ns"] for row in functions if row["name"] == "main") // 2
    export(trail, *([f"--split={part_ns}ns"] if by_time else ["--split", "--max-slices", 15000]))
    parts = sorted(tmp_path.glob("out.*"))
    assert [part.name for part in parts] == [f"out.{i + 1:03}.pftrace" for i in range(len(parts))]
    time_ns, calls, whole_calls = (collections.Counter() for _ in range(3))
    for part in parts:
        rows, [(size,)], strays = query(
            part, f"""select name, sum(dur), count(*), sum({arg('clipped')} is null) from slice
                      where category = 'function' group by 1""",
            SIZE, f"""select count(*) from slice
                      where {TRACED} and depth = 0 and name in ('top', 'mid', 'leaf')""")
        for name, *values in rows:
            for total, value in zip((time_ns, calls, whole_calls), values):
                total[name] += value
        assert strays == [(0,)]
        if by_time:
            assert all(dur <= part_ns for name, dur, *_ in rows if name == "main")
        else:
            assert size <= 15020 and len(parts) == 4
    assert time_ns == {row["name"]: row["total_ns"] for row in functions}
    assert all(whole_calls[row["name"]] <= row["calls"] <= calls[row["name"]] for row in functions)
