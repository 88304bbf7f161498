"""Planted faults on a real asynchronous device, against the idle time that its driver measured."""

import pytest

import harness
import opencl


def record_fault(folder, fault):
    # PoCL's device is one of the same CPUs, so nothing else of ours should compete for them.
    recording = opencl.record(folder, opencl.compile_program("faults"), fault,
                              options=["--sampler", "off", "--no-sensors"])
    return harness.report("--gpu", recording.trail)["gpu"], *map(int, recording.stdout.split())


@pytest.mark.parametrize("fault, kind, name", [
    ("slow_stage", "slow_cpu_stage", "prepare batch"),
    ("sync_in_loop", "synchronization", "clFinish"),
    ("tiny_kernels", "launch_bound", "spin")])
def test_a_planted_fault_is_the_top_finding(tmp_path, fault, kind, name):
    gpu, idle_ns, brief_ns = record_fault(tmp_path, fault)
    top = gpu["findings"][0]
    assert (top["kind"], top["name"]) == (kind, name)
    # In a storm, a long gap is not planted: PoCL or the program has lost its CPU.
    planted_ns = brief_ns if fault == "tiny_kernels" else idle_ns
    assert 0.9 * planted_ns <= top["stake_ns"] <= 1.1 * idle_ns


def test_a_busy_device_has_no_finding(tmp_path):
    assert record_fault(tmp_path, "busy")[0]["findings"] == []


def test_device_memory_follows_the_programs_last_reference(tmp_path):
    memory = record_fault(tmp_path, "memory")[0]["devices"][0]["memory"]
    assert (memory["peak_bytes"], memory["end_bytes"]) == (4096 + (3 << 20), 4096 + (1 << 16))
