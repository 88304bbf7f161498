"""Programs that were built with plain -pg."""

import re
import signal

import pytest

from harness import arcs, compile_library, counts, lost_events, record, report, run, ticktrail
from test_hot import CALLS, RARE_EVERY, THREADS, TREE_ARCS, libraries, marks, scenes, spin_arcs

BUILDS = {
    "gcc": ("gcc", "-pg"),
    "gcc, not PIE": ("gcc", "-pg", "-fno-pie", "-no-pie"),
    "gcc, fentry": ("gcc", "-pg", "-mfentry"),
    "clang": ("clang", "-pg"),
    "clang, fentry": ("clang", "-pg", "-mfentry"),
}


def build(name="gcc", *more):
    compiler, *flags = BUILDS[name]
    return scenes(compiler=compiler, hooks="none", flags=(*flags, *more))


def gprofs_counts(folder, program):
    """With the calls of a function to itself, which gprof shows after a plus."""
    graph = run("gprof", "--brief", "--graph", program, cwd=folder).stdout
    rows = re.findall(r"^\[\d+\] +\S+ +\S+ +\S+ +([\d+]+) +(\w+)", graph, re.MULTILINE)
    return {name: sum(map(int, calls.split("+"))) for calls, name in rows}


@pytest.mark.parametrize("name", BUILDS)
def test_counts_are_gprofs_and_so_is_gmon_out(tmp_path, name):
    program = build(name)
    run(program, "tree", cwd=tmp_path)
    untraced = gprofs_counts(tmp_path, program)
    (tmp_path / "gmon.out").unlink()
    profile = report(record(tmp_path, program, "tree").trail)
    assert gprofs_counts(tmp_path, program) == untraced

    # gprof drops the calls that come from outside the executable.
    assert counts(profile) == {**untraced, "main": 1, "compare": CALLS // 3}
    assert arcs(profile) == {arc: calls for arc, calls in TREE_ARCS.items()
                             if arc != ("sorter", "compare")}
    assert set(marks(profile).values()) == {"pg"}
    assert all(row["calls_exact"] and not row["times_exact"] for row in profile["functions"])


def test_time_comes_from_samples(tmp_path):
    trail = record(tmp_path, build(), "steady", 300).trail
    profile = report(trail)
    sampled = {row["name_id"]: row["total"] for row in profile["samples"]}
    assert next(sampled[row["name_id"]] for row in profile["functions"] if row["name"] == "spin")
    text = ticktrail("report", trail, "--flat", "--tree").stdout
    assert re.search(r"~\S+ m?s +300  spin \[counted\]", text)
    assert "Sampled call tree" in text


def test_hot_stops_gprof_and_says_so(tmp_path):
    (tmp_path / "gmon.out").write_text("old")
    recording = record(tmp_path, build(), "spin", options=("--hot", "count"))
    assert "writes no gmon.out" in recording.stderr
    assert (tmp_path / "gmon.out").read_text() == "old"
    assert arcs(report(recording.trail)) == spin_arcs(1)


def test_skip_leaves_gprof_its_hooks(tmp_path):
    recording = record(tmp_path, build(), options=("--skip", "leaf"))
    assert recording.stdout == "intact\n"
    assert "leaf" not in counts(report(recording.trail))
    assert gprofs_counts(tmp_path, build())["leaf"] == 2 * (CALLS + CALLS // RARE_EVERY)
    without_gprof = record(tmp_path, build(), options=("--skip", "leaf", "--hot", "off"))
    assert without_gprof.stdout == "patched\n"


def test_threads_and_signals(tmp_path):
    recording = record(tmp_path, build(), "threads")
    assert arcs(report(recording.trail)) == {
        **spin_arcs(THREADS, "worker"), ("on_alarm", "leaf"): int(recording.stdout)}


def test_children(tmp_path):
    recording = record(tmp_path, build(), "family")
    assert counts(report(recording.trail))["middle"] == 4 * CALLS


def test_a_killed_program_keeps_its_counts(tmp_path):
    recording = record(tmp_path, build(), "unattended", status=-signal.SIGKILL)
    assert counts(report(recording.trail))["middle"] == 3 * CALLS


@pytest.mark.parametrize("exports", [(), ("-rdynamic",)])
def test_opened_libraries_even_if_the_program_hides_their_start(tmp_path, exports):
    recording = record(tmp_path, build("gcc", *exports), "libraries",
                       *libraries(hooks="none", flags=("-pg",)))
    assert recording.stdout == "300000\n" * 3
    profile = report(recording.trail)
    assert {arc: calls for arc, calls in arcs(profile).items() if arc[0] == "run"} == {
        ("run", "one"): 2 * CALLS, ("run", "two"): CALLS}
    assert (counts(profile)["run"], lost_events(profile)) == (3, 0)


def test_a_library_may_have_a_variable_named_mcount(tmp_path):
    library = compile_library("hot/library.c", hooks="none", flags=("-Dsum=mcount", "-Dstatic="))
    program = scenes(hooks="none", flags=("-Wl,--no-as-needed", library))
    assert record(tmp_path, program, "libraries", library).stdout == "300000\n"
