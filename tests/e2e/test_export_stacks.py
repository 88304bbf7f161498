"""pprof and folded stacks, through go tool pprof and flamegraph.pl."""

import collections
import re

import pytest

from exported import (EVERYTHING, FIXTURE_SELECTIONS, FIXTURES, SAMPLES, export, flame_graph,
                      folded, pprof, pprof_top)
from harness import compile_program, record, report, ticktrail
from made_trail import MS, MadeTrail, frame
from scripted_trail import US, Script

TORCH = FIXTURES / "gpu/torch_small.trail"
SELECTIONS = {**FIXTURE_SELECTIONS, "two files": [TORCH, FIXTURES / "gpu/hung.trail"]}


def summed(rows, *keys):
    """Tuples of figures by name, without those that are all 0."""
    sums = collections.defaultdict(lambda: [0] * len(keys))
    for row in rows:
        sums[row["name"]] = [a + row[key] for a, key in zip(sums[row["name"]], keys)]
    return {name: tuple(figures) for name, figures in sums.items() if any(figures)}


def flats(top):
    return {name: (flat,) for name, (flat, _) in top.items() if flat}


def self_figures(profile):
    """What each metric must add up to, by innermost frame."""
    calls = profile["functions"] + profile["api_calls"]
    work = profile["kernels"] + profile["copies"]
    return {"call_time": summed(calls, "self_ns"), "calls": summed(calls, "calls"),
            "gpu_time": summed(work, "total_ns"), "gpu_operations": summed(work, "calls"),
            "cpu_time": summed(profile["samples"], "self_ns"),
            "samples": summed(profile["samples"], "self"),
            "range_time": summed(profile["ranges"], "self_ns"),
            "ranges": summed(profile["ranges"], "calls"),
            "wait_time": summed(profile["waits"], "total_ns"),
            "waits": summed(profile["waits"], "count")}


def leaves(stacks):
    return summed(({"name": stack[-1], "value": value} for stack, value in stacks.items()), "value")


@pytest.mark.parametrize("selection", SELECTIONS.values(), ids=SELECTIONS)
def test_pprof_has_the_reports_numbers(tmp_path, selection):
    profile, path = report(*selection), export(tmp_path, "pb.gz", *selection)
    expected = self_figures(profile)
    assert any(expected.values())
    tops = {metric: pprof_top(path, metric) for metric in expected}
    assert {metric: flats(top) for metric, top in tops.items()} == expected
    for metric, rows in [("call_time", profile["functions"] + profile["api_calls"]),
                         ("range_time", profile["ranges"]), ("cpu_time", profile["samples"])]:
        assert tops[metric] == summed(rows, "self_ns", "total_ns")


@pytest.mark.parametrize("selection", SELECTIONS.values(), ids=SELECTIONS)
def test_folded_stacks_have_the_reports_numbers(tmp_path, selection):
    for metric, expected in self_figures(report(*selection)).items():
        stacks = folded(export(tmp_path, "folded", *selection, "--metric", metric))
        assert leaves(stacks) == {re.sub(r" (?=\d+$)", "_", name): figures
                                  for name, figures in expected.items()}


def test_the_flame_graph_is_the_reports_tree(tmp_path):
    trail = record(tmp_path, compile_program("calls.c"), 3, 100).trail
    tree = [(node["name"], node["total_ns"]) for node in report("--tree", trail)["tree"]]
    whole = sum(node["total_ns"] for node in report("--tree", trail)["tree"] if not node["depth"])
    assert len(tree) >= 6
    assert flame_graph(export(tmp_path, "folded", trail)) == \
        sorted([*tree, ("calls", whole), ("all", whole)])


def test_pprof_has_lines_inlined_frames_and_threads(tmp_path):
    made = MadeTrail(10 * MS, threads=("app", "pool"))
    for at in range(3):
        made.sample(at, frame("main", 8), frame("walk", 20),
                    frame("hash", 5, "hash.h", inlined=True))
    made.sample(4, frame("main", 9))
    made.sample(5, frame("start", 30), frame("walk", 21), thread=1)
    trail = made.write(tmp_path / "made.trail")
    path = export(tmp_path, "pb.gz", trail)
    assert pprof_top(path, "samples", "-lines") == {
        "main app.c:8": (0, 3), "main app.c:9": (1, 1), "walk app.c:20": (0, 3),
        "walk app.c:21": (1, 1), "hash hash.h:5": (3, 3), "start app.c:30": (0, 1)}
    assert pprof_top(path, "samples", "-noinlines")["walk"] == (4, 4)
    for tag in "thread=pool", "tid=101":
        assert pprof_top(path, "samples", f"-tagfocus={tag}") == {"start": (0, 1), "walk": (1, 1)}
    assert folded(export(tmp_path, "folded", trail)) == {
        ("app", "main", "walk", "hash"): 3 * MS, ("app", "main"): MS, ("app", "start", "walk"): MS}


