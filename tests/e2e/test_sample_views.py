"""Samples, waits and thread times in the report and the timeline, from trails made to measure."""

import csv
import io
import random
import re

import pytest

from harness import ROOT, compile_program, record, report, ticktrail
from made_trail import CUT, IN_KERNEL, MS, UNFINISHED, MadeTrail, frame
from perfetto import COUNTS, SLICES, arg, assert_counts, export, query

# It also seeds the fuzzer.
FIXTURE = ROOT / "tests" / "fixtures" / "format-1" / "samples.trail"
LIBC = "/lib/libc.so.6"
KERNEL = frame("[kernel]", module="")
LOCK = frame("pthread_mutex_lock", module="")
HOSTILE = [b'say "hi", twice', b"two\nlines", b"\x1b[2J\x07", b"=cmd()", b"%s%n", b"bad \xff bytes",
           b"long " + b"x" * 10_000]
VIEWS = ["--flat", "--tree", "--graph", "--stacks", "--lines", "--waits"]


@pytest.fixture(scope="module")
def trail(tmp_path_factory):
    """Ten samples of `app`, which then hangs. `worker` waits twice, and `brief` ends early."""
    made = MadeTrail(1000 * MS, ["app", "worker", "brief"])
    main = frame("main", 5)
    walk = [main, frame("walk", 20), frame("walk", 20), frame("walk", 21)]
    stacks = 3 * [walk] + [[KERNEL]] + 2 * [[*walk, frame("hash", 7, "hash.h", inlined=True)]] + \
        4 * [[frame("main", 6), frame("libz.so+0x40", module="/lib/libz.so")]]
    for i, stack in enumerate(stacks):
        made.sample(i * MS, *stack, flags=IN_KERNEL * (stack == [KERNEL]))
    made.stretch(0, 10 * MS, running=10 * MS)
    made.stretch(10 * MS, 1000 * MS)
    # A long wait may be stored in pieces, of which only the first counts.
    made.wait(10 * MS, 250 * MS, frame("main", 8), LOCK, on=0x7000_0000)
    made.wait(250 * MS, 1000 * MS, frame("main", 8), LOCK, flags=UNFINISHED, on=0x7000_0000,
              count=0)

    through_headers = [frame("work", 30), frame("push", 41),
                       frame("lock", 100, "/usr/include/c++/12/bits/std_mutex.h", inlined=True),
                       frame("void std::lock<std::mutex, int>(int)"), frame("inner", module=LIBC)]
    made.wait(100 * MS, 150 * MS, *through_headers, LOCK, thread=1, on=0x7000_0040)
    made.wait(200 * MS, 500 * MS, *through_headers, LOCK, thread=1, on=0x7000_0080)
    made.sample(900 * MS, frame("work", 31), thread=1, flags=CUT)
    made.stretch(0, 1000 * MS, running=100 * MS, queued=200 * MS, thread=1)
    made.sample(0, "brief", thread=2)
    made.stretch(0, MS, running=MS, thread=2)
    return made.write(tmp_path_factory.mktemp("made") / "made.trail")


def text(*arguments, columns=100):
    return ticktrail("report", *arguments, env={"COLUMNS": columns}).stdout


def lines(*arguments):
    return [" ".join(line.split()) for line in text(*arguments).splitlines()]


def table(*arguments):
    output = ticktrail("report", "--format", "csv", *arguments).stdout
    return list(csv.DictReader(io.StringIO(output), strict=True))


def pick(rows, *keys):
    return [tuple(row[key] for key in keys) for row in rows]


def names(stack):
    return [each["name"] for each in stack["frames"]]


def test_samples_count_recursion_once(trail):
    profile = report(trail)
    assert profile["sampling"] == {"samples": 12, "whole": 11, "kernel": 1, "total_ns": 12 * MS}
    assert pick(profile["samples"], "name", "self", "total", "inlined") == [
        ("libz.so+0x40", 4, 4, False), ("walk", 3, 5, False), ("hash", 2, 2, True),
        ("[kernel]", 1, 1, False), ("brief", 1, 1, False), ("work", 1, 1, False),
        ("main", 0, 9, False)]
    assert all((row["self_ns"], row["total_ns"]) == (row["self"] * MS, row["total"] * MS)
               for row in profile["samples"])
    assert pick(profile["threads"], "samples", "running_ns", "queued_ns", "blocked_ns") == [
        (10, 10 * MS, 0, 990 * MS), (1, 100 * MS, 200 * MS, 700 * MS), (1, MS, 0, 0)]


