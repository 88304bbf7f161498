"""CSV, NDJSON and SQLite, through Python's csv and json and through sqlite3."""

import collections
import json
import os
import re
import signal
import sys

import pytest

import harness
from exported import (EVERYTHING, FIXTURE_SELECTIONS, FIXTURES, SAMPLES, csv_rows, export, folded,
                      ndjson, of_type, pprof, pprof_top, sql)
from harness import compile_program, record, report, ticktrail
from perfetto import pretend_gpu
from recording import Steps, limit, state_of, wait_until
from scripted_trail import US, Script

MANUAL = (harness.ROOT / "docs" / "formats.md").read_text()
# The SQL name and the fields of each type.
TYPES = {name: (plural, fields.split()) for name, plural, fields in
         re.findall(r"^\| `(\w+)` \| `(\w+)` \| `([\w ]+)` \|$", MANUAL, re.MULTILINE)}
SECTIONS = {"functions": "function", "api_calls": "api_call", "ranges": "range",
            "kernels": "kernel", "copies": "copy"}
FIGURES = "calls", "total_ns", "self_ns", "unfinished"
EXTENSIONS = "pb.gz", "folded", "sqlite", "csv", "ndjson"
SELECTIONS = {
    **FIXTURE_SELECTIONS,
    "part of the samples": [SAMPLES, "--from", "3ms", "--to", "500ms"],
    "two files": [FIXTURES / "gpu/mixed.trail", FIXTURES / "gpu/hung.trail"],
}


def pick(rows, *keys):
    return sorted(tuple(row.get(key) for key in keys) for row in rows)


def assert_sql_has_the_report(path, profile):
    totals = sql(path, "SELECT * FROM totals")
    for section, kind in SECTIONS.items():
        keys = "name_id", "name", *FIGURES, "bytes"
        assert pick([row for row in totals if row["kind"] == kind], *keys) == \
            pick(profile[section], *keys)
    keys = "caller_id", "callee_id", "caller", "callee", "calls", "total_ns", "self_ns", "hooks"
    assert pick(sql(path, "SELECT * FROM arcs"), *keys) == pick(profile["arcs"], *keys)
    keys = "name_id", "name", "self", "total", "self_ns", "total_ns"
    assert pick(sql(path, "SELECT * FROM sample_totals"), *keys) == pick(profile["samples"], *keys)
    for table in "marks", "counters":
        assert pick(sql(path, f"SELECT name, count(*) calls FROM {table} GROUP BY name_id"),
                    "name", "calls") == pick(profile[table], "name", "calls")
    keys = "tid", "name", "caller", "count", "total_ns"
    assert pick(sql(path, "SELECT tid, name, caller, sum(count) count, sum(total_ns) total_ns "
                          "FROM waits GROUP BY thread_id, name_id, caller_id"), *keys) == \
        pick(profile["waits"], *keys)
    keys = "tid", "running_ns", "queued_ns", "blocked_ns"
    assert pick(sql(path, "SELECT tid, sum(running_ns) running_ns, sum(queued_ns) queued_ns, "
                          "sum(blocked_ns) blocked_ns FROM thread_times GROUP BY thread_id"),
                *keys) == pick([row for row in profile["threads"] if any(map(row.get, keys[1:]))],
                               *keys)
    sensed = sql(path, "SELECT kind, process_id, iif(level, max(peak), sum(value)) AS sum "
                       "FROM readings GROUP BY trail_id, process_id, gpu, kind, name")
    # The report's JSON has six digits of a number that is not whole.
    assert sorted((row["kind"], str(row["process_id"]), row["sum"]) for row in sensed) == [
        (*owner, pytest.approx(figure, rel=1e-5 * isinstance(figure, float)))
        for *owner, figure in sorted(
            (row["name"], str(row["process"]), row["total"] or row["peak"] or 0)
            for row in profile["resources"])]
    assert sql(path, "SELECT start_ns, start_ns + total_ns to_ns, lost, complete FROM run") == [
        {"start_ns": profile["from_ns"], "to_ns": profile["to_ns"], "lost": profile["lost"],
         "complete": profile["complete"]}]
    assert sql(path, "PRAGMA integrity_check") == [{"integrity_check": "ok"}]


