"""record --python on an NVIDIA GPU, with a Python that has PyTorch."""

import sys

import harness
import test_cuda

pytestmark = [*test_cuda.pytestmark, test_cuda.needs_torch]


def test_training_kernels_are_charged_to_the_script(tmp_path):
    script = test_cuda.BENCH / "train_step.py"
    trail = harness.record(tmp_path, sys.executable, script, options=["--python"],
                           timeout=300).trail
    gpu = harness.report("--gpu", trail)["gpu"]

    def share(table, name):
        charged_ns = sum(row["total"]["kernel_ns"] for row in gpu[table] if row["name"] == name)
        print(f"{name}: {charged_ns / gpu['total']['kernel_ns']:.1%} of kernel time")
        return charged_ns / gpu["total"]["kernel_ns"]

    assert share("functions", "seconds_per_step") >= 0.95
    assert share("functions", "Tensor.backward") >= 0.3
    assert share("ranges", "aten::linear") > 0
    assert share("ranges", "AddmmBackward0") > 0
