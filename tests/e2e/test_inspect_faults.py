"""What the patching plugin keeps and says when a kernel faults, hangs or comes too late."""

import signal

import pytest

import harness
from inspection_player import cubin
from pretend_device import WRITES, Device, Event


@pytest.fixture
def device():
    device = Device()
    device.module(1, cubin("kernels.cu"))
    return device


def test_the_last_access_survives_a_crash_just_after_the_fault(tmp_path, device):
    device.event(device.launch("count"),
                 Event("global", flags=WRITES, size=4, addresses=range(0, 128, 4)))
    device.add("fault", 1)
    device.add("vanish")
    [kernel] = harness.report(device.play(tmp_path, "--trace").trail)["inspect"]["trace"]["kernels"]
    assert (kernel["counts"], kernel["partial_launches"]) == ({"global_store": 1}, 1)


def test_each_launch_whose_memory_counts_a_fault_took_is_lost(tmp_path, device):
    device.add("count", device.launch("count"), 1, 16, WRITES, 1, 4, 4)
    device.synchronize()
    device.add("fault", 1)
    for _ in range(5):
        device.add("count", device.launch("count"), 1, 16, WRITES, 1, 4, 4)
    report = harness.report(device.play(tmp_path, "--memory").trail)
    assert [line["requests"] for line in report["inspect"]["memory"]["lines"]] == [1]
    assert harness.lost_events(report) == 5


def test_a_stuck_kernel_ends_its_process(tmp_path, device):
    device.add("freeze", device.launch("count"))
    device.add("sleep", 50_000)
    run = device.play(tmp_path, "--hang", "0.5", "--hang-kill", status=-signal.SIGKILL)
    [stall] = harness.report(run.trail)["inspect"]["hang"]["stalls"]
    assert (stall["verdict"], stall["ended_process"]) == ("stuck", True)


def test_a_kernel_that_faulted_does_not_hang(tmp_path, device):
    device.add("freeze", device.launch("count"))
    device.add("fault", 1)
    device.add("sleep", 2000)
    report = harness.report(device.play(tmp_path, "--hang", "0.5", "--hang-kill").trail)
    assert report["inspect"]["hang"]["stalls"] == []
    assert harness.notices(report) == \
        ["launch 1 of count does not hang: a kernel's fault stopped it"]


def test_a_launch_amid_the_exit_is_lost_and_told(tmp_path, device):
    device.add("linger")
    report = harness.report(device.play(tmp_path, "--trace").trail)
    assert harness.lost_events(report) == 1
    assert "some launches run uninspected: the program was already exiting" in \
        harness.notices(report)
