"""Exports trails, and reads each format with its real reader."""

import collections
import csv
import functools
import json
import os
import re
from pathlib import Path
from xml.etree import ElementTree

import harness

FIXTURES = harness.ROOT / "tests" / "fixtures"
EVERYTHING, SAMPLES = FIXTURES / "format-1/everything.trail", FIXTURES / "format-1/samples.trail"
FIXTURE_SELECTIONS = {
    "everything": [EVERYTHING],
    "window": [EVERYTHING, "--from", "0.7s", "--to", "2.726s"],
    "range": [EVERYTHING, "--range", "step#3"],
    "thread": [EVERYTHING, "--thread", "pid:16034"],
    "samples": [SAMPLES],
}

# Debian's libdevel-nytprof-perl has a copy of the original flame graph tool.
FLAMEGRAPH = Path("/usr/share/perl5/Devel/NYTProf/flamegraph.pl")
_SVG = "{http://www.w3.org/2000/svg}"

csv.field_size_limit(1 << 24)


def export(folder, extension, *arguments):
    output = Path(folder) / f"out.{extension}"
    harness.ticktrail("export", *arguments, "-o", output)
    return output


@functools.lru_cache(maxsize=None)
def _go():
    return harness.run(harness.ROOT / "scripts" / "fetch-go", harness.BUILD / "go",
                       timeout=600).stdout.strip()


def pprof(path, *options):
    harness.need(_go(), "micromamba or Go")
    result = harness.run(_go(), "tool", "pprof", *options, path,
                         env={"HOME": path.parent, "GOROOT": ""})
    assert not [line for line in result.stderr.splitlines()
                if not line.startswith(("Main binary filename not", "tagfocus:Interpreted"))]
    return result.stdout


def pprof_top(path, metric, *options):
    """(flat, cum) by name."""
    text = pprof(path, "-top", "-nodefraction=0", "-nodecount=100000", f"-sample_index={metric}",
                 *(["-unit=ns"] if metric.endswith("_time") else []), *options)
    rows = re.findall(r"^ *(\d+)(?:ns)? +\S+% +\S+% +(\d+)(?:ns)? +\S+%  (.*)$", text, re.MULTILINE)
    return {re.sub(r" \((partial-)?inline\)$", "", name): (int(flat), int(cum))
            for flat, cum, name in rows}


def folded(path):
    """Values by tuple of frames."""
    stacks = collections.Counter()
    for line in path.read_bytes().decode().split("\n")[:-1]:
        stack, value = line.rsplit(" ", 1)
        stacks[tuple(stack.split(";"))] += int(value)
    return dict(stacks)


def flame_graph(path):
    """The name and width of each box that the tool draws. It shows < and > as ( and )."""
    harness.need(FLAMEGRAPH.exists(), "the flame graph tool, from libdevel-nytprof-perl")
    result = harness.run("perl", FLAMEGRAPH, "--minwidth=0", path)
    assert result.stderr == ""
    # It may cut a box's caption in the middle of a character.
    svg = ElementTree.fromstring(result.stdout.encode(errors="replace"))
    boxes = (re.fullmatch(r"(.*) \(([\d,]+) samples, [\d.]+%\)", title.text)
             for title in svg.iter(f"{_SVG}title"))
    return sorted((box[1], int(box[2].replace(",", ""))) for box in boxes)


def sql(path, query):
    """Rows as dictionaries."""
    return json.loads(harness.run("sqlite3", "-batch", "-init", os.devnull, "-readonly", "-json",
                                  path, query).stdout or "[]")


def ndjson(path):
    def refuse(word):
        raise ValueError(f"{word} is not JSON")

    lines = path.read_bytes().decode().split("\n")
    assert lines.pop() == ""
    return [json.loads(line, parse_constant=refuse) for line in lines]


def csv_rows(path):
    """Without empty cells, and without the quote that guards a name."""
    with open(path, encoding="utf-8", newline="") as file:
        header, *rows = csv.reader(file, strict=True)
    assert {len(row) for row in rows} <= {len(header)}
    return [{key: cell.removeprefix("'") for key, cell in zip(header, row) if cell} for row in rows]


def of_type(records, wanted):
    return [record for record in records if record["type"] == wanted]
