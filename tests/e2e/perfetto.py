"""Exports trails and queries the result with Perfetto's own engine."""

import os
from pathlib import Path

import harness

# Slices, with the name of their track, its thread's and its process's.
SLICES = """(select slice.*, track.name as track, thread.utid, thread.name as thread, process.upid,
                    process.name as process
             from slice join track on track.id = slice.track_id
             left join thread_track on thread_track.id = track.id
             left join process_track on process_track.id = track.id
             left join thread on thread.utid = thread_track.utid
             left join process on process.upid = coalesce(thread.upid, process_track.upid))"""

# Arrows, from the slice `origin` to the slice `target`.
ARROWS = """flow join slice origin on origin.id = flow.slice_out
            join slice target on target.id = flow.slice_in"""

# The category of each table of a JSON report.
CATEGORIES = {"functions": "function", "ranges": "range", "api_calls": "api", "kernels": "kernel",
              "copies": "copy"}

_END = "-- end of rows --"


def pretend_gpu():
    return harness.compile_program("export/pretend_gpu.c", hooks="none",
                                   flags=[f"-I{harness.ROOT / 'src'}"])


def export(trail, *options, name="out.pftrace"):
    output = Path(trail).with_name(name)
    harness.ticktrail("export", trail, "-o", output, *options)
    return output


def _cell(text):
    for kind in (int, float):
        try:
            return kind(text)
        except ValueError:
            pass
    return None if text == "NULL" else text


def query(trace, *statements, timeout=120):
    """A list of rows for each statement. Any complaint from the importer fails the test."""
    harness.need(os.environ.get("PERFETTO_DIST"), "PERFETTO_DIST, which `make test` sets")
    words = [word for statement in statements for word in (statement, f"select '{_END}'")]
    output = harness.run("node", harness.ROOT / "tests" / "perfetto" / "sql.mjs", trace, *words,
                         timeout=timeout).stdout
    return [[tuple(map(_cell, line.split("\t"))) for line in rows.split("\n")[:-1]]
            for rows in output.split(_END + "\n")[:-1]]


def arg(key, table=""):
    """SQL for the value of a slice's argument."""
    return f"extract_arg({table and table + '.'}arg_set_id, 'debug.{key}')"


# Inherited frames are drawn, but the report does not count them as calls.
COUNTS = f"""select category, name, count(*) from slice
             where {arg('inherited')} is null group by 1, 2"""


def assert_counts(rows, profile):
    """The rows of COUNTS agree with every table of the report."""
    for table, category in CATEGORIES.items():
        assert {name: count for kind, name, count in rows if kind == category} == \
            {name: count for name, count in harness.counts(profile, table).items() if count}, table
