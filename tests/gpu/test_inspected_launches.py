"""What every mode of `ticktrail inspect` shares, on a GPU: selection, host stacks and listings."""

import pytest

import harness
import inspecting
from inspecting import TRITON, build, inspect, needs_triton

pytestmark = inspecting.NEEDS_GPU
each_plugin = pytest.mark.parametrize("mode", ["--memory", "--instructions"])


def launches_of(run):
    return harness.report(run.trail)["inspect"]["launches"]


@each_plugin
@pytest.mark.parametrize("how, call", [("stream", "transpose_padded<<<"),
                                       ("replay", "cudaGraphLaunch")])
def test_a_selected_launch_keeps_the_line_that_made_it(tmp_path, mode, how, call):
    run = inspect(tmp_path, [mode, "--kernel", "transpose_padded", "--launch", "3"],
                  build("transpose.cu"), 64, 4, how)
    assert run.stdout.endswith("ok\n")
    [launch] = launches_of(run)
    assert launch["kernel"].startswith("transpose_padded(")
    assert [launch[key] for key in ("number", "grid", "block", "from_graph", "has_lines")] == \
        [3, [2, 2, 1], [32, 32, 1], how == "replay", True]
    [main] = [frame for frame in launch["stack"] if frame["name"] == "main"]
    assert call in (inspecting.PROGRAMS / "transpose.cu").read_text().splitlines()[main["line"] - 1]
    assert not any("libcuda.so" in (frame["module"] or "") for frame in launch["stack"])


@each_plugin
def test_a_selection_that_matches_nothing_lists_the_kernels(tmp_path, mode):
    run = inspect(tmp_path, [mode, "--kernel", "transpose"], build("transpose.cu"), 64, 2)
    assert run.stdout.endswith("ok\n")
    assert "--kernel matches none of: transpose_naive(float const*, float*, int) (2 launches); " \
        "transpose_padded(float const*, float*, int) (2 launches)\n" in run.stderr


@each_plugin
def test_a_library_kernel_has_sass_and_no_lines(tmp_path, mode):
    run = inspect(tmp_path, [mode], build("cublas_product.cu"), 256, "half")
    assert run.stdout == "ok\n"
    assert "built without -lineinfo" in run.stderr
    assert any("libcublas" in frame["module"] for frame in launches_of(run)[0]["stack"])


@pytest.mark.parametrize("mode", ["--memory", "--trace"])
@pytest.mark.parametrize("case, count", [
    ("mixed", 5), ("updated", 3), ("nested", 2), ("amid_capture", 3), ("beside_capture", 3),
    ("before_instantiation", 2), ("threads", 60), ("reset", 2),
])
def test_patches_see_every_form_of_launch(tmp_path, mode, case, count):
    run = inspect(tmp_path, [mode], build("launch_forms.cu"), case)
    assert run.stdout == "ok\n"
    report = harness.report(run.trail)
    assert (report["inspect"]["inspected_launches"], harness.notices(report)) == (count, [])


@needs_triton
def test_with_python_a_triton_launch_has_the_script_as_its_stack(tmp_path):
    run = inspect(tmp_path, ["--python"], *TRITON, "softmax")
    assert run.stdout == "ok\n"
    [launch] = launches_of(run)
    assert (launch["kernel"], launch["has_lines"]) == ("softmax", True)
    assert "check_softmax" in [frame["name"] for frame in launch["stack"]]
