"""`ticktrail inspect --memory` on a GPU."""

import collections

import pytest

import harness
import inspecting
from inspecting import TRITON, build, inspect, line_of, ncu, needs_ncu, needs_triton

pytestmark = inspecting.NEEDS_GPU
SECTORS = [f"l1tex__t_sectors_pipe_lsu_mem_global_op_{op}.sum" for op in ("ld", "st")]
CONFLICTS = [f"l1tex__data_bank_conflicts_pipe_lsu_mem_shared_op_{op}.sum" for op in ("ld", "st")]


def lines_of(run):
    assert run.stdout.endswith("ok\n")
    report = harness.report(run.trail)
    assert harness.lost_events(report) == 0
    return report["inspect"]["memory"]["lines"]


def figures(lines):
    """Requests, and then sectors used and fetched, or conflicts and wavefronts."""
    keys = "requests", "sectors_used", "sectors_fetched", "bank_conflicts", "wavefronts"
    return {(row["line"], row["space"], row["access"]): [row[key] for key in keys if key in row]
            for row in lines}


def test_vector_add(tmp_path):
    """The last warp has 9 lanes."""
    warps = 4096
    run = inspect(tmp_path, ["--memory"], build("vector_add.cu"), 32 * warps + 9, 3)
    line, stores = line_of("vector_add.cu", "add"), [3 * (warps + 1), *[3 * (4 * warps + 2)] * 2]
    assert figures(lines_of(run)) == {(line, "global", "load"): [2 * count for count in stores],
                                      (line, "global", "store"): stores}


@pytest.mark.parametrize("how", ["stream", "graph", "replay"])
def test_transposes(tmp_path, how):
    lines = lines_of(inspect(tmp_path, ["--memory", "--launch", "2-3"], build("transpose.cu"), 256,
                             4, how))
    warps, expected = 2 * 256 * 256 // 32, {}
    for kernel, conflicts in ("naive", 31), ("padded", 0):
        inward, outward = (line_of("transpose.cu", f"{kernel} {way}") for way in ("in", "out"))
        expected.update({
            (inward, "global", "load"): [warps, 4 * warps, 4 * warps],
            (inward, "shared", "store"): [warps, 0, warps],
            (outward, "shared", "load"): [warps, conflicts * warps, (conflicts + 1) * warps],
            (outward, "global", "store"): [warps, 4 * warps, 4 * warps]})
    assert figures(lines) == expected
    assert lines[0]["bank_conflicts"] == 31 * warps


@needs_triton
def test_triton_softmax(tmp_path):
    """64 rows of 1,024 floats, four to a lane."""
    found = figures(lines_of(inspect(tmp_path, ["--memory"], *TRITON, "softmax")))
    assert {key: counts for key, counts in found.items() if "global" in key} == {
        (line_of("triton_kernels.py", f"softmax {access}"), "global", access): [512, 8192, 8192]
        for access in ("load", "store")}


@needs_ncu
@pytest.mark.parametrize("program", [
    ["vector_add.cu"], ["transpose.cu"], ["patterns.cu"],
    pytest.param(["softmax"], marks=needs_triton)], ids=lambda program: program[0])
def test_agrees_with_ncu(tmp_path, program):
    command = [build(*program)] if program[0].endswith(".cu") else [*TRITON, *program]
    ours = collections.Counter()
    for line in lines_of(inspect(tmp_path, ["--memory"], *command)):
        is_global = line["space"] == "global"
        metric = (SECTORS if is_global else CONFLICTS)[line["access"] == "store"]
        ours[line["function"].split("(")[0], metric] += \
            line["sectors_fetched" if is_global else "bank_conflicts"]
    theirs = {(launch["kernel"].split("(")[0], metric): launch[metric]
              for launch in ncu(SECTORS + CONFLICTS, *command) for metric in SECTORS + CONFLICTS}
    print(*((key, ours[key], theirs[key]) for key in theirs), sep="\n")
    assert {key: ours[key] for key in theirs} == pytest.approx(theirs, rel=0.02)


@pytest.mark.parametrize("scene, requests", [
    ("freeing", 100000), ("threads", 4 * 50 * 15), ("contexts", 30), ("capture", 30),
    ("branches", 231), ("unwaited", 15), ("sudden_exit", 15), ("loading", 2000 * 15)])
def test_nothing_is_missed(tmp_path, scene, requests):
    assert figures(lines_of(inspect(tmp_path, ["--memory"], build("scenes.cu"), scene))) == {
        (line_of("scenes.cu", "fill"), "global", "store"): [requests, 4 * requests, 4 * requests]}


@pytest.mark.parametrize("scene, launches", [("host", 1), ("streams", 2)])
def test_kernels_that_wait_are_not_held_up(tmp_path, scene, launches):
    run = inspect(tmp_path, ["--memory"], build("scenes.cu"), scene)
    assert sum(line["requests"] for line in lines_of(run) if line["access"] == "store") == \
        2 * launches - 1


def test_a_fault_is_told(tmp_path):
    run = inspect(tmp_path, ["--memory"], build("scenes.cu"), "fault")
    report = harness.report(run.trail)
    assert (report["inspect"]["memory"]["lines"], harness.lost_events(report)) == ([], 1)
    assert "some memory counts are missing: a kernel faulted" in run.stderr


@pytest.mark.parametrize("kind", ["float", "half"])
def test_cublas_product_is_unchanged(tmp_path, kind):
    lines = lines_of(inspect(tmp_path, ["--memory"], build("cublas_product.cu"), 256, kind))
    assert any(line["space"] == "shared" and line["requests"] for line in lines)
