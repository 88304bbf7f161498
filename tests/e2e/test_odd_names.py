"""Whatever bytes a name has, it stays text in every output."""

import contextlib
import csv
import io
import json
import os
import re
import unicodedata

import pytest

import harness
import perfetto
from browser import Browser, Page
from exported import csv_rows, export, flame_graph, folded, ndjson, of_type, pprof, pprof_top, sql
from harness import compile_program, record, report, ticktrail
from made_trail import MS, UNFINISHED, MadeTrail, frame
from scripted_trail import Script
from test_colour import on_terminal

MARKUP = "</script><img src=x onerror=alert(1)>&lt;<!--"
LONG = "long" + "x" * 100_000
# Each name's bytes, its text in data, and its text for people if that differs.
ODD = [
    (b"quo\"t'e,s`;\\", "quo\"t'e,s`;\\", None),
    (MARKUP.encode(), MARKUP, None),
    (b"a\r\nFORGED\tline", "a\r\nFORGED\tline", "a\\x0d\\x0aFORGED\\x09line"),
    (b"\x1b[2J\x1b]0;title\x07", "\x1b[2J\x1b]0;title\x07", "\\x1b[2J\\x1b]0;title\\x07"),
    (b"\xc2\x9b2J\xe2\x80\xae", "\x9b2J\u202e", "\\xc2\\x9b2J\\xe2\\x80\\xae"),
    (b"=1+1", "=1+1", None),
    (b"bad\xff\xc0\x80\xed\xa0\x80\xc3", "bad\\xff\\xc0\\x80\\xed\\xa0\\x80\\xc3", None),
    (b"%s%n'); DROP TABLE names; --", "%s%n'); DROP TABLE names; --", None),
    ("#\u00e9tape 3".encode(), "#\u00e9tape 3", None),
    (LONG.encode(), LONG, None),
]
RAW = [raw for raw, _, _ in ODD]
DATA = {data for _, data, _ in ODD}
SHOWN = {shown or data for _, data, shown in ODD}
FOLDED = {name.replace(";", "\\x3b").replace("#", "\\x23").replace(" 3", "_3") for name in SHOWN}
# It names the program and its trail, and so a process and a module.
FILE_NAME = os.fsdecode(b"=\"<b>\nFORGED\x1b[2J\xff")

VIEWS = {
    "traced": ["--flat", "--tree", "--graph", "--stacks", "--gpu", "--api-calls"],
    "sampled": ["--flat", "--tree", "--graph", "--stacks", "--lines", "--waits"],
}
EACH_VIEW = pytest.mark.parametrize("kind, view", [(kind, view) for kind in VIEWS
                                                   for view in VIEWS[kind]])
EACH_KIND = pytest.mark.parametrize("kind", VIEWS)


def record_traced(folder):
    program = folder / FILE_NAME
    built = compile_program("export/odd_names.c", level="-O0",
                            flags=["-g0", "-D_GNU_SOURCE", f"-I{harness.ROOT / 'src'}"])
    harness.run("objcopy", *(b"--redefine-sym=function%d=%s" % pair for pair in enumerate(RAW)),
                built, program)
    recording = record(folder, program, *RAW, name=FILE_NAME + ".trail",
                       options=["--sampler", "off"])
    assert_inert(recording.stderr)
    return recording.trail


def make_sampled(folder):
    made = MadeTrail(100 * MS, threads=RAW)
    for i, name in enumerate(RAW):
        odd = frame(name, 7, file=name, module=name)
        made.sample(i, "main", odd, frame(name, 9, file=name, module=name, inlined=True), thread=i)
        made.stretch(0, 100 * MS, running=MS, thread=i)
        made.wait(MS, 100 * MS, "main", odd, odd, thread=i, flags=UNFINISHED)
    return made.write(folder / "sampled.trail")


@pytest.fixture(scope="module")
def trails(tmp_path_factory):
    folder = tmp_path_factory.mktemp("odd")
    return {"traced": record_traced(folder), "sampled": make_sampled(folder)}


def assert_inert(text, allowed="\n"):
    """It is UTF-8, no character steers a terminal, and no name starts a line of its own."""
    assert {character for character in set(text) - set(allowed)
            if unicodedata.category(character) in ("Cc", "Cf", "Cs", "Zl", "Zp")} == set()
    assert not re.search("^ *FORGED", text, re.MULTILINE)


def output_of(*arguments, **options):
    """With its line ends as they are."""
    with open(os.memfd_create("stdout"), "w+b") as stdout:
        assert_inert(ticktrail(*arguments, stdout=stdout, **options).stderr)
        stdout.seek(0)
        return stdout.read().decode()


