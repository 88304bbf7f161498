"""inspect --instructions and --stalls. Only one process at a time can use the GPU's counters."""

import collections

import pytest

import counters
import harness
from inspecting import NEEDS_GPU, TRITON, build, inspect, ncu, needs_ncu, needs_triton

pytestmark = NEEDS_GPU
METRICS = ["smsp__inst_executed.sum", "smsp__thread_inst_executed.sum"]


@pytest.fixture
def run(tmp_path):
    """Returns the trail, once the program has found its result right."""
    def run(options, *command, notices=()):
        recording = inspect(tmp_path, options.split(), *command,
                            env={"TRITON_CACHE_DIR": tmp_path / "triton"})
        assert recording.stdout.endswith("ok\n")
        given = harness.notices(harness.report(recording.trail))
        assert len(given) == len(notices) and all(map(str.startswith, given, notices)), given
        return recording.trail

    return run


def assert_agrees_with_ncu(trail, *command):
    totals = [function["total"] for function in counters.functions(trail).values()]
    launches = ncu(METRICS, *command)
    ours = [sum(total[key] for total in totals) for key in ("executed", "active_lanes")]
    theirs = [sum(launch[metric] for launch in launches) for metric in METRICS]
    print("ours", ours, "ncu", theirs)
    assert ours == pytest.approx(theirs, rel=0.02)


def test_vector_add(run):
    counters.check_vector_add(run("--instructions", build("vector_add.cu"), 1000))


@pytest.mark.parametrize("form", ["stream", "graph", "replay"])
def test_transposes(run, form):
    counters.check_transposes(run("--instructions", build("transpose.cu"), 256, 3, form), 3)


@pytest.mark.parametrize("form", ["stream", "replay"])
def test_only_the_third_launch(run, form):
    trail = run("--instructions --kernel *padded --launch 3", build("transpose.cu"), 256, 4, form)
    counters.check_transposes(trail, 1, ["padded"])
    [launch] = harness.report(trail)["inspect"]["launches"]
    assert (launch["number"], launch["grid"], launch["block"], launch["from_graph"]) == \
        (3, [8, 8, 1], [32, 32, 1], form == "replay")
    assert "main" in [frame["name"] for frame in launch["stack"]]


@needs_triton
def test_triton_softmax(run):
    """Of 64 rows of 1,024, each taken by 4 warps that load and store 4 elements to a lane."""
    softmax = counters.functions(run("--instructions", *TRITON))["softmax"]
    counters.check_counts(softmax)
    assert {row["executed"] for row in softmax["instructions"]} == {64 * 4}
    lanes = collections.Counter()
    for row in softmax["instructions"]:
        lanes[row["opcode"], counters.label(row)] += row["enabled_lanes"]
    assert lanes["LDG.E.128", "softmax load"] == 64 * 1024 // 4
    assert lanes["MUFU.EX2", "softmax exp"] == 64 * 1024
    assert lanes["STG.E.128", "softmax store"] == 64 * 1024 // 4


@needs_ncu
@pytest.mark.parametrize("source", ["vector_add.cu", "transpose.cu", "cublas_product.cu"])
def test_ncu_agrees(run, source):
    assert_agrees_with_ncu(run("--instructions", build(source)), build(source))


@needs_ncu
@needs_triton
def test_ncu_agrees_on_triton(run):
    assert_agrees_with_ncu(run("--instructions", *TRITON, "softmax"), *TRITON, "softmax")


def test_a_cublas_product_on_tensor_cores(run):
    trail = run("--instructions", build("cublas_product.cu"), 512, "half")
    opcodes = [row["opcode"] for function in counters.functions(trail).values()
               for row in function["opcodes"]]
    assert any("MMA." in opcode for opcode in opcodes)


@pytest.mark.parametrize("case, options, warps, notices", [
    ("mixed", "", {"first": 1 + 2 + 8 + 16 + 2}, []),
    ("mixed", "--launch 3,5", {"first": 8 + 2}, []),
    ("updated", "", {"first": 1 + 2, "second": 4}, []),
    ("nested", "", {"first": 1, "second": 2}, []),
    ("amid_capture", "", {"first": 1 + 4}, ["launches are not inspected while"]),
    ("beside_capture", "", {"first": 1 + 4, "second": 2}, []),
    ("before_instantiation", "", {"first": 1 + 2}, []),
    ("threads", "--kernel first --launch 11-20", {"first": 10}, []),
    ("reset", "", {"first": 1}, ["instructions are counted in only one context"]),
    ("fails", "", {"first": 2}, ["a kernel failed with CUDA error 700"]),
])
def test_launch_forms(run, case, options, warps, notices):
    trail = run(f"--instructions {options}", build("launch_forms.cu"), case, notices=notices)
    assert {name: function["instructions"][0]["executed"]
            for name, function in counters.functions(trail).items()} == warps


@pytest.mark.parametrize("flags, owner", [((), "caller"), (("-rdc=true",), "callee")])
def test_a_called_function(run, flags, owner):
    trail = run("--instructions", build("launch_forms.cu", *flags), "calls")
    assert [row["executed"] for row in counters.functions(trail)[owner]["instructions"]
            if row["opcode"].startswith("RET")] == [4]


def test_stalls_of_a_pointer_chase_are_on_its_load(run):
    counters.check_chase(run("--stalls", build("chase.cu")))


def test_stalls_in_a_graph(run):
    counters.check_transpose_stalls(run("--stalls", build("transpose.cu"), 2048, 2, "replay"))


def test_stalls_of_a_cublas_product(run):
    trail = run("--stalls --stall-period 512", build("cublas_product.cu"), 512, "half")
    assert sum(row["total"]["samples"] for row in counters.functions(trail).values()) > 100


def test_stalls_after_a_reset(run):
    trail = run("--stalls", build("launch_forms.cu"), "reset")
    assert counters.functions(trail)["first"]["launches"] == 2


def test_stalls_of_a_long_kernel(run):
    trail = run("--stalls --stall-period 65536", build("launch_forms.cu"), "lasts")
    assert counters.functions(trail)["busy"]["total"]["samples"] > 2e9 / 65536