def test_gpu_work_is_under_what_launched_it(tmp_path):
    script = Script()
    main = script.main
    with main.function("main"):
        for _ in range(3):
            with main.range("step"), main.function("forward"):
                main.launch("scale", 100 * US)
                main.enqueue(4, "node_a", 7 * US)
                main.launch("node_b", 9 * US)
        main.copy("Memcpy DtoH", 50 * US, 4096, "device", "pinned")
        main.enqueue(4, "orphan", 5 * US, linked=False)
    trail = script.write(tmp_path)
    step = ("scripted", "step", "main", "forward")
    assert folded(export(tmp_path, "folded", trail, "--metric", "gpu_time")) == {
        (*step, "scale"): 300 * US, (*step, "node_a"): 21 * US, (*step, "node_b"): 27 * US,
        ("scripted", "main", "Memcpy DtoH"): 50 * US, ("orphan",): 5 * US}
    top = pprof_top(export(tmp_path, "pb.gz", trail), "gpu_time")
    gpu = report("--gpu", trail)["gpu"]
    launchers = {row["name"]: row["total"]["kernel_ns"] + row["total"]["copy_ns"]
                 for row in gpu["functions"] + gpu["ranges"]}
    assert launchers == {name: top[name][1] for name in ("main", "forward", "step")}

    # The launches precede this window, which has only the end of the work.
    late = folded(export(tmp_path, "folded", trail, "--metric", "gpu_time", "--from", "340us"))
    assert late[(*step, "node_b")] == 9 * US


@pytest.mark.parametrize("trail, options, metric", [
    (EVERYTHING, [], "call_time"), (TORCH, [], "gpu_time"), (SAMPLES, [], "cpu_time"),
    (EVERYTHING, ["--metric", "ranges"], "ranges")])
def test_the_default_metric_suits_the_trail(tmp_path, trail, options, metric):
    for name in "out.folded", "out.pb.gz":
        stderr = ticktrail("export", trail, "-o", tmp_path / name, *options).stderr
        assert f" by {metric}, " in stderr
    assert f"Type: {metric}\n" in pprof(tmp_path / "out.pb.gz", "-top")


def test_counted_calls_are_exact_and_partial_times_are_marked(tmp_path):
    trail = record(tmp_path, compile_program("hot/scenes.c"), "tree",
                   options=["--hot", "count"]).trail
    profile = report(trail)
    marked = {row["name"] + " [counted]" * (row["hooks"] == "count"): (row["calls"],)
              for row in profile["functions"]}
    assert "leaf [counted]" in marked
    stacks = folded(export(tmp_path, "folded", trail, "--metric", "calls"))
    for calls in leaves(stacks), flats(pprof_top(export(tmp_path, "pb.gz", trail), "calls")):
        assert {name: calls[name] for name in marked} == marked
    assert ("scenes", "[counted calls]", "middle [counted]", "leaf [counted]") in stacks
    assert "leaf" not in leaves(folded(export(tmp_path, "folded", trail)))


def test_a_stack_too_deep_keeps_its_sums(tmp_path):
    trail = record(tmp_path, compile_program("deep.c")).trail
    path = tmp_path / "out.folded"
    assert "over 1,024 deep" in ticktrail("export", trail, "--metric=calls", "-o", path).stderr
    stacks = folded(path)
    deepest = ("deep", "main", *["descend"] * 1023, "[deeper frames]")
    assert (stacks[(*deepest, "descend")], stacks[(*deepest, "leaf")]) == (100000 - 1023, 1000)
    top = pprof_top(export(tmp_path, "pb.gz", trail), "call_time")
    expected = summed(report(trail)["functions"], "self_ns", "total_ns")
    assert (top["main"], top["descend"]) == (expected["main"], expected["descend"])
    assert top["leaf"][0] == expected["leaf"][0]


def test_a_large_profile_has_several_gzip_members(tmp_path):
    made = MadeTrail(MS)
    for at in range(180):
        made.sample(at, "main", frame(f"f{at}", module=f"/{at}" + "x" * 100000), "leaf")
    path = export(tmp_path, "pb.gz", made.write(tmp_path / "made.trail"))
    assert path.read_bytes().count(b"\x1f\x8b\x08\0\0\0\0\0") == 2
    assert pprof_top(path, "samples") == {"main": (0, 180), "leaf": (180, 180),
                                          **{f"f{at}": (0, 1) for at in range(180)}}


def test_a_cut_trail_says_so_in_the_file(tmp_path):
    trail = tmp_path / "cut.trail"
    trail.write_bytes(EVERYTHING.read_bytes()[:-20])
    assert {stack[0] for stack in folded(export(tmp_path, "folded", trail))} == \
        {"[incomplete trail]"}
    assert "Incomplete: a trail is cut" in pprof(export(tmp_path, "pb.gz", trail), "-top")