def shown_on_terminal(*arguments):
    return on_terminal("stdout", *arguments, env={"NO_COLOR": "1"})[0]


def strings_in(value):
    if isinstance(value, (dict, list)):
        return set().union(*map(strings_in, value.values() if isinstance(value, dict) else value))
    return {value} if isinstance(value, str) else set()


def assert_json_has_the_names(*arguments):
    parsed = json.loads(output_of(*arguments, "--format", "json"))
    assert DATA <= strings_in(parsed)
    shown = shown_on_terminal(*arguments, "--format", "json")
    assert_inert(shown)
    assert json.loads(shown) == parsed


def cells_of(text):
    """No cell that a spreadsheet would run, and no row that a name has broken."""
    rows = list(csv.reader(io.StringIO(text, newline=""), strict=True))
    assert len({len(row) for row in rows}) == 1
    cells = {cell for row in rows for cell in row}
    assert not [cell for cell in cells if re.match(r" *[-=+@\t\r\n](?![\d.]+$)", cell)]
    return {cell.removeprefix("'") for cell in cells}


def assert_csv_has_the_names(*arguments):
    assert DATA <= cells_of(output_of(*arguments, "--format", "csv"))
    shown = shown_on_terminal(*arguments, "--format", "csv")
    assert_inert(shown.replace("\r\n", "\n"))
    assert SHOWN <= cells_of(shown)


def assert_shortened(text):
    assert_inert(text)
    assert max(map(len, text.split("\n"))) < 200


@EACH_VIEW
def test_text_report(trails, kind, view):
    whole = output_of("report", view, "--full-names", "--limit", "all", trails[kind])
    assert_inert(whole)
    assert {name[:60] for name in SHOWN if name not in whole} == set()
    # The list of API calls is for a pager or grep, and shortens nothing.
    if view != "--api-calls":
        assert_shortened(output_of("report", view, trails[kind], env={"COLUMNS": 120}))


@EACH_VIEW
def test_json_report(trails, kind, view):
    assert_json_has_the_names("report", view, trails[kind])


@EACH_VIEW
def test_csv_report(trails, kind, view):
    if view != "--api-calls":
        assert_csv_has_the_names("report", view, trails[kind])


def test_every_kind_of_name_arrives(trails):
    profile = report(trails["traced"])
    for table in ("functions", "ranges", "marks", "counters", "api_calls", "kernels", "copies",
                  "threads", "devices"):
        assert DATA <= {row["name"] for row in profile[table]}, table
    assert all(name in profile["files"][0]["command"] for name in DATA - {LONG} if "'" not in name)


@EACH_KIND
def test_info(trails, kind):
    assert_inert(output_of("info", trails[kind]))
    whole = output_of("info", "--all", trails[kind])
    assert_inert(whole)
    assert {name[:60] for name in SHOWN if name not in whole} == set()
    assert_json_has_the_names("info", trails[kind])


@EACH_KIND
def test_diff(trails, kind):
    arguments = "diff", "--all", "--min-share", "0%", trails[kind], trails[kind]
    text = output_of(*arguments, env={"COLUMNS": 120})
    assert_shortened(text)
    assert "a\\x0d\\x0aFORGED" in text
    assert_json_has_the_names(*arguments)
    assert_csv_has_the_names(*arguments)


@pytest.mark.parametrize("option", ["--range", "--thread"])
def test_errors_that_repeat_a_name(trails, option):
    for name in RAW:
        stderr = ticktrail("report", option, name + b"?!", trails["traced"], status=1).stderr
        assert_inert(stderr)
        assert stderr.count("\n") == 1


def test_every_format_is_tested_here_and_names_its_file_safely(trails):
    formats = re.findall(r"^  (\w+) +\.?\S+  +\w", output_of("export", "--help"), re.MULTILINE)
    assert {name for name in formats if f"test_{name}" not in globals()} == set()
    for name in formats:
        assert output_of("export", trails["traced"], "--to", name) == ""


@EACH_KIND
def test_pprof(trails, kind, tmp_path):
    path = export(tmp_path, "pb.gz", trails[kind])
    for metric in ("calls", "ranges", "gpu_time") if kind == "traced" else ("samples", "waits"):
        assert SHOWN <= set(pprof_top(path, metric)), metric
    assert_inert(pprof(path, "-raw"))


