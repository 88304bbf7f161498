"""The plugin of --instructions and --stalls, on a stand-in for CUPTI and the driver."""

import pytest

import counters
import harness
from device_events import CUDA_PLUGIN, CUDA_ROOT

pytestmark = pytest.mark.skipif(not CUDA_PLUGIN.with_name("libticktrail-counters.so").exists(),
                                reason="needs a CUDA toolkit")
INSTRUCTIONS = 1500  # in each of the stand-in's kernels
REFUSED, UNSUPPORTED, BUSY, FULL = 35, 27, 26, 8


@pytest.fixture
def inspect(tmp_path):
    """Returns the trail, its notices and what the program printed."""
    includes = [f"-I{root / 'include'}" for root in (CUDA_ROOT, CUDA_ROOT / "extras" / "CUPTI")]
    double = harness.compile_library("cuda/counters_double.c", hooks="none", name="libcuda.so.1",
                                     flags=[*includes, "-Wl,-soname,libcuda.so.1"])
    program = harness.compile_program("cuda/counted.c", hooks="none", flags=[*includes, double])
    for name in "libcuda.so.1", "libcupti.so.13":
        (tmp_path / name).symlink_to(double)

    def inspect(options, case, **env):
        trail = tmp_path / "run.trail"
        result = harness.ticktrail("inspect", "-o", trail, *options.split(), "--", program, case,
                                   env={"LD_LIBRARY_PATH": tmp_path, **env})
        assert result.stdout.startswith("ok ")
        return trail, harness.notices(harness.report(trail)), result.stdout.split()[1:]

    return inspect


def blocks(trail):
    """For each kernel, its launches and the blocks that they had."""
    found = {}
    for name, function in counters.functions(trail).items():
        assert len(function["instructions"]) == INSTRUCTIONS
        [count] = {row.get("executed") or row["reasons"]["barrier"]
                   for row in function["instructions"]}
        total = count * INSTRUCTIONS
        assert function["total"] in (
            {"executed": total, "active_lanes": 32 * total, "enabled_lanes": 16 * total},
            {"samples": 2 * total, "sampled_here": 2 * total,
             "reasons": {"barrier": total, "misc": total}})
        found[name] = function["launches"], count
    return found


@pytest.mark.parametrize("mode", ["--instructions", "--stalls"])
@pytest.mark.parametrize("case, options, expected, notice", [
    ("stream", "", {"first": (3, 1 + 4 + 8), "second": (1, 2)}, None),
    ("stream", "--kernel first --launch 2-", {"first": (2, 4 + 8)}, None),
    ("graph", "", {"first": (4, 1 + 2 + 8 + 16), "second": (1, 4)}, None),
    ("graph", "--kernel first --launch 2,4", {"first": (2, 2 + 16)}, None),
    ("graph", "--kernel second", {"second": (1, 4)}, None),
    ("twice", "", {"first": (2, 1 + 2)}, None),
    ("twice", "--launch 2", {"first": (2, 1 + 2)}, "CUPTI cannot tell those launches apart"),
    ("capture", "", {"first": (2, 1 + 8)}, "while another stream is capturing"),
    ("beside", "", {"first": (100, 100)}, None),
    ("handover", "", {"first": (1, 1)}, None),
    ("capture-reset", "", {"first": (1, 2)}, None),
    ("awaits", "", {"first": (1, 2)}, "while another stream is capturing"),
    ("fail", "", {"first": (1, 1)}, "a kernel failed with CUDA error 700"),
])
def test_exactly_the_selected_launches_count(inspect, mode, case, options, expected, notice):
    trail, notices, printed = inspect(f"{mode} {options}", case)
    assert blocks(trail) == expected and "spoilt=0" in printed
    assert [notice in given for given in notices] == [True] * bool(notice)


def test_launches_keep_their_shape_and_stack(inspect):
    trail, _, _ = inspect("--instructions --kernel first", "graph")
    launches = harness.report(trail)["inspect"]["launches"]
    assert [(launch["number"], launch["grid"][0], launch["from_graph"]) for launch in launches] == \
        [(1, 1, False), (2, 2, True), (3, 8, False), (4, 16, True)]
    assert all("main" in [frame["name"] for frame in launch["stack"]] for launch in launches)


