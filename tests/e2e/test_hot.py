"""record --hot: the counts are those of tests/programs/hot/scenes.c."""

import csv
import io
import json
import re
import signal

import pytest

import perfetto
from harness import (arcs, compile_library, compile_program, counts, lost_events, record, report,
                     ticktrail)

CALLS = 600_000
RARE_EVERY = 20_000
THREADS = 3
BUILDS = {
    "gcc": {},
    "gcc, not PIE": dict(flags=("-fno-pie", "-no-pie")),
    "gcc, static": dict(flags=("-static",)),
    "clang": dict(compiler="clang"),
    "plain hooks": dict(hooks="plain"),
    "plain hooks, no PLT": dict(hooks="plain", flags=("-fno-plt",)),
    "plain hooks, clang at -O0": dict(hooks="plain", compiler="clang", level="-O0"),
}


def scenes(**options):
    return compile_program("hot/scenes.c", **options)


def libraries(**options):
    return [compile_library("hot/library.c", flags=(f"-DSTEP={name}", *options.get("flags", ())),
                            name=f"lib{name}.so", hooks=options.get("hooks", "flags"))
            for name in ("one", "two", "one")]


def spin_arcs(times, caller="main"):
    rares = times * CALLS // RARE_EVERY
    return {(caller, "spin"): times, ("spin", "middle"): times * CALLS, ("middle", "rare"): rares,
            ("middle", "leaf"): times * CALLS, ("rare", "leaf"): rares}