@EACH_KIND
def test_folded(trails, kind, tmp_path):
    path = export(tmp_path, "folded", trails[kind])
    assert_inert(path.read_bytes().decode())
    stacks = folded(path)
    assert FOLDED <= {stack[-1] for stack in stacks}
    boxes = flame_graph(path)
    assert ("all", sum(stacks.values())) in boxes
    assert {name.translate(str.maketrans("<>", "()")) for name in FOLDED} <= \
        {name for name, _ in boxes}


def assert_records_have_the_names(kind, records_of):
    types = {"traced": ["call", "range", "mark", "counter", "operation", "thread", "device"],
             "sampled": ["sample", "wait", "frame", "thread"]}
    for name in types[kind]:
        assert DATA <= {row["name"] for row in records_of(name)}, name
    if kind == "sampled":
        assert DATA <= {row.get("file") for row in records_of("frame")}
        return
    args = [row["args"] for row in records_of("mark") if row.get("args")]
    assert sorted(item for each in args for item in
                  (json.loads(each) if isinstance(each, str) else each).items()) == \
        sorted((name, name) for name in DATA)


@EACH_KIND
def test_ndjson(trails, kind, tmp_path):
    records = ndjson(export(tmp_path, "ndjson", trails[kind]))
    assert_records_have_the_names(kind, lambda name: of_type(records, name))


@EACH_KIND
def test_csv(trails, kind, tmp_path):
    path = export(tmp_path, "csv", trails[kind])
    assert DATA <= cells_of(path.read_bytes().decode())
    records = csv_rows(path)
    assert_records_have_the_names(kind, lambda name: of_type(records, name))


@EACH_KIND
def test_sqlite(trails, kind, tmp_path):
    path = export(tmp_path, "sqlite", trails[kind])
    assert_records_have_the_names(kind, lambda name: sql(path, f"SELECT * FROM {name}s"))


@EACH_KIND
def test_perfetto(trails, kind, tmp_path):
    tables = ["slice", "thread"] + ["counter_track"] * (kind == "traced")
    found = perfetto.query(export(tmp_path, "pftrace", trails[kind]),
                           *(f"select distinct 'x' || hex(name) from {table}" for table in tables))
    for table, rows in zip(tables, found):
        assert DATA <= {bytes.fromhex(name[1:]).decode() for name, in rows}, table


def test_gmon(trails, tmp_path):
    """The file holds no names: gprof and `report` both take them from the executable."""
    program = trails["traced"].with_name(FILE_NAME)
    path = export(tmp_path, "gmon", trails["traced"])
    assert DATA <= {row["name"] for row in report(program, path)["functions"]}
    for view in "--flat", "--graph":
        whole = output_of("report", view, "--full-names", program, path)
        assert_inert(whole)
        assert {name[:60] for name in SHOWN if name not in whole} == set()
    output_of("export", trails["traced"], "--to", "gmon", "--per-process", "-o", tmp_path / "each")
    listing = (tmp_path / "each-executables.txt").read_bytes().decode()
    assert_inert(listing)
    assert listing.count("\n") == 1


def test_a_job(tmp_path):
    """Rank 1 is always late, in a function and a range of each name that fits a script."""
    usable = [(os.fsdecode(raw[:1000]), data[:1000], shown or data) for raw, data, shown in ODD
              if b"\n" not in raw]
    for name, data, shown in usable:
        for rank in range(2):
            script = Script(pid=100 + rank, rank=rank, size=2, host=name[:50])
            main = script.main
            for step in range(5):
                with main.range(name), main.function(name):
                    main.spend((1 + 9 * rank) * MS)
                main.call("MPI_Barrier", (10 - 9 * rank) * MS)
                main.message("collective of all", "MPI_Barrier", sequence=step, members=2)
            script.write(tmp_path)
        text = output_of("report", "--flat", "--stragglers", tmp_path, env={"COLUMNS": 120})
        assert_shortened(text)
        assert shown[:8] in text
        assert_inert(output_of("info", tmp_path))
        assert data in strings_in(report("--stragglers", tmp_path)["stragglers"])


def test_html(trails, tmp_path):
    with contextlib.closing(Browser(tmp_path / "chromium")) as browser:
        page = Page(browser)
        for trail in trails.values():
            address = export(tmp_path, "html", trail).as_uri()
            page.open(address)
            tabs = page.each("#tables [role=tab]", """(it.click(), [document.body.textContent,
                document.images.length, document.scripts.length])""")
            assert {tuple(elements) for _, *elements in tabs} == {(0, 2)}
            text = "".join(text for text, *_ in tabs)
            assert_inert(text)
            assert {name for name in SHOWN if name[:30] not in text} == set()
            assert (page.requests(), page.complaints()) == ([address], [])
