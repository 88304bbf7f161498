"""Single events of a trail, and what the programs in tests/gpu/programs should leave in one."""

import collections
import json
from pathlib import Path

import harness

GPU_PROGRAMS = harness.ROOT / "tests" / "gpu" / "programs"
_cuda_root = harness.run(harness.ROOT / "scripts" / "cuda-root").stdout.strip()
CUDA_ROOT = Path(_cuda_root) if _cuda_root else None
NVCC = CUDA_ROOT / "bin" / "nvcc" if CUDA_ROOT else None
CUDA_PLUGIN = harness.BUILD / "lib" / "ticktrail" / "libticktrail-cuda.so"


class Events:
    """Lists of calls, ranges, spans, marks and work, each by start: see list_events.c."""

    def __init__(self, trail, raw=False):
        output = harness.run(harness.BUILD / "tests" / "list_events", trail, *["raw"] * raw).stdout
        events = sorted(map(json.loads, output.splitlines()), key=lambda event: event["start"])
        self.calls, self.ranges, self.spans, self.marks, self.work = (
            [event for event in events if event["kind"] == kind]
            for kind in ("call", "range", "span", "mark", "work"))
        self._launches = {call["link"]: call for call in self.calls if call["link"]}

    def named(self, name):
        return [work for work in self.work if work["name"] == name]

    def launch_of(self, work):
        return self._launches[work["link"]]

    def states(self):
        """Counts of work by name and by what is known of it."""
        return collections.Counter(
            (work["name"], "unfinished" if work["unfinished"]
             else "unknown" if "unknown" in work["repairs"] else "done") for work in self.work)

    def check_launches(self):
        """Each piece of work has a launch, and starts after it."""
        for work in self.work:
            assert self.launch_of(work)["start"] <= work["start"] <= work["end"], work


def length(event):
    return event["end"] - event["start"]


def check_mixed(trail):
    profile = harness.report(trail)
    assert (profile["lost"], profile["complete"]) == (0, True)
    assert harness.counts(profile, "kernels") == {
        "fill": 1, "scale": 20, "timed": 1, "by_driver": 1, "by_config": 1, "on_thread": 5,
        "root": 10, "left": 10, "right": 10}
    assert harness.counts(profile, "copies") == {
        "Memcpy HtoD": 3, "Memcpy DtoH": 2, "Memcpy DtoD": 1, "Memset": 2}
    assert harness.counts(profile, "ranges") == {"prepare": 1, "step": 2}
    assert harness.counts(profile, "api_calls") == {
        "cudaHostAlloc": 1, "cudaMalloc": 2, "cudaFree": 1, "cudaMemset": 1, "cudaMemsetAsync": 2,
        "cudaMemcpy": 4, "cudaMemcpyAsync": 3, "cuLaunchKernel": 32, "cuLaunchKernelEx": 1,
        "cudaEventRecord": 3, "cudaEventSynchronize": 1,
        "cudaStreamWaitEvent": 2, "cuStreamSynchronize": 1, "cudaStreamSynchronize": 3,
        "cudaDeviceSynchronize": 1, "cudaStreamBeginCapture": 1, "cudaStreamEndCapture": 1,
        "cudaGraphInstantiate": 1, "cudaGraphLaunch": 10}

    events = Events(trail)
    events.check_launches()
    assert {call["depth"] for call in events.calls} == {1}
    assert {state for _, state in events.states()} == {"done"}
    assert max(work["moved"] for work in events.work) < 50_000
    assert {(work["name"], events.launch_of(work)["name"]) for work in events.work} == {
        ("fill", "cuLaunchKernel"), ("scale", "cuLaunchKernel"), ("timed", "cuLaunchKernel"),
        ("on_thread", "cuLaunchKernel"), ("by_driver", "cuLaunchKernel"),
        ("by_config", "cuLaunchKernelEx"), ("root", "cudaGraphLaunch"),
        ("left", "cudaGraphLaunch"), ("right", "cudaGraphLaunch"), ("Memset", "cudaMemset"),
        ("Memset", "cudaMemsetAsync"), ("Memcpy HtoD", "cudaMemcpy"), ("Memcpy DtoD", "cudaMemcpy"),
        ("Memcpy DtoH", "cudaMemcpy"), ("Memcpy HtoD", "cudaMemcpyAsync"),
        ("Memcpy DtoH", "cudaMemcpyAsync")}

    [fill], [timed] = events.named("fill"), events.named("timed")
    assert 8 <= fill["args"].pop("registers") <= 32
    assert fill["args"] == {"grid": [2, 3, 4], "block": [32, 2, 1], "shared_bytes": 1280}
    assert 49_900_000 < length(timed) < 50_100_000
    assert len({work["stream"] for work in events.named("scale")}) == 2
    assert [(work["bytes"], work["args"]) for work in events.named("Memcpy DtoH")] == [
        (128, {"from": "device", "to": "pageable"}), (1 << 20, {"from": "device", "to": "pinned"})]
    assert [(work["bytes"], work["args"]["value"]) for work in events.named("Memset")] == [
        (1 << 20, 0), (512, 7)]
    for left, right in zip(events.named("left"), events.named("right")):
        assert left["start"] < right["end"] and right["start"] < left["end"]


def check_hung(trail):
    events = Events(trail)
    events.check_launches()
    assert events.states() == {
        ("quick", "done"): 15, ("slow", "unfinished"): 1, ("quick", "unfinished"): 2}
    assert length(events.named("slow")[0]) > 10_000_000_000
    assert [length(work) for work in events.named("quick") if work["unfinished"]] == [0, 0]


def check_graph(trail):
    events = Events(trail)
    events.check_launches()
    replays = collections.defaultdict(list)
    for work in events.work:
        if "grid" in work["args"]:
            replays[work["link"]].append(
                (work["name"], [text for key, text in work["args"].items() if "captured" in key]))
    assert [replays[call["link"]] for call in events.calls if call["name"] == "cudaGraphLaunch"] \
        == [[("first", ["model"]), ("second", ["model", "layer"]), ("third", [])]] * 100
    gpu = harness.report("--gpu", trail)["gpu"]
    assert gpu["total"]["kernels"] == 300
    assert {row["name"]: (row["self"]["kernels"], row["total"]["kernels"])
            for row in gpu["ranges"] if row["total"]["kernels"]} == \
        {"step": (100, 300), "model": (100, 200), "layer": (100, 100)}


def check_unified(trail):
    events = Events(trail)
    [kernel] = events.named("increment")
    there, back = events.named("Unified HtoD"), events.named("Unified DtoH")
    assert [sum(copy["bytes"] for copy in copies) for copies in (there, back)] == [4 << 20] * 2
    assert {copy["args"]["cause"] for copy in there + back} == {"page fault", "speculation"}
    assert all(kernel["start"] < copy["start"] < kernel["end"] for copy in there)
    assert all(kernel["end"] < copy["start"] for copy in back)


def check_torch_small(trail):
    assert harness.counts(harness.report(trail), "ranges") == {"step": 3, "forward": 3}
    events = Events(trail)
    events.check_launches()
    assert {state for _, state in events.states()} == {"done"}
    assert [events.launch_of(work)["name"] for work in events.named("add_one")] == [
        "cuLaunchKernelEx"] * 3
    assert sum(call["name"].startswith("cuLaunch") for call in events.calls) == sum(
        "grid" in work["args"] for work in events.work)
