"""`ticktrail inspect --trace` on a GPU."""

import struct

import pytest

import harness
import inspecting
from inspecting import TRITON, build, inspect, line_of, needs_triton
from pretend_device import ALL_LANES
from warp_trace import by_warp, check_transpose, warp_lines

pytestmark = inspecting.NEEDS_GPU


def kernels_of(run):
    assert run.stdout.endswith("ok\n")
    report = harness.report(run.trail)
    assert harness.lost_events(report) == 0
    return report["inspect"]["trace"]["kernels"]


@pytest.mark.parametrize("how", ["stream", "graph", "replay"])
@pytest.mark.parametrize("options, chosen", [
    ([], range(8)), (["--kernel", "transpose_naive", "--launch", "3"], [4])], ids=["all", "third"])
def test_every_address_of_a_transpose(tmp_path, how, options, chosen):
    run = inspect(tmp_path, ["--trace", "--values", *options], build("transpose.cu"), 96, 4, how)
    *printed, verdict = run.stdout.splitlines()
    launches = warp_lines(run.trail)
    assert (verdict, len(launches)) == ("ok", len(chosen))
    for launch, index in zip(launches, chosen):
        name, source, target = printed[index].split()
        assert launch["kernel"].startswith(name) and launch["number"] == index // 2 + 1
        check_transpose(launch, 96, int(source, 16), int(target, 16),
                        line_of("transpose.cu", name.split("_")[1] + " in"))


def test_each_kind_of_event(tmp_path):
    run = inspect(tmp_path, ["--trace", "--values"], build("scenes.cu"), "kinds")
    source, words, wide, narrow = (int(word, 16) for word in run.stdout.split()[:4])
    [launch] = warp_lines(run.trail)
    events = {(event["event"], event["line"]): event for event in by_warp(launch)[0, 0, 0, 1]}

    def event(name, label):
        return events[name, line_of("scenes.cu", label)]

    thirds, threads = sum(1 << lane for lane in range(0, 32, 3)), range(32, 64)
    assert event("global_load", "shuffle")["addresses"] == \
        [source + 4 * (lane * lane % 37) for lane in range(32)]
    assert event("shuffle", "shuffle")["lanes"] == ALL_LANES
    assert event("call", "call")["lanes"] == event("return", "callee")["lanes"] == thirds
    assert event("global_load", "callee")["addresses"] == list(range(source, source + 128, 12))
    assert event("barrier", "barrier")["threads"] == 0
    assert event("global_store", "word")["addresses"] == [words + 4 * i for i in threads]
    assert event("global_store", "wide")["addresses"] == [wide + 16 * i for i in threads]
    assert event("global_store", "wide")["values"] == \
        ["0x" + struct.pack(">dd", -1.0 * lane, lane).hex() for lane in range(32)]
    assert event("global_store", "narrow")["addresses"] == [narrow + i for i in threads]
    assert event("global_store", "narrow")["values"] == [f"0x{lane:02x}" for lane in range(32)]
    assert event("local_store", "local")["values"] == ["0x00000009"] * 32
    assert [each["addresses"] for (name, _), each in events.items() if name == "global_atomic"] == \
        [[words + 256, words + 260] * 16]


def test_bulk_and_matrix_copies(tmp_path):
    query = harness.run("nvidia-smi", "--query-gpu=compute_cap", "--format=csv,noheader")
    if float(query.stdout.split()[0]) < 9:
        pytest.skip("needs an H100 or later")
    run = inspect(tmp_path, ["--trace", "--kind", "copy,shared"], build("scenes.cu"), "copies")
    source, target = (int(word, 16) for word in run.stdout.split()[:2])
    [launch] = warp_lines(run.trail)
    load, matrix_load, matrix_store, store, reduction = (
        event for event in launch["events"] if event["event"] not in ("async_wait", "exit"))
    tile = matrix_load["addresses"][0]
    assert [(event["event"], event["source"], event["target"], event["bytes"])
            for event in (load, store, reduction)] == [
        ("bulk_load", source, tile, 256), ("bulk_store", tile + 512, target, 256),
        ("bulk_reduce_global", tile, target, 128)]
    assert [(event["event"], event["matrices"], event["addresses"][:16])
            for event in (matrix_load, matrix_store)] == [
        (name, 2, list(range(start, start + 256, 16)))
        for name, start in (("matrix_load", tile), ("matrix_store", tile + 512))]


