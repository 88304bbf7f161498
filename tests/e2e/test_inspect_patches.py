"""The patching plugin's host side, and the views of --trace and --memory, with no GPU."""

import collections
import csv
import io
import random

import pytest

import harness
from inspection_player import Script, cubin
from pretend_device import ALL_LANES, KINDS, READS, WRITES, Device, Event
from warp_trace import check_transpose, warp_lines

FIXTURES = harness.ROOT / "tests" / "fixtures" / "inspect"
ROTATE = "_ZN4demo6rotateILi32EEEvPKfPfi"
SHARED = 4
MEMORY_RECORD, TRACE_RECORD, TRACE_END_RECORD = 32, 40, 41


@pytest.fixture
def device():
    device = Device()
    device.module(1, cubin("kernels.cu"))
    return device


def load(start=0x1000, **fields):
    return Event("global", flags=READS, size=4, addresses=range(start, start + 128, 4), **fields)


def view(recording, mode, *options):
    return harness.report(recording.trail, *options)["inspect"][mode]


def table(recording):
    text = harness.ticktrail("report", "--format", "csv", recording.trail).stdout
    return list(csv.DictReader(io.StringIO(text)))


def random_event(rng, blocks, warps, offsets):
    kind = rng.choice([*["global", "shared"] * 10, *(name for name in KINDS if name != "exit")])
    arg_names, has_addresses = KINDS[kind]
    lanes = rng.choice([ALL_LANES, ALL_LANES, 1 << rng.randrange(32), rng.randrange(1, 2**32)])
    event = Event(kind, 16 * rng.randrange(offsets), rng.randrange(blocks), rng.randrange(warps),
                  lanes, args=[rng.choice([0, 1, rng.getrandbits(48)]) for _ in arg_names])
    if has_addresses:
        ranks = range(bin(lanes).count("1"))
        base, row = rng.choice([2**40, rng.randrange(2**40, 2**47)]), 1 << rng.randrange(1, 6)
        stride = rng.choice([0, 4, -8, 2**23 - 1, -2**23, 2**30])
        event.addresses = rng.choice([[base + rank % row * stride + rank // row * 68
                                       for rank in ranks],
                                      [rng.getrandbits(47) for _ in ranks]])
        event.flags, event.size = rng.randrange(1, 4), 1 << rng.randrange(5)
        if event.flags == WRITES:
            event.values = [rng.getrandbits(8 * event.size) for _ in ranks]
    return event


