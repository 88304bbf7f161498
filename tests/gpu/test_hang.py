"""`inspect --hang` on a GPU. Every kernel gives up by itself."""

import signal
import subprocess
import time

import pytest

import harness
import inspecting
from inspecting import build, inspect

pytestmark = inspecting.NEEDS_GPU


def line(label):
    return inspecting.line_of("hangs.cu", label)


def stalls(trail):
    return harness.report(trail)["inspect"]["hang"]["stalls"]


def warps(stall):
    """Each group of whole warps, as its state, its lines and its (block x, warp) pairs."""
    return sorted((group["state"], sorted({place["line"] for place in group["places"]}),
                   [(block["block"][0], warp) for block in group["blocks"]
                    for warp in block["warps"]])
                  for group in stall["groups"] if not group["lane_count"])


def barriers(stall):
    return [(group["wait"], group["barrier"], group["expected_threads"])
            for group in stall["groups"] if group["state"] == "waiting"
            and not group["lane_count"]]


def diagnose(folder, kernel, *arguments, timeout_s=1):
    """Returns the stall of a kernel that would hang for 20 s, and was ended."""
    trail = folder / "run.trail"
    command = [harness.TICKTRAIL, "inspect", "-o", trail, "--hang", str(timeout_s), "--hang-kill",
               "--", build("hangs.cu"), kernel, "20", *arguments]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT,
                          text=True) as process:
        assert process.stdout
        lines = [(text, time.time()) for text in process.stdout]
    assert process.returncode == -signal.SIGKILL, lines
    [launched] = [int(text.split()[1]) / 1e9 for text, _ in lines if text.startswith("launched ")]
    told = min(when for text, when in lines if ": no progress for" in text)
    print(f"{kernel}: told {told - launched - timeout_s:.2f} s after the timeout")
    assert timeout_s <= told - launched < timeout_s + 2
    [stall] = stalls(trail)
    assert (stall["verdict"], stall["ended_process"]) == ("stuck", True)
    return stall


@pytest.mark.parametrize("how", ["sync", "copy", "free", "graph"])
def test_a_spin_on_a_flag_is_diagnosed_however_the_host_waits(tmp_path, how):
    stall = diagnose(tmp_path, "spin", how)
    [exited, polling, waiting] = warps(stall)
    assert polling == ("polling", [line("spin")], [(0, 0), (1, 0)])
    assert waiting == ("waiting", [line("spin barrier")], [(0, 1), (0, 2), (1, 1), (1, 2)])
    assert exited == ("exited", [line("spin leaves")], [(0, 3), (1, 3)])
    assert barriers(stall) == [("barrier", 0, None)]


def test_mismatched_barriers_are_diagnosed(tmp_path):
    stall = diagnose(tmp_path, "mismatched")
    assert warps(stall) == [("polling", [line("rescuer")], [(0, 3)]),
                            ("waiting", [line("first barrier")], [(0, 0), (0, 1)]),
                            ("waiting", [line("second barrier")], [(0, 2)])]
    assert barriers(stall) == [("barrier", 1, 96), ("barrier", 2, 64)]


@pytest.mark.parametrize("kernel, label", [("shared_flag", "shared spin"),
                                           ("mbarrier", "mbarrier")])
def test_a_wait_in_shared_memory_is_diagnosed(tmp_path, kernel, label):
    assert warps(diagnose(tmp_path, kernel)) == [
        ("polling", [line(label)], [(0, warp) for warp in range(4)])]


def test_every_warp_is_listed_when_the_whole_gpu_spins(tmp_path):
    stall = diagnose(tmp_path, "everywhere")
    [launch] = harness.report(tmp_path / "run.trail")["inspect"]["launches"]
    assert warps(stall) == [("polling", [line("shared spin")],
                             [(block, i) for block in range(launch["grid"][0]) for i in range(4)])]


def test_a_cluster_that_waits_for_one_block_is_diagnosed(tmp_path):
    stall = diagnose(tmp_path, "cluster")
    assert warps(stall) == [("polling", [line("cluster spin")], [(1, i) for i in range(4)]),
                            ("waiting", [line("cluster barrier")], [(0, i) for i in range(4)])]
    assert barriers(stall) == [("cluster", None, None)]


def test_one_block_of_a_million_is_found(tmp_path):
    run = inspect(tmp_path, ["--hang", "1"], build("hangs.cu"), "one_of_many", 4)
    assert "\nok\n" in run.stdout
    [stall] = stalls(run.trail)
    [polling, exited] = stall["groups"]
    assert polling["blocks"] == [{"block": [345, 678, 0], "warps": [1]}]
    assert exited["blocks"] == [{"block": [345, 678, 0], "warps": [0, 2, 3]}]
    assert [place["opcode"].split(".")[0] for place in polling["places"]] == ["ATOMG"]
    assert not stall["ended_process"] and stall["went_on_after_ns"] > stall["stalled_ns"]


def test_a_debug_build_is_diagnosed(tmp_path):
    run = inspect(tmp_path, ["--hang", "1"], build("hangs.cu", "-G", lineinfo=False), "spin", 3)
    assert "\nok\n" in run.stdout
    [stall] = stalls(run.trail)
    assert warps(stall)[1] == ("polling", [line("spin")], [(0, 0), (1, 0)])


@pytest.mark.parametrize("kernel", ["slow", "reader", "waits_for_host"])
def test_a_slow_healthy_kernel_is_left_alone(tmp_path, kernel):
    run = inspect(tmp_path, ["--hang", "1", "--hang-kill"], build("hangs.cu"), kernel, 4)
    assert "\nok\n" in run.stdout and "progress for" not in run.stderr
    assert stalls(run.trail) == []


def test_a_loop_that_touches_no_memory_is_not_called_a_hang(tmp_path):
    run = inspect(tmp_path, ["--hang", "1", "--hang-kill"], build("hangs.cu"), "quiet", 3)
    assert "\nok\n" in run.stdout and "It may be computing" in run.stderr
    [stall] = stalls(run.trail)
    assert stall["verdict"] == "unclear"
    assert warps(stall) == [("unseen", [line("arrival")], [(0, 0)]),
                            ("waiting", [line("quiet barrier")], [(0, 1), (0, 2), (0, 3)])]


def test_a_kernel_that_faulted_is_not_called_a_hang(tmp_path):
    run = inspect(tmp_path, ["--hang", "1", "--hang-kill"], build("scenes.cu"), "lasting_fault")
    assert run.stdout.startswith("ok\n") and "a kernel's fault stopped it" in run.stderr
    assert stalls(run.trail) == []


@pytest.mark.parametrize("source", ["vector_add.cu", "cublas_product.cu"])
def test_results_are_unchanged(tmp_path, source):
    run = inspect(tmp_path, ["--hang", "5"], build(source))
    assert run.stdout.startswith("ok\n")
    assert stalls(run.trail) == []


@inspecting.needs_triton
def test_a_triton_product_is_unchanged(tmp_path):
    run = inspect(tmp_path, ["--hang", "5", "--hang-kill"], *inspecting.TRITON, "matmul")
    assert run.stdout.startswith("ok\n")
    assert stalls(run.trail) == []