def comparable(record):
    """The same for a record from any of the three formats."""
    def plain(key, value):
        if key == "args":
            return json.dumps(json.loads(value) if isinstance(value, str) else value)
        if key in ("value", "peak"):
            return f"{float(value):.15g}"
        return str(int(value) if isinstance(value, bool) else value)

    return sorted((key, plain(key, value)) for key, value in record.items()
                  if value not in (None, ""))


def assert_formats_agree(folder, *selection):
    """SQLite has the report's numbers, and the other two have its records. Returns those."""
    database = export(folder, "sqlite", *selection)
    assert_sql_has_the_report(database, report(*selection))
    records = ndjson(export(folder, "ndjson", *selection))
    expected = list(map(comparable, records))
    assert list(map(comparable, csv_rows(export(folder, "csv", *selection)))) == expected
    assert sorted(comparable({"type": name, **row}) for name, (plural, _) in TYPES.items()
                  for row in sql(database, f"SELECT * FROM {plural}")) == sorted(expected)
    return records


@pytest.mark.parametrize("selection", SELECTIONS.values(), ids=SELECTIONS)
def test_each_format_has_the_reports_numbers(tmp_path, selection):
    records = assert_formats_agree(tmp_path, *selection)
    assert len(records) > 15 and records[-1]["type"] == "run"


@pytest.mark.parametrize("options", [[], ["--raw-times"]], ids=str)
def test_device_work_of_every_kind(tmp_path, options):
    trail = record(tmp_path, pretend_gpu()).trail
    work = of_type(assert_formats_agree(tmp_path, trail, *options), "operation")
    repairs = collections.Counter(word for row in work for word in row.get("repairs", "").split())
    assert repairs and repairs == {
        kind: row["count"] for kind, row in report(trail, *options)["repairs"].items()
        if row["count"]}
    assert any(row["total_ns"] < 0 for row in work) == bool(options)
    launches = sql(tmp_path / "out.sqlite",
                   "SELECT api_call, launch_ns - calls.start_ns AS late FROM launches "
                   "JOIN calls ON calls.id = call_id")
    assert set(pick(launches, "api_call", "late")) == {("launch_graph", 0), ("launch_one", 0)}


def test_calls_nest_and_say_how_they_ended(tmp_path):
    path = export(tmp_path, "sqlite", EVERYTHING)
    assert sql(path, "SELECT count(*) n FROM calls c LEFT JOIN calls p ON p.id = c.parent_id WHERE "
                     "c.depth != coalesce(p.depth + 1, 0) OR c.start_ns < p.start_ns OR "
                     "c.start_ns + c.total_ns > p.start_ns + p.total_ns") == [{"n": 0}]
    assert pick(sql(path, "SELECT name, sum(unwound) u, sum(recursive) r, sum(clipped) c "
                          "FROM calls GROUP BY name HAVING u + r + c"), "name", "u", "r", "c") == \
        [("descend", 0, 399, 0), ("jumper", 8, 0, 0), ("main", 0, 0, 1), ("task", 0, 0, 1)]
    window = ndjson(export(tmp_path, "ndjson", EVERYTHING, "--from", "100ms", "--to", "200ms"))
    assert ("step", 100_000_000, 100_000_000, True) in \
        pick(of_type(window, "call"), "name", "start_ns", "total_ns", "clipped")


def test_arguments_and_counters_keep_their_types(tmp_path):
    trail = record(tmp_path, compile_program("export/annotated.c", hooks="none")).trail
    records = assert_formats_agree(tmp_path, trail)
    args = {row["name"]: row["args"] for row in records if "args" in row}
    assert args == {
        "outer": {"int": -5, "uint": 1 << 40, "double": 2.5, "text": "héllo", "pointer": "0x1234"},
        "opened": {"fd": 3}, "first": {"id": 1},
        "='\"\n\033[2J\\xff": {"a.b[0]": "\\xfe", "": 1, "twice": 1, "twice#2": 2}}
    assert [row["value"] for row in sorted(of_type(records, "counter"),
                                           key=lambda row: row["start_ns"])] == [1, -2.5, 3, "inf"]