@pytest.mark.parametrize("case, words, sampled", [
    ("contexts", "only one context", 1 + 2),
    ("reset", "not after it is reset", 1 + 2),
    ("capture-instantiate", "instantiated while another was being captured", 1 + 16),
])
def test_counting_stops_where_it_would_change_the_program(inspect, case, words, sampled):
    trail, [notice], _ = inspect("--instructions", case)
    assert words in notice and blocks(trail) == {"first": (1, 1)}
    assert blocks(inspect("--stalls", case)[0]) == {"first": (2, sampled)}


def test_a_capture_that_cupti_spoils_is_explained(inspect):
    _, notices, printed = inspect("--instructions", "graph-capture")
    assert "spoilt=1" in printed
    assert sum("capture failed, probably because CUPTI rewrote" in each for each in notices) == 1
    _, [notice], printed = inspect("--stalls", "graph-capture")
    assert "spoilt=0" in printed and "while another stream is capturing" in notice


def test_kernels_of_one_name_in_a_graph_all_count(inspect):
    trail, notices, _ = inspect("--instructions", "namesakes")
    found = harness.report(trail)["inspect"]["instructions"]["functions"]
    assert sum(row["total"]["executed"] for row in found) == (1 + 2) * INSTRUCTIONS
    assert sum(row["launches"] for row in found) == 2
    assert sum("different kernels of one name" in notice for notice in notices) == 1


def test_other_launches_run_as_they_are(inspect):
    assert "rewritten=1" in inspect("--instructions --kernel first --launch 2", "stream")[2]


@pytest.mark.parametrize("case", ["stream", "graph"])
@pytest.mark.parametrize("mode, function, result, words", [
    ("--instructions", "cuptiProfilerInitialize", REFUSED, "NVreg_RestrictProfilingToAdminUsers=0"),
    ("--instructions", "cuptiSassMetricsEnable", REFUSED, "may not read the GPU's counters"),
    ("--instructions", "cuptiSassMetricsSetConfig", UNSUPPORTED, "this mode on this GPU"),
    ("--instructions", "cuptiSassMetricsFlushData", 999, "CUPTI failed"),
    ("--stalls", "cuptiPCSamplingEnable", REFUSED, "may not read the GPU's counters"),
    ("--stalls", "cuptiPCSamplingGetNumStallReasons", UNSUPPORTED, "not support this mode"),
    ("--stalls", "cuptiSubscribe", 39, "Another profiler may hold it"),
    ("--stalls", "cuptiPCSamplingStart", BUSY, "another tool"),
])
def test_a_refusal_gets_one_line_and_the_program_runs(inspect, case, mode, function, result, words):
    trail, [notice], _ = inspect(mode, case, REFUSE=function, REFUSE_WITH=result)
    assert notice.startswith("kernels run uninspected: ") and words in notice
    assert harness.report(trail)["inspect"]["inspected_launches"] == 0


def test_a_refused_context_does_not_take_the_gpu(inspect):
    _, [notice], _ = inspect("--instructions", "contexts", REFUSE="cuptiProfilerInitialize",
                             REFUSE_WITH=REFUSED)
    assert "may not read the GPU's counters" in notice


def test_the_period_reaches_cupti_and_dropped_samples_are_counted(inspect):
    assert "period=0" in inspect("--stalls", "stream")[2]
    trail, [notice], printed = inspect("--stalls --stall-period 32", "stream")
    assert "period=5" in printed and "longer --stall-period" in notice
    assert harness.report(trail)["lost"] == 4 * 7


def test_a_full_buffer_is_reported_and_sampling_goes_on(inspect):
    trail, [notice], _ = inspect("--stalls", "reset", REFUSE="cuptiPCSamplingGetData",
                                 REFUSE_WITH=FULL)
    assert "longer --stall-period" in notice
    assert blocks(trail) == {"first": (2, 1 + 2)}


@pytest.mark.parametrize("period", ["16", "1000", "4294967296", "-32", "", "1k"])
def test_a_period_is_a_power_of_two(period):
    result = harness.ticktrail("inspect", "--stalls", "--stall-period", period, "true", status=None)
    assert result.returncode and "--stall-period takes a power of two" in result.stderr
