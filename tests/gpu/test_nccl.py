"""A torchrun job with the real NCCL, on an NVIDIA GPU."""

import sys

import harness
import test_cuda
from device_events import GPU_PROGRAMS, Events

pytestmark = [*test_cuda.pytestmark, test_cuda.needs_torch]


def test_a_torchrun_job_records_its_collectives(tmp_path):
    recording = harness.record(
        tmp_path, sys.executable, "-m", "torch.distributed.run", "--nproc-per-node", "1",
        "--master-addr", "127.0.0.1", GPU_PROGRAMS / "torch_nccl.py", timeout=300)
    assert recording.stdout.splitlines()[-1] == "1000.0 1400.0"
    assert harness.report(recording.trail)["lost"] == 0
    events = Events(recording.trail)

    def arguments(name, *keys):
        return [tuple(call["args"][key] for key in ("count", "type", "bytes", *keys))
                for call in events.calls if call["name"] == name]

    assert arguments("ncclAllReduce", "op") == [(1000, "ncclFloat32", 4000, "ncclSum")] * 5
    assert arguments("ncclBcast", "root") + arguments("ncclBroadcast", "root") == [
        (300, "ncclInt64", 2400, 0)]
    assert arguments("ncclAllGather") == [(200, "ncclBfloat16", 400)]
    assert arguments("ncclSend", "peer") == arguments("ncclRecv", "peer") == [
        (700, "ncclFloat16", 1400, 0)]
    assert any(call["name"].startswith("ncclCommInitRank") for call in events.calls)

    kernel, = (work for work in events.work if work["name"].startswith("ncclDevKernel"))
    launch = events.launch_of(kernel)
    assert [call["name"] for call in events.calls
            if call["thread"] == launch["thread"] and call["depth"] < launch["depth"]
            and call["start"] <= launch["start"] <= call["end"]] == ["ncclGroupEnd"]