def test_api_calls_have_their_arguments(tmp_path):
    script = Script()
    with script.main.function("main"):
        script.main.call("fakeMalloc", 5 * US, size=2**64 - 1, allocated=0x7f00, result="success")
    [call, _] = of_type(assert_formats_agree(tmp_path, script.write(tmp_path)), "call")
    assert (call["kind"], call["caller"], call["total_ns"]) == ("api_call", "main", 5 * US)
    assert call["args"] == {"size": 2**64 - 1, "allocated": "0x7f00", "result": "success"}


def test_messages(tmp_path):
    script = Script()
    main = script.main
    main.call("MPI_Irecv", 2 * US)
    main.spend(10 * US)
    main.call("MPI_Wait", 30 * US)
    main.message("receive", "MPI_Irecv", peer=0, tag=7, sequence=4, size=400, start=0)
    main.call("MPI_Barrier", 5 * US)
    main.message("collective of all", "MPI_Barrier", sequence=2, communicator=2**63 + 1, members=3)
    main.call("MPI_Recv", 9 * US)
    main.message("receive", "MPI_Recv", tag=-1, awaited=True)
    records = of_type(assert_formats_agree(tmp_path, script.write(tmp_path)), "message")
    keys = "kind name start_ns total_ns wait_ns bytes peer tag sequence communicator members"
    assert [(*map(row.get, keys.split()), row["unfinished"]) for row in records] == [
        ("receive", "MPI_Irecv", 0, 42 * US, 30 * US, 400, 0, 7, 4, "0x1", 4, False),
        ("collective", "MPI_Barrier", 42 * US, 5 * US, 5 * US, 0, None, None, 2,
         "0x8000000000000001", 3, False),
        ("receive", "MPI_Recv", 47 * US, 9 * US, 9 * US, 0, None, None, None, "0x1", 4, True)]


def test_a_jobs_ranks(tmp_path):
    (tmp_path / "job").mkdir()
    for rank, count in enumerate((15, 25)):
        script = Script(pid=100 + rank, rank=rank, size=2)
        for _ in range(count):
            with script.main.function("fib"):
                script.main.spend(US)
        script.write(tmp_path / "job")
    calls = of_type(assert_formats_agree(tmp_path, tmp_path / "job"), "call")
    assert collections.Counter(call["rank"] for call in calls if call["name"] == "fib") == \
        {0: 15, 1: 25}
    ticktrail("export", f"{tmp_path}/job/", "--to", "pprof")
    for rank, count in enumerate((15, 25)):
        top = pprof_top(tmp_path / "job.pb.gz", "calls", f"-tagfocus=rank={rank}")
        assert top["fib"][0] == count
    only = of_type(ndjson(export(tmp_path, "ndjson", tmp_path / "job", "--ranks", "1")), "call")
    assert {call["rank"] for call in only} == {1}

    (tmp_path / "job" / "rank-1.trail").unlink()
    for name in "folded", "ndjson":
        assert "no trail of rank 1" in \
            ticktrail("export", ".", "--to", name, cwd=tmp_path / "job").stderr
    assert folded(tmp_path / "job/job.folded") == \
        {("[incomplete trail]", "scripted", "fib"): 15 * US}
    assert ndjson(tmp_path / "job/job.ndjson")[-1]["complete"] is False


