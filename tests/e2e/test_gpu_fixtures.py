"""Reads trails that the programs in tests/gpu/programs left on an H100."""

import pytest

import harness
import perfetto
from device_events import (Events, check_graph, check_hung, check_mixed, check_torch_small,
                           check_unified)

FIXTURES = harness.ROOT / "tests" / "fixtures" / "gpu"


def test_mixed():
    check_mixed(FIXTURES / "mixed.trail")


def test_graph():
    check_graph(FIXTURES / "graph.trail")


def test_unified():
    check_unified(FIXTURES / "unified.trail")


def test_hung():
    check_hung(FIXTURES / "hung.trail")
    stacks = harness.ticktrail("report", "--stacks", FIXTURES / "hung.trail").stdout
    assert [line.split()[-1] for line in stacks.splitlines()[-3:]] == ["slow", "quick", "quick"]


def test_pytorch():
    trail = FIXTURES / "torch_small.trail"
    check_torch_small(trail)
    profile = harness.report(trail)
    assert sum(harness.counts(profile, "kernels").values()) == 32
    assert harness.counts(profile, "copies") == {"Memcpy HtoD": 2, "Memcpy DtoH": 1}
    assert harness.counts(profile, "api_calls") == {
        "cuLaunchKernel": 23, "cuLaunchKernelEx": 9, "cudaHostAlloc": 1, "cudaMalloc": 9,
        "cudaMemcpyAsync": 3, "cudaFree": 2, "cudaStreamSynchronize": 3}


@pytest.mark.parametrize("name, operations", [
    ("mixed", 67), ("hung", 18), ("torch_small", 35), ("graph", 302)])
def test_each_operation_has_an_arrow_in_perfetto(tmp_path, name, operations):
    trail, trace = FIXTURES / f"{name}.trail", tmp_path / "out.pftrace"
    assert len(Events(trail).work) == operations
    harness.ticktrail("export", "--strict-times", trail, "-o", trace)
    counts, arrows = perfetto.query(
        trace, perfetto.COUNTS,
        f"""select count(distinct target.id) from {perfetto.ARROWS}
            where target.category in ('kernel', 'copy') and origin.ts <= target.ts""")
    perfetto.assert_counts(counts, harness.report(trail))
    assert arrows == [(operations,)]
