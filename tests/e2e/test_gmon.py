"""export --to gmon, checked by gprof, and gmon files as the input of report."""

import random
import shutil
import struct

import pytest

from gprof import gprof, graph_arcs, graph_counts, percents, seconds
from harness import arcs, compile_library, compile_program, counts, record, report, run, ticktrail

SOURCES = "gmon/main.c", "gmon/other.c"
LAYOUTS = {"pie": ("-fPIE", "-pie"), "fixed": ("-fno-PIE", "-no-pie")}


def expected_arcs(rounds):
    return {("main", "heavy"): 1, ("main", "light"): 1, ("main", "twin"): 3 * rounds,
            ("main", "other"): rounds, ("other", "twin"): 5 * rounds}


FROM_OUTSIDE = {("_start", "main"): 1, ("_start", "on_thread"): 1}


def export(trail, *options):
    path = trail.with_name("gmon.out")
    ticktrail("export", trail, "-o", path, *options)
    return path


def assert_same_times(text, rows):
    """gprof prints hundredths of a second, and shares of ticks that last 0.1 ms."""
    self_ns = {name: sum(row["self_ns"] for row in rows if row["name"] == name)
               for name in ("heavy", "light")}
    for name in self_ns:
        assert self_ns[name] > 0
        assert seconds(text)[name] == pytest.approx(self_ns[name] / 1e9, abs=0.0052)
    shares = percents(text)
    assert shares["heavy"] / (shares["heavy"] + shares["light"]) == \
        pytest.approx(self_ns["heavy"] / sum(self_ns.values()), abs=0.002)


@pytest.mark.parametrize("layout", LAYOUTS)
def test_gprof_has_the_calls_and_times_of_a_traced_run(tmp_path, compiler, layout):
    program = compile_program(*SOURCES, compiler=compiler, flags=LAYOUTS[layout])
    trail = record(tmp_path, program, 7).trail
    profile = report(trail)
    text = gprof(program, export(trail))
    assert arcs(profile) == expected_arcs(7)
    assert graph_arcs(text) == {**arcs(profile), **FROM_OUTSIDE}
    assert graph_counts(text) == counts(profile)
    assert_same_times(text, profile["functions"])
    twins = [line.split()[3] for line in text.splitlines() if line.endswith(" twin")]
    assert sorted(twins) == ["21", "35"]


# Without -g nothing counts as inlined, so the report's rows are gprof's.
@pytest.mark.parametrize("hooks, flags", [("flags", ("-g0",)), ("none", ("-g0", "-pg"))])
def test_counted_runs_have_exact_calls_and_sampled_times(tmp_path, hooks, flags):
    program = compile_program(*SOURCES, hooks=hooks, flags=flags)
    trail = record(tmp_path, program, 300000, options=("--hot", "count")).trail
    profile = report(trail)
    text = gprof(program, export(trail))
    assert graph_arcs(text) == {**expected_arcs(300000), **FROM_OUTSIDE}
    assert_same_times(text, profile["samples"])


@pytest.mark.parametrize("layout", LAYOUTS)
def test_a_sampled_run_has_times_and_no_calls(tmp_path, layout):
    program = compile_program(*SOURCES, hooks="none", flags=("-g0", *LAYOUTS[layout]))
    trail = record(tmp_path, program).trail
    text = gprof(program, export(trail), options=("--flat-profile", "--graph"))
    assert graph_arcs(text) == {}
    assert_same_times(text, report(trail)["samples"])


def test_inlined_code_goes_to_the_function_that_holds_it(tmp_path):
    program = compile_program(*SOURCES, hooks="none")
    trail = record(tmp_path, program).trail
    rows = {row["name"]: row for row in report(trail)["samples"]}
    times = seconds(gprof(program, export(trail)))
    self_ns = sum(rows[name]["self_ns"] for name in ("spin", "heavy", "light"))
    assert rows["spin"]["self_ns"] > self_ns / 2
    assert times["heavy"] + times["light"] == pytest.approx(self_ns / 1e9, abs=0.0104)


def test_recursion_and_the_way_back(tmp_path):
    program = compile_program("fib.c")
    trail = record(tmp_path, program, 20).trail
    path = export(trail)
    assert graph_counts(gprof(program, path)) == {"main": 1, "fib": 21891}
    profile = report(program, path)
    assert counts(profile) == {"main": 1, "fib": 21891}
    assert arcs(profile) == arcs(report(trail))


def test_a_copy_that_gprof_cannot_name_is_not_charged_to_its_neighbour(tmp_path):
    program = compile_program("gmon/cloned.c")
    assert "cloned.isra.0" in run("nm", program).stdout
    trail = record(tmp_path, program).trail
    stderr = ticktrail("export", trail, "--to", "gmon").stderr
    assert "left out 1 function" in stderr and "such as cloned: gprof cannot name" in stderr
    assert graph_counts(gprof(program, tmp_path / "run.gmon")) == \
        {"main": 1, "before": 1, "leaf": 4}