TREE_ARCS = {
    **spin_arcs(1, "tree"), ("main", "tree"): 1, ("tree", "nest"): 1, ("nest", "nest"): CALLS,
    ("nest", "rare"): 1, ("tree", "catcher"): CALLS // 3, ("catcher", "thrower"): CALLS // 3,
    ("catcher", "rare"): 10, ("tree", "sorter"): CALLS // 3, ("sorter", "compare"): CALLS // 3,
    ("compare", "leaf"): CALLS // 3, ("tree", "rare"): 1, ("rare", "leaf"): 42}


def hot(folder, policy, *command, options=(), **run_options):
    recording = record(folder, *command, options=("--hot", policy, *options), **run_options)
    profile = report(recording.trail, "--tree")
    assert (lost_events(profile), profile["complete"]) == (0, True)
    return recording, profile


def marks(profile):
    return {row["name"]: row["hooks"] for row in profile["functions"] if row["hooks"] != "time"}


def row_of(profile, name):
    return next(row for row in profile["functions"] if row["name"] == name)


def paths_to(profile, name):
    """Calls by path."""
    paths = []
    for row in profile["tree"]:
        paths.append((*(() if row["parent"] is None else paths[row["parent"]]), row["name"]))
    return {path: row["calls"] for path, row in zip(paths, profile["tree"]) if path[-1] == name}


@pytest.mark.parametrize("build", BUILDS)
def test_count_keeps_every_arc_and_the_paths_of_timed_calls(tmp_path, build):
    _, profile = hot(tmp_path, "count", scenes(**BUILDS[build]), "tree")
    assert arcs(profile) == TREE_ARCS
    assert marks(profile) == dict.fromkeys(
        ["leaf", "middle", "nest", "catcher", "thrower", "compare"], "count")
    assert paths_to(profile, "rare") == {
        ("main", "tree", "spin", "middle", "rare"): 30, ("main", "tree", "nest", "rare"): 1,
        ("main", "tree", "catcher", "rare"): 10, ("main", "tree", "rare"): 1}
    assert not any(row["unfinished"] for row in profile["functions"])


def test_an_untimed_inlined_copy_is_still_a_caller(tmp_path, compiler):
    _, profile = hot(tmp_path, "count", scenes(compiler=compiler, hooks="plain"), "inlined")
    assert marks(profile) == {"folded": "count"}
    assert arcs(profile) == {("main", "host"): 1, ("host", "folded"): CALLS, ("folded", "rare"): 1,
                             ("rare", "leaf"): 1}


def test_off_keeps_the_arcs_into_timed_functions(tmp_path, compiler):
    _, profile = hot(tmp_path, "off", scenes(compiler=compiler), "tree")
    exact = {(row["caller"], row["callee"]): row["calls"]
             for row in profile["arcs"] if row["calls_exact"]}
    assert exact == {arc: calls for arc, calls in TREE_ARCS.items()
                     if arc[1] in ("tree", "spin", "rare")}
    assert set(arcs(profile)) <= set(TREE_ARCS)
    leaf = row_of(profile, "leaf")
    assert (leaf["hooks"], leaf["calls_exact"], leaf["times_exact"]) == ("off", False, False)
    assert 1000 <= leaf["calls"] < CALLS


@pytest.mark.parametrize("build", BUILDS)
def test_off_patches_the_code(tmp_path, build):
    recording, _ = hot(tmp_path, "off", scenes(**BUILDS[build]))
    assert recording.stdout == "patched\n"
    assert "cannot be patched" not in recording.stderr


def test_time_is_the_default_and_changes_no_code(tmp_path):
    recording = record(tmp_path, scenes())
    profile = report(recording.trail)
    assert (recording.stdout, marks(profile)) == ("intact\n", {})
    assert all(row["calls_exact"] and row["times_exact"] for row in profile["functions"])


def test_code_that_cannot_be_patched_is_still_counted(tmp_path):
    recording, profile = hot(tmp_path, "count", scenes(), "fixed")
    assert recording.stdout == "intact\n"
    assert recording.stderr.count("cannot be patched") == 1
    assert arcs(profile) == {**spin_arcs(2), ("main", "spin"): 1}


def test_functions_without_symbols_stay_timed(tmp_path):
    _, profile = hot(tmp_path, "count", scenes(flags=("-s",)), "spin")
    assert marks(profile) == {}
    assert sorted(arcs(profile).values()) == sorted(spin_arcs(1).values())


@pytest.mark.parametrize("variant", ["patched", "fixed", "no TSC", "no rseq"])
def test_counting_needs_no_recorder_and_survives_sigkill(tmp_path, variant):
    _, profile = hot(tmp_path, "count", scenes(), "unattended", variant, status=-signal.SIGKILL,
                     options=["--no-tsc"] * (variant == "no TSC"),
                     env={"GLIBC_TUNABLES": "glibc.pthread.rseq=0"} if variant == "no rseq" else {})
    assert arcs(profile) == {**spin_arcs(3), ("main", "spin"): 2}


@pytest.mark.parametrize("policy", ["count", "off"])
def test_threads_and_signals(tmp_path, policy):
    recording, profile = hot(tmp_path, policy, scenes(), "threads")
    signals = int(recording.stdout)
    calls = counts(profile)
    assert (calls["spin"], calls["rare"]) == (THREADS, THREADS * CALLS // RARE_EVERY)
    if policy == "off":
        return
    assert calls["on_alarm"] == signals
    assert arcs(profile)["on_alarm", "leaf"] == signals
    assert calls["leaf"] == THREADS * CALLS + calls["rare"] + signals
    workers = [row["tid"] for row in profile["threads"] if row["tid"] != row["pid"]]
    assert [counts(report(recording.trail, "--thread", tid))["middle"]
            for tid in workers] == [CALLS] * THREADS


def test_fork_and_exec(tmp_path):
    _, profile = hot(tmp_path, "count", scenes(), "family")
    assert arcs(profile) == spin_arcs(4)


@pytest.mark.parametrize("options", [("--hot", "count"), ("--skip", "one")])
def test_a_library_that_takes_anothers_addresses_has_its_own_fate(tmp_path, options):
    recording = record(tmp_path, scenes(), "libraries", *libraries(), options=options)
    expected = {("main", "run"): 3, ("run", "one"): 2 * CALLS, ("run", "two"): CALLS}
    if "--skip" in options:
        del expected["run", "one"]
    assert arcs(report(recording.trail)) == expected


def test_nothing_is_counted_during_a_pause(tmp_path):
    _, profile = hot(tmp_path, "count", scenes(), "pauses")
    assert counts(profile)["middle"] == 2 * CALLS + 1


@pytest.mark.parametrize("option", ["--delay", "--duration"])
def test_counted_and_timed_calls_start_and_stop_together(tmp_path, option):
    # A batch sleeps for 1 ms, so the run outlasts the option.
    _, profile = hot(tmp_path, "count", scenes(), "steady", 500, options=(option, "300ms"))
    calls = counts(profile)
    assert calls.get("rare", 0) < 500
    assert abs(calls.get("middle", 0) - RARE_EVERY * calls.get("rare", 0)) <= RARE_EVERY
    assert all(row["calls_exact"] for row in profile["functions"])


def test_keep_last_keeps_the_last_counts(tmp_path):
    _, profile = hot(tmp_path, "count", scenes(), "steady", 900, options=("--keep-last", "400ms"))
    assert 0 < counts(profile)["middle"] < 900 * RARE_EVERY
    assert marks(profile) == {"middle": "count", "leaf": "count"}


def test_dropped_calls_make_a_count_partial_but_leave_its_caller(tmp_path):
    trail = record(tmp_path, scenes(), "overflow",
                   options=("--hot", "count", "--on-full", "drop")).trail
    profile = report(trail)
    leaf = row_of(profile, "leaf")
    assert lost_events(profile) > 0
    assert leaf["calls"] + lost_events(profile) == 20 * CALLS
    assert (leaf["hooks"], leaf["calls_exact"]) == ("count", False)
    assert arcs(profile) == {("main", "overflow"): 1, ("overflow", "leaf"): leaf["calls"]}
    assert re.search(r">[\d,]+  leaf \[counted\]", ticktrail("report", trail).stdout)


def test_counts_that_max_size_cut_short_are_not_exact(tmp_path):
    recording = record(tmp_path, scenes(), "steady", 1200,
                       options=("--hot", "count", "--max-size", "20K"))
    profile = report(recording.trail)
    assert profile["files"][0]["ending"] == "max_size"
    assert recording.trail.stat().st_size <= 20 << 10
    middle = row_of(profile, "middle")
    assert (middle["hooks"], middle["calls_exact"]) == ("count", False)
    assert 1000 <= middle["calls"] < 1200 * RARE_EVERY


@pytest.fixture(scope="module")
def steady(tmp_path_factory):
    return hot(tmp_path_factory.mktemp("steady"), "count", scenes(), "steady", 200)


def test_windows_share_out_the_counts_and_say_so(steady):
    recording, whole = steady
    # Late, because a timed call that was open at the cut would be in both windows.
    middle = f"{whole['to_ns'] * 3 // 4}ns"
    parts = [row_of(report(recording.trail, side, middle), "leaf") for side in ("--to", "--from")]
    assert row_of(whole, "leaf")["calls"] == 200 * (RARE_EVERY + 1)
    assert sum(part["calls"] for part in parts) == 200 * (RARE_EVERY + 1)
    assert [part["calls_exact"] for part in (row_of(whole, "leaf"), *parts)] == [True, False, False]
    assert re.search(r"~[\d,]+  leaf \[counted\]",
                     ticktrail("report", recording.trail, "--to", middle).stdout)


def test_every_view_marks_untimed_functions(steady):
    trail = steady[0].trail
    flat, tree, graph = (ticktrail("report", trail, view).stdout
                         for view in ("--flat", "--tree", "--graph"))
    assert "2 functions counted by --hot count" in flat
    timed, untimed = flat.split("\nUntimed functions")
    assert " middle " not in timed
    assert re.search(r"^ *(~\S+ \S+ +~\S+ +~\S+ \S+|- +- +-) +4,000,000  middle \[counted\]",
                     untimed, re.MULTILINE)
    assert re.search(r">\S+ \S+ +>[\d,]+ +middle \[counted\]", tree)
    assert re.search(r" - +- +4,000,000 +calls middle", graph)

    def cells(view, column):
        rows = csv.DictReader(io.StringIO(ticktrail("report", trail, view, "--format=csv").stdout))
        return {row[column]: (row["hooks"], row["calls_exact"], row["times_exact"])
                for row in rows if row[column] in ("middle", "rare")}

    exact = ("time", "1", "1")
    assert cells("--flat", "name") == {"middle": ("count", "1", "0"), "rare": exact}
    assert cells("--graph", "callee") == {"middle": ("count", "1", "0"), "rare": exact}
    assert cells("--tree", "name") == {"middle": ("count", "0", "0"), "rare": exact}


def test_info_includes_counted_calls(steady):
    recording, profile = steady
    info = json.loads(ticktrail("info", "--format=json", recording.trail).stdout)
    assert info["events"] == sum(counts(profile).values())


def test_the_timeline_marks_them_too(steady):
    callers, = perfetto.query(perfetto.export(steady[0].trail, "--full"), """
        select parent.name, extract_arg(parent.arg_set_id, 'debug.stand_in'), count(*)
        from slice join slice parent on parent.id = slice.parent_id
        where slice.name = 'rare' and slice.category = 'function' group by 1, 2""")
    assert callers == [("middle [counted]", 1, 200)]


def test_record_suggests_the_option_in_its_one_line(tmp_path):
    recording = record(tmp_path, compile_program("fib.c"), 34)
    lines = [line for line in recording.stderr.splitlines() if "--hot count" in line]
    profile = report(recording.trail)
    overhead = profile["overhead"]
    # On a busy machine the run is mostly waiting, and then the hooks are not what is wrong with it.
    share = overhead["hooks"] * overhead["hook_cost_ps"] / 1000 / profile["to_ns"]
    if share > 0.4:
        assert len(lines) == 1
    assert all(re.search(r"calls.*took about \d+% of the run.*Next: ", line) for line in lines)
    assert "--hot" not in record(tmp_path, compile_program("fib.c"), 20).stderr


def test_a_wrong_policy_is_refused():
    result = ticktrail("record", "--hot", "fast", "true", status=2)
    assert "--hot takes time, count or off, not 'fast'" in result.stderr