def test_tree_arcs_and_lines(trail):
    profile = report(*VIEWS, "--thread", "app", trail)
    assert pick(profile["sample_tree"], "depth", "name", "self", "total") == [
        (0, "main", 0, 9), (1, "walk", 0, 5), (2, "walk", 0, 5), (3, "walk", 3, 5),
        (4, "hash", 2, 2), (1, "libz.so+0x40", 4, 4), (0, "[kernel]", 1, 1)]
    assert pick(profile["sample_arcs"], "caller", "callee", "self", "total") == [
        ("main", "walk", 0, 5), ("walk", "walk", 3, 0), ("walk", "hash", 2, 2),
        ("main", "libz.so+0x40", 4, 4)]
    assert pick(profile["lines"], "name", "file", "line", "self", "total") == [
        ("libz.so+0x40", "", 0, 4, 4), ("walk", "app.c", 21, 3, 5), ("hash", "hash.h", 7, 2, 2),
        ("[kernel]", "", 0, 1, 1), ("main", "app.c", 5, 0, 5), ("main", "app.c", 6, 0, 4),
        ("walk", "app.c", 20, 0, 5)]


def test_a_wait_is_charged_to_the_programs_own_frame(trail):
    waits = report("--waits", trail)["waits"]
    assert pick(waits, "name", "caller", "line", "thread", "count", "total_ns", "longest_ns",
                "unfinished", "object") == [
        ("pthread_mutex_lock", "main", 8, "app", 1, 990 * MS, 990 * MS, 1, 0x7000_0000),
        ("pthread_mutex_lock", "push", 41, "worker", 2, 350 * MS, 300 * MS, 0, 0x7000_0080)]
    assert names(waits[0]) == ["pthread_mutex_lock", "main"] and len(waits[1]["frames"]) == 6


