"""inspect --races on a GPU, beside compute-sanitizer's racecheck."""

import re
import shutil
import sys

import pytest

import harness
import inspecting
import race_kernels
from inspecting import build, inspect
from race_kernels import kernels_in

pytestmark = inspecting.NEEDS_GPU
SANITIZER = shutil.which("compute-sanitizer")


@pytest.fixture(scope="module")
def program():
    capability = harness.run("nvidia-smi", "--query-gpu=compute_cap", "--format=csv,noheader")
    if float(capability.stdout.split()[0]) < 9:
        pytest.skip("the kernels need compute capability 9.0")
    return build("races.cu")


def test_each_racy_kernel_is_flagged_at_its_two_lines(tmp_path, program):
    race_kernels.check_racy(kernels_in(inspect(tmp_path, ["--races"], program, "racy").trail))


def test_no_fixed_twin_is_flagged_or_changed(tmp_path, program):
    run = inspect(tmp_path, ["--races"], program, "fixed")
    race_kernels.check_fixed(kernels_in(run.trail))
    assert run.stdout.startswith(harness.run(program, "fixed").stdout)


@pytest.mark.skipif(not SANITIZER, reason="needs compute-sanitizer")
def test_all_that_racecheck_flags_is_flagged(tmp_path, program):
    log = harness.run(SANITIZER, "--tool", "racecheck", program, "racy", timeout=300).stdout
    theirs = set(re.findall(r"Error: Race reported between .* at void (\w+)<", log))
    assert {"reverse", "early_arrive", "copy_no_wait", "late_store"} <= theirs
    kernels = kernels_in(inspect(tmp_path, ["--races"], program, "racy").trail)
    assert theirs <= {name for name, kernel in kernels.items() if kernel["races"]}


def test_a_debug_build_is_judged_alike(tmp_path, program):
    """Its accesses are generic, and its atomics are calls whose results are kept."""
    debug = build("races.cu", "-G", lineinfo=False)
    fixed = kernels_in(inspect(tmp_path, ["--races"], debug, "fixed", name="fixed.trail").trail)
    race_kernels.check_fixed(fixed)
    racy = kernels_in(inspect(tmp_path, ["--races"], debug, "racy").trail)
    assert all(racy[name]["races"] or racy[name]["possible_races"] for name in race_kernels.RACY)
    assert racy["reverse"]["verdict"] == "races"


def test_what_is_not_modelled_is_said_and_not_guessed(tmp_path, program):
    run = inspect(tmp_path, ["--races"], program, "unmodelled")
    race_kernels.check_unmodelled(kernels_in(run.trail))


@inspecting.needs_triton
def test_triton_matrix_products_have_no_race(tmp_path, program):
    run = inspect(tmp_path, ["--races", "--kernel", "product"], sys.executable,
                  inspecting.PROGRAMS / "triton_product.py")
    assert run.stdout.startswith("correct\n")
    race_kernels.check_triton(harness.report(run.trail)["inspect"]["races"]["kernels"])