def as_exported(event, grid):
    has_access = list(KINDS).index(event.kind) <= list(KINDS).index("matrix")
    line = {"event": event.kind + ["", "_load", "_store", "_atomic"][event.flags * has_access],
            "block": [event.block % grid[0], event.block // grid[0] % grid[1],
                      event.block // grid[0] // grid[1]],
            "warp": event.warp, "lanes": event.lanes, "offset": event.offset,
            **dict(zip(KINDS[event.kind][0], event.args))}
    if event.addresses:
        line.update(bytes=event.size, addresses=list(event.addresses))
    if event.values:
        line["values"] = [f"0x{value:0{2 * event.size}x}" for value in event.values]
    return line


def without_listing(line):
    return {key: line[key] for key in line.keys() - {"type", "launch", "opcode", "file", "line"}}


# One block laps its ring, and 3,000 offsets are more sites than a record holds.
@pytest.mark.parametrize("seed, mode, grid, offsets", [
    (1, "--trace", (1, 1, 1), 4), (2, "--trace", (7, 5, 6), 3000), (3, "--races", (3, 1, 1), 20)])
def test_random_events_come_back_in_order(tmp_path, device, seed, mode, grid, offsets):
    rng = random.Random(seed)
    launches = [device.launch(name, stream=stream, grid=grid, block=(32, 3, 1))
                for stream, name in enumerate(["count", ROTATE], 1)]
    sent = {launch: [] for launch in launches}
    for _ in range(5000):
        launch = rng.choice(launches)
        event = random_event(rng, grid[0] * grid[1] * grid[2], 3, offsets)
        device.event(launch, event)
        sent[launch].append(as_exported(event, grid))
    for launch in launches:
        device.exits(launch)
        device.synchronize(launch)
    exported = warp_lines(device.play(tmp_path, mode, "--no-report").trail)

    def owner(line):
        return line["block"], line["warp"] if mode == "--trace" else 0

    assert [launch["complete"] for launch in exported] == [True, True]
    for launch, lines in zip(exported, sent.values()):
        events = [without_listing(line) for line in launch["events"] if line["event"] != "exit"]
        assert sorted(events, key=owner) == sorted(lines, key=owner)


def test_histograms_count_each_warp(tmp_path, device):
    launch = device.launch("count", grid=(2, 2, 1), block=(40, 1, 1))
    for block in range(4):
        for _ in range(1 + (block == 3)):
            device.event(launch, load(block=block))
        device.event(launch, Event("barrier", 16, block, 1, 0xff, args=(0, 0)))
    device.exits(launch)
    device.synchronize()
    recording = device.play(tmp_path, "--trace")
    [kernel] = view(recording, "trace")["kernels"]
    assert kernel == {
        "kernel": "count", "launches": 1, "partial_launches": 0, "warps": 8, "events": 9,
        "counts": {"global_load": 5, "barrier": 4},
        "histograms": [
            {"warps": warps, "counts": counts, "first": {"launch": 0, "block": block, "warp": warp}}
            for warps, counts, block, warp in [(4, {"barrier": 1}, [0, 0, 0], 1),
                                               (3, {"global_load": 1}, [0, 0, 0], 0),
                                               (1, {"global_load": 2}, [1, 1, 0], 0)]]}
    assert sorted((row["block_x"], row["block_y"], row["count"]) for row in table(recording)
                  if row["event"] == "global_load") == \
        [("0", "0", "1"), ("0", "1", "1"), ("1", "0", "1"), ("1", "1", "2")]
    assert "8 warps: 5 global_load, 4 barrier" in recording.stderr
    assert "global_load  ffffffff  0x1000 by 4" in recording.stderr


def test_only_modules_with_a_selected_kernel_are_patched(tmp_path, device):
    device.module(2, cubin("kernels.cu").replace(b"count", b"other"))
    for name, module in ("count", 1), ("other", 2), (ROTATE, 1), ("count", 1), ("count", 1):
        launch = device.launch(name, module, in_graph=True)
        device.event(launch, load(0x1000 * launch))
        device.event(launch, load(offset=0x40))
        device.exits(launch)
    device.add("graph", 1)
    device.synchronize()
    recording = device.play(tmp_path, "--trace", "--kernel", "count", "--launch", "2", "--kind",
                            "global", "--offsets", "0-0x30")
    assert recording.stdout == "module 1 has 2 patches\nok\n"
    [launch] = warp_lines(recording.trail)
    assert (launch["number"], launch["complete"]) == (2, True)
    assert [line.get("addresses", [None])[0] for line in launch["events"]] == [0x4000, None]
    assert warp_lines(recording.trail, "--records", "call") == []


@pytest.mark.parametrize("ending", ["vanish", "reset", "unload"])
def test_a_launch_outlasts(tmp_path, device, ending):
    launch = device.launch("count")
    device.event(launch, load())
    device.exits(launch)
    if ending == "unload":
        device.add("unload", 1)
    device.synchronize()
    device.add(ending, 1)
    [exported] = warp_lines(device.play(tmp_path, "--trace").trail)
    assert (len(exported["events"]), exported["complete"]) == (2, True)


def test_a_kernel_that_never_ends_keeps_its_events(tmp_path, device):
    device.event(device.launch("count"), load())
    recording = device.play(tmp_path, "--trace")
    [kernel] = view(recording, "trace")["kernels"]
    assert (kernel["events"], kernel["partial_launches"]) == (1, 1)
    assert "1 of 1 launch:" in recording.stderr


def test_the_program_runs_on_past_the_size_limit(tmp_path, device):
    rng, launch = random.Random(4), device.launch("count")
    for _ in range(16000):
        device.event(launch, Event("global", flags=READS, size=4,
                                   addresses=[rng.getrandbits(47) for _ in range(32)]))
    device.exits(launch)
    device.synchronize()
    recording = device.play(tmp_path, "--trace", "--max-size", "1M")
    [kernel] = view(recording, "trace")["kernels"]
    assert recording.stdout.endswith("ok\n") and recording.trail.stat().st_size <= 1 << 20
    assert 0 < kernel["events"] < 16000 and kernel["partial_launches"] == 1


def test_a_stray_write_into_a_ring_ends_the_trace(tmp_path, device):
    launch = device.launch("count")
    for _ in range(10000):
        device.event(launch, load(lanes=0))
    device.synchronize()
    recording = device.play(tmp_path, "--trace")
    assert recording.stdout.endswith("ok\n")
    assert harness.notices(harness.report(recording.trail)) == [
        "the rest of the program runs uninspected: it wrote over ticktrail's memory. "
        "compute-sanitizer can find where"]


@pytest.mark.parametrize("function", ["Subscribe", "EnableCallback", "AllocHost", "Alloc",
                                      "AddPatches", "PatchInstructions", "PatchModule",
                                      "GetFunctionPcAndSize"])
def test_a_refusal_is_one_line(tmp_path, device, function):
    device.module(2, cubin("kernels.cu"))
    for module in 1, 2:
        device.exits(device.launch("count", module))
    device.synchronize()
    recording = device.play(tmp_path, "--trace", env={"DOUBLE_FAILS": "sanitizer" + function})
    [notice] = [notice for notice in harness.notices(harness.report(recording.trail))
                if not notice.startswith("nothing was inspected")]
    assert f"sanitizer{function} gave SANITIZER_ERROR_NOT_SUPPORTED" in notice
    assert recording.stdout.endswith("ok\n")


def test_a_launch_from_an_unseen_module_is_told(tmp_path, device):
    device.launch("count", module=2)
    assert "the driver did not show their modules" in device.play(tmp_path, "--trace").stderr


def test_memory_counts_add_up_worst_first(tmp_path, device):
    rng, expected = random.Random(5), collections.defaultdict(lambda: [0, 0, 0])
    device.module(2, cubin("kernels.cu", lineinfo=False))
    sites = [(16 * i, flags) for i in range(4) for flags in (READS, WRITES | SHARED)]
    for _ in range(200):
        stream, index = rng.randrange(1, 4), rng.randrange(len(sites))
        launch = device.launch("count", 2, stream)
        counts = sorted(rng.getrandbits(32) for _ in range(3))
        device.add("count", launch, 1 + index, *sites[index], *counts)
        expected[sites[index]] = list(map(sum, zip(expected[sites[index]], counts)))
        if rng.random() < 0.1:
            device.synchronize(stream)
    device.add("count", launch, 0, 0, 0, 7, 7, 7)
    for stream in 1, 2, 3:
        device.synchronize(stream)
    recording = device.play(tmp_path, "--memory")
    rows = [{"offset": offset, "requests": requests,
             **({"space": "shared", "access": "store", "bank_conflicts": taken - needed,
                 "wavefronts": taken} if flags & SHARED else
                {"space": "global", "access": "load", "sectors_used": needed,
                 "sectors_fetched": taken})}
            for (offset, flags), (requests, needed, taken)
            in sorted(expected.items(), key=lambda item: item[1][1] - item[1][2])]
    for lines in view(recording, "memory")["lines"], table(recording):
        assert len(lines) == 8
        for line, row in zip(lines, rows):
            assert {key: str(line[key]) for key in row} == {key: str(row[key]) for key in row}
    assert harness.lost_events(harness.report(recording.trail)) == 7


@pytest.mark.parametrize("mode, kind, payload", [
    ("--memory", MEMORY_RECORD, bytes(39)),
    ("--memory", MEMORY_RECORD, b"\x09" + bytes(39)),  # no such function
    ("--memory", MEMORY_RECORD, b"\x01" + bytes(7) + b"\x08" + bytes(31)),  # nor flags
    ("--trace", TRACE_RECORD, bytes([8])),  # nor site
    ("--trace", TRACE_RECORD, bytes([2, 9, 0, 16, 0, 0, 0])),  # nor function
    ("--trace", TRACE_RECORD, bytes([2, 1, 0, 99, 0, 0, 0])),  # nor kind
    ("--trace", TRACE_RECORD, bytes([0, 1, 0, 16, 0, 0])),  # nor lanes
    ("--trace", TRACE_RECORD, bytes([3, 1, 0, 16, 0, 0, 64, 0])),  # nor block
    ("--trace", TRACE_RECORD, bytes([3, 1, 0, 16, 0, 0, 2, 0])),  # nor warp
    ("--trace", TRACE_RECORD, bytes([2, 1, 0, 16, 4, 4, 0, 1])),  # nor values
    ("--trace", TRACE_END_RECORD, bytes([2])),
])
def test_a_damaged_record_is_counted(tmp_path, mode, kind, payload):
    script = Script()
    script.emit(kind, script.launch("add"), payload)
    report = harness.report(script.play(tmp_path, mode).trail)["inspect"]
    assert report["damaged_records"] == 1
    if mode == "--trace":
        assert [(row["events"], row["partial_launches"]) for row in report["trace"]["kernels"]] == \
            [(0, 1)]
    else:
        assert report["memory"]["lines"] == []


def test_memory_of_transposes_on_an_h100():
    """inspect --memory -- ./transpose 256 2"""
    trail, warps = FIXTURES / "memory-transposes.trail", 2 * 256 * 256 // 32
    lines = harness.report(trail)["inspect"]["memory"]["lines"]
    assert [(row["line"], row["access"], row.get("bank_conflicts", row.get("sectors_used")),
             row.get("wavefronts", row.get("sectors_fetched"))) for row in lines] == [
        (19, "load", 31 * warps, 32 * warps),
        *((line, access, 4 * warps, 4 * warps)
          for line, access in [(17, "load"), (19, "store"), (26, "load"), (28, "store")]),
        (17, "store", 0, warps), (26, "store", 0, warps), (28, "load", 0, warps)]
    assert ["load", "4,096", "126,976", "131,072", "3.1%", "transpose.cu:19"] in \
        [line.split()[:6] for line in harness.ticktrail("report", trail).stdout.splitlines()]
    chosen = harness.report(trail, "--name", "*padded*")["inspect"]["memory"]["lines"]
    assert {row["line"] for row in chosen} == {26, 28}


def test_trace_of_a_transpose_on_an_h100():
    """inspect --trace --values --kernel transpose_naive --launch 3 -- ./transpose 64 4 graph"""
    trail = FIXTURES / "trace-transpose.trail"
    [launch] = warp_lines(trail)
    assert launch["number"] == 3
    check_transpose(launch, 64, 0x7f7331e00000, 0x7f7331e14000, 17)
    start_ns = harness.report(trail)["inspect"]["launches"][0]["start_ns"]
    assert warp_lines(trail, "--from", f"{start_ns}ns") == [launch]
    assert warp_lines(trail, "--to", f"{start_ns}ns") == []


def test_trace_of_bulk_copies_on_an_h100():
    """inspect --trace -- ./scenes copies"""
    [launch] = warp_lines(FIXTURES / "trace-copies.trail")
    assert [(event["event"], event["source"], event["target"], event["bytes"])
            for event in launch["events"] if event["event"].startswith("bulk")] == [
        ("bulk_load", 0x7f1d1de00000, 0x400, 256), ("bulk_store", 0x600, 0x7f1d1de00200, 256),
        ("bulk_reduce_global", 0x400, 0x7f1d1de00200, 128)]


def test_other_commands_say_that_a_trail_is_an_inspection(tmp_path):
    trail = FIXTURES / "memory-transposes.trail"
    assert "changes a program's times" in harness.ticktrail("diff", trail, trail, status=2).stderr
    assert "it is from ticktrail inspect" in harness.ticktrail("report", "--tree", trail).stdout
    for name, is_told in ("a.pftrace", True), ("a.html", True), ("a.ndjson", False):
        said = harness.ticktrail("export", trail, "-o", tmp_path / name).stderr
        assert ("leaves out what inspect found" in said) == is_told