def test_counted_calls_add_up_and_their_times_are_not_exact(tmp_path):
    trail = record(tmp_path, compile_program("hot/scenes.c"), "tree",
                   options=["--hot", "count"]).trail
    profile, path = report(trail), export(tmp_path, "sqlite", trail)
    keys = "name", "calls", "hooks", "calls_exact", "times_exact"
    totals = sql(path, "SELECT * FROM totals WHERE kind = 'function'")
    assert pick(totals, *keys) == pick(profile["functions"], *keys)
    assert ("leaf", "count", 1, 0) in pick(totals, "name", *keys[2:])
    keys = "caller", "callee", "calls"
    assert pick(sql(path, "SELECT * FROM arcs"), *keys) == pick(profile["arcs"], *keys)

    [stretch] = sql(path, "SELECT * FROM counted_calls ORDER BY count DESC LIMIT 1")
    window = "--from", f"{stretch['start_ns'] + stretch['total_ns'] // 2}ns"
    records = ndjson(export(tmp_path, "ndjson", trail, *window, "--records", "counted_call,name"))
    assert (stretch["name"], False) in pick(of_type(records, "counted_call"), "name", "exact")
    assert (stretch["name"], False) in pick(of_type(records, "name"), "name", "calls_exact")
    stacks = folded(export(tmp_path, "folded", trail, *window, "--metric", "calls"))
    assert "[counted calls, estimated]" in {stack[1] for stack in stacks}


def test_lost_events_show_in_every_format(tmp_path):
    with Steps(tmp_path, "--on-full", "drop", "--sampler", "off") as steps:
        steps.recorder.send_signal(signal.SIGSTOP)
        wait_until(lambda: state_of(steps.recorder.pid) == "T")
        steps.do("leaf 1000000")
        steps.recorder.send_signal(signal.SIGCONT)
        steps.finish()
    profile = report(steps.trail)
    lost, dropped = profile["lost"], profile["lost_by_cause"]["ring_full"]
    assert dropped > 0
    assert set(pick(profile["functions"], "calls_exact", "times_exact")) == {(False, False)}
    for extension in EXTENSIONS:
        options = ["--records", "gap,loss,run"] * (extension in ("csv", "ndjson"))
        assert f"lost {lost:,} events" in \
            ticktrail("export", steps.trail, "-o", tmp_path / f"out.{extension}", *options).stderr
    assert f"events lost: {lost:,}" in pprof(tmp_path / "out.pb.gz", "-top")
    assert {stack[0] for stack in folded(tmp_path / "out.folded")} == {"[incomplete trail]"}
    assert set(pick(sql(tmp_path / "out.sqlite", "SELECT * FROM totals"),
                    "calls_exact", "times_exact")) == {(0, 0)}
    for records in ndjson(tmp_path / "out.ndjson"), csv_rows(tmp_path / "out.csv"):
        assert sum(int(gap["count"]) for gap in of_type(records, "gap")) == dropped
        assert int(of_type(records, "loss")[0]["count"]) == dropped
        assert int(records[-1]["lost"]) == lost


def test_the_manual_lists_every_column(tmp_path):
    path = export(tmp_path, "sqlite", SAMPLES)
    columns = collections.defaultdict(list)
    for row in sql(path, "SELECT m.name AS t, c.name FROM sqlite_master m, "
                         "pragma_table_info(m.name) c WHERE m.name NOT LIKE 'raw%'"):
        columns[row["t"]].append(row["name"])
    views = {name: fields.split() for name, fields in
             re.findall(r"^\| `(\w+)` \| [A-Z][^`|]*(?:`\w+`)?[^`|]* \| `([\w ]+)` \|$", MANUAL,
                        re.MULTILINE)}
    views["launches"][:0] = TYPES["operation"][1]
    assert columns == {**dict(TYPES.values()), **views}
    for name, (_, fields) in TYPES.items():
        header = ticktrail("export", SAMPLES, "--to=csv", "--records", name, "-o-").stdout
        assert header.splitlines()[0].split(",") == ["type", *fields]