def test_a_librarys_functions_are_left_out_and_named(tmp_path):
    program = compile_program("gmon/main.c", flags=(compile_library("gmon/other.c"),))
    trail = record(tmp_path, program, 2).trail
    stderr = ticktrail("export", trail, "--to", "gmon").stderr
    assert "left out 2 functions" in stderr and "only the executable's own" in stderr
    assert graph_counts(gprof(program, tmp_path / "run.gmon")) == \
        {"main": 1, "heavy": 1, "light": 1, "twin": 6, "on_thread": 1}


def test_processes_add_up_or_get_a_file_each(tmp_path):
    fib, cloned = compile_program("fib.c"), compile_program("gmon/cloned.c", level="-O0")
    trail = record(tmp_path, "sh", "-c", '"$0" 10; "$1"; "$0" 11', fib, cloned).trail
    stderr = ticktrail("export", trail, "--to", "gmon").stderr
    assert f"this one has {fib}. Others are left out, such as {cloned}" in stderr
    assert graph_counts(gprof(fib, tmp_path / "run.gmon")) == {"main": 2, "fib": 177 + 287}

    ticktrail("export", trail, "--to", "gmon", "--per-process", "-o", tmp_path / "gmon")
    lines = (tmp_path / "gmon-executables.txt").read_text().splitlines()
    found = []
    for pid, executable in (line.split(" ", 1) for line in lines):
        calls = graph_counts(gprof(executable, tmp_path / f"gmon.{pid}"))
        assert calls == counts(report(trail, "--thread", f"pid:{pid}"))
        found.append((executable, sum(calls.values())))
    assert sorted(found) == sorted([(str(fib), 178), (str(fib), 288), (str(cloned), 10)])
    assert len(list(tmp_path.glob("gmon.*"))) == 3


def test_equal_pids_in_two_trails_share_a_file(tmp_path):
    program = compile_program("fib.c")
    trail = record(tmp_path, program, 10).trail
    other = shutil.copy(trail, tmp_path / "other.trail")
    stderr = ticktrail("export", trail, other, "--to", "gmon", "--per-process", "-o",
                       tmp_path / "gmon").stderr
    assert "its file adds them up" in stderr
    assert graph_counts(gprof(program, *tmp_path.glob("gmon.*"))) == {"main": 2, "fib": 2 * 177}


def test_the_executable_must_be_the_build_that_ran(tmp_path):
    program = shutil.copy(compile_program("fib.c"), tmp_path / "app")
    trail = record(tmp_path, program, 10).trail
    elsewhere = tmp_path / "elsewhere"
    elsewhere.mkdir()
    moved = program.rename(elsewhere / "app")

    def refusal():
        return ticktrail("export", trail, "--to", "gmon", status=1, cwd=tmp_path).stderr

    assert f"cannot open {program}" in refusal()
    shutil.copy(compile_program("fib.c", level="-O0"), program)
    assert f"{program} has been rebuilt" in refusal()
    run("strip", "-o", program, moved)
    assert f"{program} has been stripped" in refusal()
    assert not (tmp_path / "run.gmon").exists()
    assert "app is a program" in \
        ticktrail("export", trail, "--to", "gmon", "-o", "app", cwd=elsewhere, status=1).stderr
    ticktrail("export", trail, "--to", "gmon", cwd=elsewhere)
    assert graph_counts(gprof(moved, tmp_path / "run.gmon")) == {"main": 1, "fib": 177}


def test_misuse_of_the_export(tmp_path):
    trail = record(tmp_path, "true", options=("--sampler", "off")).trail
    assert "nothing for gprof" in ticktrail("export", trail, "--to", "gmon", status=1).stderr
    assert "is for gmon" in ticktrail("export", trail, "--per-process", status=2).stderr
    assert "standard output" in ticktrail("export", trail, "--to", "gmon", "--per-process", "-o",
                                          "-", status=2).stderr


def run_with_gprof(folder, program, *arguments):
    before = set(folder.glob("gmon.*"))
    run(program, *arguments, cwd=folder, env={"GMON_OUT_PREFIX": "gmon"})
    path, = set(folder.glob("gmon.*")) - before
    return path


@pytest.mark.parametrize("compiler, level, flags", [
    ("gcc", "-O2", LAYOUTS["pie"]), ("gcc", "-O0", LAYOUTS["fixed"]), ("gcc", "-Os", ("-mfentry",)),
    ("clang", "-O2", ())])
def test_report_reads_what_glibc_wrote(tmp_path, compiler, level, flags):
    program = compile_program(*SOURCES, compiler=compiler, level=level, hooks="none",
                              flags=("-pg", *flags))
    path = run_with_gprof(tmp_path, program, 7)
    profile, text = report(program, path), gprof(program, path)
    assert arcs(profile) == expected_arcs(7)
    assert counts(profile) == graph_counts(text)
    assert report(path, program) == profile
    assert profile["complete"] and [row["pid"] for row in profile["threads"]] == \
        [int(path.suffix[1:])]
    # gprof shares out a bin that two functions meet in, and its rounding makes bins 2 bytes wide.
    sampled = {row["name"]: row["self_ns"] / 1e9 for row in profile["samples"]}
    assert sampled["heavy"] == pytest.approx(seconds(text)["heavy"], abs=0.025)