@pytest.mark.parametrize("flag", ["-rdc=true", "-G"])
def test_a_function_of_its_own(tmp_path, flag):
    [launch] = warp_lines(inspect(tmp_path, ["--trace", "--kind", "global,call"],
                                  build("scenes.cu", flag), "kinds").trail)
    assert [(event["event"], event["line"]) for event in by_warp(launch)[0, 0, 0, 0]
            if "twice" in event.get("function", "")] == \
        [(name, line_of("scenes.cu", "callee")) for name in ("global_load", "return")]


@pytest.mark.parametrize("flags", [(), ("-G",)])
def test_a_generic_access_has_an_event_for_each_memory(tmp_path, flags):
    [launch] = warp_lines(inspect(tmp_path, ["--trace"], build("scenes.cu", *flags),
                                  "generic").trail)
    for access in "store", "load":
        assert {(event["event"], event["lanes"]) for event in launch["events"]
                if event["line"] == line_of("scenes.cu", f"generic {access}")
                and event["lanes"] != ALL_LANES} == {
            (f"{space}_{access}", sum(1 << lane for lane in range(first, 32, 3)))
            for first, space in enumerate(["global", "shared", "local"])}


def test_each_node_of_a_graph_has_its_own_events(tmp_path):
    run = inspect(tmp_path, ["--trace"], build("scenes.cu"), "branches")
    assert sorted((launch["grid"][0], len(launch["events"]), launch["complete"])
                  for launch in warp_lines(run.trail)) == \
        sorted((size, size * (size + 1), True) for size in [*range(1, 7), *range(1, 8)])


def test_a_coalesced_access_takes_at_most_four_bytes(tmp_path):
    run = inspect(tmp_path, ["--trace"], build("vector_add.cu"), 1 << 22)
    [kernel] = kernels_of(run)
    assert [(group["warps"], group["counts"]) for group in kernel["histograms"]] == \
        [(1 << 17, {"global_load": 2, "global_store": 1})]
    assert run.trail.stat().st_size <= 4 * kernel["events"]


@pytest.mark.parametrize("scene, launches, events", [
    ("freeing", 1, 100000), ("flood", 1, 1024 * 2000), ("threads", 200, 200 * 15),
    ("contexts", 2, 30), ("capture", 2, 30), ("unwaited", 1, 15), ("sudden_exit", 1, 15),
    ("loading", 2000, 2000 * 15)])
def test_nothing_is_missed(tmp_path, scene, launches, events):
    [kernel] = kernels_of(inspect(tmp_path, ["--trace"], build("scenes.cu"), scene))
    assert (kernel["launches"], kernel["partial_launches"], kernel["counts"]) == \
        (launches, 0, {"global_store": events})


@pytest.mark.parametrize("scene, launches", [("host", 1), ("streams", 2)])
def test_kernels_that_wait_are_not_held_up(tmp_path, scene, launches):
    [kernel] = kernels_of(inspect(tmp_path, ["--trace"], build("scenes.cu"), scene))
    assert (kernel["launches"], kernel["partial_launches"]) == (launches, 0)


@pytest.mark.parametrize("scene", ["fault", "fatal_fault"])
def test_a_fault_keeps_the_access_that_caused_it(tmp_path, scene):
    [launch] = warp_lines(inspect(tmp_path, ["--trace"], build("scenes.cu"), scene).trail)
    assert launch["events"][0]["addresses"] == list(range(0x1000, 0x1080, 4))


def test_the_size_limit_leaves_the_result_alone(tmp_path):
    run = inspect(tmp_path, ["--trace", "--values", "--max-size", "1M"], build("transpose.cu"),
                  4096)
    assert run.stdout.endswith("ok\n") and run.trail.stat().st_size <= 1 << 20
    assert harness.report(run.trail)["inspect"]["trace"]["kernels"][0]["partial_launches"] == 1


@pytest.mark.parametrize("kind", ["float", "half"])
def test_cublas_product_is_unchanged(tmp_path, kind):
    kernels = kernels_of(inspect(tmp_path, ["--trace"], build("cublas_product.cu"), 256, kind))
    assert kernels and all(each["events"] and not each["partial_launches"] for each in kernels)


@needs_triton
def test_triton(tmp_path):
    kernels = {kernel["kernel"]: kernel for kernel in kernels_of(inspect(tmp_path, ["--trace"],
                                                                         *TRITON))}
    softmax, matmul = kernels["softmax"], kernels["matmul"]
    assert softmax["warps"] == 256 and softmax["partial_launches"] == 0
    assert softmax["counts"]["global_load"] == softmax["counts"]["global_store"] == 512
    # Each of 64 warps takes a step of 16 along a side of 256.
    assert matmul["counts"]["wgmma"] == 64 * 16