def test_the_manuals_queries(tmp_path):
    queries = re.findall(r"```sql\n(.*?)```", MANUAL, re.DOTALL)
    hottest, slowest, children, launches, lines, wait, memory, missing = queries

    def rows(trail, query):
        return [tuple(row.values()) for row in sql(export(tmp_path, "sqlite", trail), query)]

    assert rows(EVERYTHING, hottest) == [(row["name"], row["calls"], row["self_ns"], 1)
                                         for row in report(EVERYTHING)["functions"][:3]]
    [(start_ns, total_ns, number)] = rows(EVERYTHING, slowest)
    steps = [report(EVERYTHING, "--range", f"step#{i + 1}") for i in range(8)]
    assert total_ns == max(step["to_ns"] - step["from_ns"] for step in steps)
    assert start_ns == steps[number]["from_ns"]
    assert [row[:2] for row in rows(EVERYTHING, children)] == [("jumper", 1), ("leaf", 50)]
    assert [row[:3] for row in rows(EVERYTHING, launches)] == [
        ("fakeCopy", "Memcpy HtoD", 1), ("fakeGraphLaunch", "node", 5), ("fakeLaunch", "other", 1),
        ("fakeLaunch", "scale(float*)", 1)]
    assert rows(EVERYTHING, missing) == [(1, 0)]

    profile = report(SAMPLES, "--lines", "--waits")
    assert [row[3] for row in rows(SAMPLES, lines)] == [row["self"] for row in profile["lines"][:3]]
    longest = max(profile["waits"], key=lambda row: row["longest_ns"])
    assert rows(SAMPLES, wait) == [(frame["name"], frame["file"] or None, frame["line"] or None)
                                   for frame in longest["frames"]]

    trail = record(tmp_path, sys.executable, "-c",
                   "import time; held = b'x' * (100 << 20); time.sleep(0.3)").trail
    profile = report(trail)
    peaks = [(profile["processes"][row["process"]]["pid"], row["peak"])
             for row in profile["resources"] if row["name"] == "memory"]
    assert peaks and rows(trail, memory) == peaks
    assert_formats_agree(tmp_path, trail)


@pytest.mark.parametrize("options, words", [
    (["-o", "out.csv", "--full"], "--full is for timelines"),
    (["--to", "pprof", "--split"], "--split is for timelines"),
    (["--to", "sqlite", "--max-slices", "500"], "--max-slices is for timelines"),
    (["--metric", "calls"], "means nothing for perfetto"),
    (["--to", "folded", "--metric", "time"], "call_time, gpu_time"),
    (["--to", "sqlite", "--records", "call"], "means nothing for sqlite"),
    (["--to", "csv", "--records", "call,kernel"], "'kernel' is not a type of record: call, "),
], ids=str)
def test_misuse_gets_one_line(tmp_path, options, words):
    [line] = ticktrail("export", EVERYTHING, *options, status=2, cwd=tmp_path).stderr.splitlines()
    assert words in line and not os.listdir(tmp_path)


@pytest.mark.parametrize("extension", EXTENSIONS)
def test_a_failure_keeps_the_old_file(tmp_path, extension):
    path = tmp_path / f"out.{extension}"
    path.write_text("precious")
    [line] = ticktrail("export", EVERYTHING, "-o", path, status=1,
                       preexec_fn=limit("FSIZE", 1000)).stderr.splitlines()
    assert line == f"ticktrail: cannot write {path}: File too large"
    assert os.listdir(tmp_path) == [path.name] and path.read_text() == "precious"


def test_a_failure_while_reading_leaves_nothing(tmp_path):
    trail = record(tmp_path, pretend_gpu()).trail
    for extension in EXTENSIONS:
        ticktrail("export", trail, "--strict-times", "-o", tmp_path / f"out.{extension}", status=1)
    assert os.listdir(tmp_path) == [trail.name]


def test_sqlite_needs_a_plain_file_that_is_not_in_use(tmp_path):
    os.mkfifo(tmp_path / "pipe")
    for output in "-", tmp_path / "pipe":
        assert "needs a plain file" in \
            ticktrail("export", SAMPLES, "--to", "sqlite", "-o", output, status=1).stderr
    (tmp_path / "file:a?b").mkdir()
    ticktrail("export", SAMPLES, "-o", "file:a?b/out.db", cwd=tmp_path)
    path = tmp_path / "file:a?b/out.db"
    before = path.read_bytes()
    path.with_name("out.db-wal").write_text("another program's changes")
    assert "is in use" in ticktrail("export", EVERYTHING, "-o", path, status=1).stderr
    assert path.read_bytes() == before and before.startswith(b"SQLite format 3")


def test_record_does_not_load_sqlite():
    assert "sqlite" not in harness.run("ldd", harness.TICKTRAIL).stdout