@pytest.fixture(scope="module")
def pair(tmp_path_factory):
    program = compile_program("fib.c", hooks="none", flags=("-pg",))
    return program, run_with_gprof(tmp_path_factory.mktemp("pair"), program, 20)


def test_several_files_add_up_and_every_reader_takes_them(tmp_path, pair):
    program, first = pair
    second = run_with_gprof(tmp_path, program, 10)
    assert counts(report(first, program, second)) == {"fib": 21891 + 177}
    run("gprof", "--sum", program, first, second, cwd=tmp_path)
    assert counts(report(program, tmp_path / "gmon.sum")) == {"fib": 21891 + 177}
    assert "21,891  fib" in ticktrail("report", "--graph", program, first).stdout
    assert f"File        {first}" in ticktrail("info", program, first).stdout
    ticktrail("export", program, first, "-o", tmp_path / "report.html")
    assert "export reads" in ticktrail("export", program, second, "--to", "gmon", "-o", second,
                                       status=1).stderr


def address_of(program, name):
    return next(int(line.split()[0], 16) for line in run("nm", program).stdout.splitlines()
                if line.endswith(" " + name))


def test_figures_beyond_a_records_fields(tmp_path, pair):
    program, path = pair
    fib, main = address_of(program, "fib"), address_of(program, "main")
    histogram = struct.pack("<BQQII15scH", 0, fib, fib + 2, 1, 100, b"seconds", b"s", 65535)
    arc = struct.pack("<BQQI", 1, main, fib, 2**32 - 1)
    large = tmp_path / "large"
    large.write_bytes(path.read_bytes()[:20] + 2 * histogram + 3 * arc)
    profile = report(program, large)
    assert arcs(profile) == {("main", "fib"): 3 * (2**32 - 1)}
    assert [(row["name"], row["self"], row["self_ns"]) for row in profile["samples"]] == \
        [("fib", 131070, 1310700000000)]
    ticktrail("export", program, large, "-o", tmp_path / "gmon.out")
    text = gprof(program, tmp_path / "gmon.out")
    assert graph_arcs(text) == arcs(profile) and seconds(text)["fib"] == 1310.70


def test_a_pair_that_does_not_match_is_refused(tmp_path, pair):
    program, path = pair

    def refusal(*paths):
        result = ticktrail("report", *paths, status=1)
        assert result.stdout == ""
        return result.stderr

    other = compile_program(*SOURCES, hooks="none", flags=("-pg",))
    assert f"was not written by this build of {other}: it profiles code" in refusal(other, path)
    assert "not linked with -pg" in refusal(compile_program("fib.c", hooks="none"), path)
    # The same size, as a small change leaves it, but with a function in another place.
    data = bytearray(path.read_bytes())
    data[-12] ^= 2
    (tmp_path / "shifted").write_bytes(data)
    assert "where the executable has no hook" in refusal(program, tmp_path / "shifted")
    exported = export(record(tmp_path, compile_program("fib.c"), 5).trail)
    assert "the build ids differ" in refusal(program, exported)

    run("strip", "-o", tmp_path / "stripped", program)
    assert "has been stripped" in refusal(tmp_path / "stripped", path)
    assert "not an executable" in refusal(compile_library("gmon/other.c"), path)
    assert "not an ELF file" in refusal(tmp_path / "run.trail", path)
    assert "Name its executable too" in refusal(path)
    assert "diff compares trails" in ticktrail("diff", path, path, status=2).stderr
    assert "one executable and nothing else" in refusal(program, other, path)
    assert f"cannot open {tmp_path / 'absent'}" in refusal(program, tmp_path / "absent")
    assert f"cannot open {tmp_path / 'absent'}" in refusal(tmp_path / "absent", path)


def test_damage_gives_a_report_or_one_clear_error(tmp_path, pair):
    program, path = pair
    data, damaged = path.read_bytes(), tmp_path / "damaged"
    for size in 6, 19, 20, 21, 50, 100, len(data) - 1:
        damaged.write_bytes(data[:size])
        assert "is cut short" in ticktrail("report", program, damaged, status=1).stderr
    generator = random.Random(1)
    fields = [*range(4, 63), *range(len(data) - 42, len(data))]
    for _ in range(60):
        changed = bytearray(data)
        for place in generator.sample(fields, 2):
            changed[place] = generator.choice((0, 1, 2, 127, 255))
        damaged.write_bytes(changed)
        result = ticktrail("report", "--graph", "--lines", program, damaged, status=None)
        assert (result.returncode, len(result.stderr.splitlines())) in ((0, 0), (1, 1))