def test_stacks_show_a_hung_wait_and_the_last_sample_of_a_live_thread(trail):
    def stacks(*options):
        return [(stack["kind"], stack["thread"], stack["age_ns"] // MS, names(stack)[-1])
                for stack in report("--stacks", *options, trail)["sampled_stacks"]]

    assert stacks() == [("wait", "app", 990, "main"), ("last_sample", "worker", 100, "work")]
    assert stacks("--to", "300ms") == [("wait", "app", 290, "main"),
                                       ("wait", "worker", 100, "work")]
    assert "Thread 100 (app), waiting for 990 ms, on 0x70000000" in lines("--stacks", trail)


def test_a_wait_that_outlived_a_save_is_one_finished_wait(tmp_path):
    made = MadeTrail(10 * MS)
    made.wait(0, 2 * MS, "main", LOCK, flags=UNFINISHED)
    made.wait(2 * MS, 5 * MS, "main", LOCK, count=0)
    profile = report("--stacks", made.write(tmp_path / "saved.trail"))
    assert pick(profile["waits"], "count", "longest_ns", "unfinished") == [(1, 5 * MS, 0)]
    assert profile["sampled_stacks"] == []


def test_the_stored_fixture_reads_the_same(trail):
    stored, made = (report(*VIEWS, path) for path in (FIXTURE, trail))
    for key in "sampling", "samples", "waits", "lines", "threads":
        assert stored[key] == made[key]


def test_windows_and_filters(trail):
    window = report("--from", "3ms", "--to", "5ms", trail)
    assert pick(window["samples"], "name", "self", "total") == [
        ("[kernel]", 1, 1), ("hash", 1, 1), ("main", 0, 1), ("walk", 0, 1)]
    assert pick(window["threads"], "running_ns", "queued_ns", "blocked_ns") == [
        (2 * MS, 0, 0), (200_000, 400_000, 1_400_000), (0, 0, 0)]
    assert pick(report("--from", "120ms", "--to", "210ms", "--thread", 101, trail)["waits"],
                "count", "total_ns", "longest_ns") == [(2, 40 * MS, 30 * MS)]
    assert pick(report("--sort", "total", "--limit", 2, trail)["samples"], "name") == \
        [("main",), ("walk",)]
    assert pick(report("--sort", "calls", "--limit", 1, trail)["waits"], "caller") == [("push",)]
    named = report(*VIEWS, "--name", "push", "--name", "ha*", trail)
    assert pick(named["samples"] + named["lines"], "name") == [("hash",)] * 2
    assert pick(named["waits"], "caller") == [("push",)]
    assert pick(named["sample_arcs"], "caller") == [("walk",)]
    assert report(trail, trail)["sampling"]["samples"] == 24


def test_text_leads_with_samples_and_tells_computing_from_waiting(trail):
    output = lines(trail)
    assert "Sampled 12.0 ms of CPU time in 12 samples, with whole stacks in all but 1" in output
    assert "Time app 100: 1.0% running, 0.0% waiting for a CPU, 99.0% blocked, of 1.00 s" in output
    assert "worker 101: 10.0% running, 20.0% waiting for a CPU, 70.0% blocked, of 1.00 s" in output
    first = output.index("Samples") + 2
    assert output[first:first + 4] == [
        "4.00 ms 33.3% 4.00 ms 33.3% 4 libz.so+0x40 libz.so",
        "3.00 ms 25.0% 5.00 ms 41.7% 3 walk app",
        "2.00 ms 16.7% 2.00 ms 16.7% 2 hash [inlined] app", "1.00 ms 8.3% 1.00 ms 8.3% 1 [kernel]"]
    assert "350 ms 300 ms 2 101 pthread_mutex_lock push app.c:41" in output
    assert "$(ticktrail flags)" in " ".join(output[first:])
    assert "5.00 ms 41.7% 3.00 ms 5 walk [3 deep] app" in lines("--tree", trail)
    assert "5.00 ms 41.7% 0 ns from main app" in lines("--graph", "--name", "walk", trail)
    assert "lock [inlined] std_mutex.h:100" in lines("--waits", trail)
    output = lines("--lines", trail)
    assert "3.00 ms 25.0% 5.00 ms 41.7% 3 walk app.c:21" in output
    assert "41.7% of the time is in code with no source lines, such as libz.so" in " ".join(output)


def test_csv_agrees_with_json(trail):
    profile = report(*VIEWS, trail)
    for view, key, label in [("--flat", "samples", "name"), ("--tree", "sample_tree", "name"),
                             ("--graph", "sample_arcs", "callee"), ("--lines", "lines", "name")]:
        assert pick(table(view, trail), label, "self_samples", "total_samples", "self_ns") == \
            [tuple(map(str, row)) for row in pick(profile[key], label, "self", "total", "self_ns")]
    columns = "name", "caller", "tid", "count", "total_ns", "longest_ns", "line"
    assert pick(table("--waits", trail), *columns) == \
        [tuple(map(str, row)) for row in pick(profile["waits"], *columns)]
    assert pick(table("--stacks", trail), "stack", "name") == \
        [("wait", "pthread_mutex_lock"), ("wait", "main"), ("last_sample", "work")]


def test_every_key_is_documented(trail):
    output = ticktrail("report", "--format", "json", *VIEWS, trail).stdout
    documented = set(re.findall(r"`(\w+)`", (ROOT / "docs" / "report.md").read_text()))
    assert set(re.findall(r'"(\w+)": ', output[output.index('"sampling"'):])) <= documented


def test_hostile_names_stay_text(tmp_path):
    made = MadeTrail(100 * MS, [b"\x1b]0;x\x07"])
    made.stretch(0, 100 * MS, running=MS)
    for i, name in enumerate(HOSTILE):
        made.sample(i * MS, frame(name, 1, name, name), frame(name, 0, module=name))
        made.wait((50 + i) * MS, (51 + i) * MS, frame(name, 1, name), name, flags=UNFINISHED)
    trail = made.write(tmp_path / "hostile.trail")
    expected = sorted(name.decode(errors="backslashreplace") for name in HOSTILE)
    profile = report(*VIEWS, trail)
    assert sorted(row["name"] for row in profile["samples"]) == expected
    assert sorted(row["caller"] for row in profile["waits"]) == expected
    for view, column in ("--flat", "name"), ("--waits", "caller"), ("--lines", "module"):
        cells = {row[column] for row in table(view, trail)}
        assert "'=cmd()" in cells and sorted(cell.lstrip("'") for cell in cells) == expected
    output = text(*VIEWS, trail)
    assert output.replace("\n", "").isprintable() and max(map(len, output.splitlines())) <= 100
    [drawn] = query(export(trail),
                    "select distinct 'x' || hex(name) from slice where category = 'sample'")
    assert sorted(bytes.fromhex(name[1:]).decode() for name, in drawn) == expected


def test_a_full_tree_leaves_the_flat_profile_exact(tmp_path):
    made = MadeTrail(1000 * MS)
    for i in range(130):
        made.sample(i * MS, f"root{i}", *4000 * ["deep"])
    result = ticktrail("report", "--tree", "--flat", "--limit", 1, made.write(tmp_path / "t"))
    assert "The tree is full" in result.stdout
    assert re.search(r"130 ms +100.0% +130 ms +100.0% +130 +deep", result.stdout)


def test_the_timeline_has_a_flame_chart_states_and_waits(trail):
    def of(category, *columns):
        return f"""select {', '.join(columns)}, (ts - 1000000000) / {MS}, dur / {MS} from {SLICES}
                   where category = '{category}' and thread != 'brief' order by thread, ts, depth"""

    chart, states, waits = query(
        export(trail), of("sample", "track", "depth", "name", arg("samples"), arg("inlined")),
        of("state", "track", "name", arg("running_ns")),
        of("wait", "name", arg("caller"), arg("line"), arg("unfinished")))
    app = "app 100 samples"
    assert chart == [
        (app, 0, "main", 9, None, 0, 10), (app, 1, "walk", 5, None, 0, 6),
        (app, 2, "walk", 5, None, 0, 6), (app, 3, "walk", 5, None, 0, 6),
        (app, 4, "[kernel]", 1, None, 3, 1), (app, 4, "hash", 2, 1, 4, 2),
        (app, 1, "libz.so+0x40", 4, None, 6, 4), ("worker 101 samples", 0, "work", 1, None, 900, 1)]
    assert states == [("app 100 state", "running", 10 * MS, 0, 10),
                      ("app 100 state", "blocked", 0, 10, 990),
                      ("worker 101 state", "mostly blocked", 100 * MS, 0, 1000)]
    assert waits == [("pthread_mutex_lock in main", "main", 8, 1, 10, 990),
                     ("pthread_mutex_lock in push", "push", 41, None, 100, 50),
                     ("pthread_mutex_lock in push", "push", 41, None, 200, 300)]


# Samples, waits, running time, slices that stick out of their parents, and all slices.
TOTALS = f"""select total(iif(category = 'sample' and depth = 0, {arg('samples')}, 0)),
                    total({arg('waited_ns')}), total({arg('running_ns')}),
                    (select count(*) from slice child left join slice up on up.id = child.parent_id
                     where child.dur < 0 or child.ts + child.dur > up.ts + up.dur), count(*)
             from slice"""


def test_hours_of_samples_fit_any_budget_and_add_up(tmp_path):
    generator, step_ns = random.Random(1), 10_800 * MS
    made = MadeTrail(1000 * step_ns, ["a", "b"])
    for i in range(2000):
        start, thread = i // 2 * step_ns, i % 2
        made.sample(start, "main", *generator.choices("fgh", k=generator.randrange(4)),
                    thread=thread, period=generator.choice([MS, step_ns]))
        made.stretch(start, start + step_ns, generator.randrange(step_ns), thread=thread)
        made.wait(start + MS, start + generator.randrange(MS, step_ns), "main", "read",
                  thread=thread)
    trail = made.write(tmp_path / "hours.trail")
    profile = report(trail)
    expected = (2000, sum(row["total_ns"] for row in profile["waits"]),
                sum(row["running_ns"] for row in profile["threads"]), 0)
    for budget in 100, 2000:
        output = tmp_path / "thin.pftrace"
        result = ticktrail("export", trail, "-o", output, "--max-slices", budget)
        [[totals]] = query(output, TOTALS)
        assert "thinned" in result.stderr
        assert totals[:4] == expected and budget / 4 < totals[4] <= budget

    export(trail, "--split", "--max-slices", 5000)
    parts = [query(part, TOTALS)[0][0] for part in tmp_path.glob("out.*")]
    sums = list(map(sum, zip(*parts)))
    assert len(parts) == 2 and max(part[4] for part in parts) <= 5020
    # A stretch that a cut divides is rounded down on both sides.
    assert sums[:2] == list(expected[:2]) and 0 <= expected[2] - sums[2] <= 2


def test_samples_that_cannot_fit_are_left_out_with_a_word(tmp_path):
    made = MadeTrail(MS)
    made.sample(0, *300 * ["deep"])
    trail = made.write(tmp_path / "deep.trail")
    assert "no room for samples" in ticktrail("export", trail, "--max-slices", 100).stderr
    assert query(export(trail), "select count(*), count(distinct track_id) from slice") == \
        [[(300, 2)]]


def test_traced_calls_lead_and_stay_exact_beside_real_samples(tmp_path):
    trail = record(tmp_path, compile_program("calls.c"), 1, 1_000_000).trail
    profile = report(trail)
    output = text(trail)
    assert output.index("\nFunctions\n") < output.index("\nSamples\n")
    assert len(output.split("\nSamples\n")[1].splitlines()) <= 7
    assert "\nFunctions\n" not in text("--samples", trail)
    assert "\nSampled call tree\n" in text("--samples", "--tree", trail)
    assert {row["kind"] for row in table(trail)} == {"function"}
    ids = {row["name"]: row["name_id"] for row in profile["samples"]}
    assert ("worker", ids["worker"]) in pick(profile["functions"], "name", "name_id")

    [(calls,)], [totals] = query(
        export(trail, "--max-slices", 4000),
        f"""select sum(iif(category = 'summary', {arg('count')}, 1)) from slice
            where category in ('function', 'summary')""", TOTALS)
    assert calls == 5_000_002 and totals[4] <= 4000
    assert totals[2] == sum(row["running_ns"] for row in profile["threads"])
    window = "--to", "3ms"
    assert_counts(query(export(trail, *window), COUNTS)[0], report(trail, *window))
