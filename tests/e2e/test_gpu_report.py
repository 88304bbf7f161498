"""`report --gpu` on scripted programs, whose every figure is known, and on real recordings."""

import contextlib
import csv
import io
import re

import pytest

import harness
import perfetto
from device_events import Events, length
from scripted_trail import API_CALL, KERNEL, MS, US, Script

FIXTURES = harness.ROOT / "tests" / "fixtures" / "gpu"
ROUNDS = 50


def analyse(*arguments):
    return harness.report("--gpu", *arguments)["gpu"]


def text(*arguments):
    return harness.ticktrail("report", *arguments, env={"COLUMNS": 300}).stdout


def findings(gpu):
    return [tuple(finding[key] for key in ("kind", "stake_ns", "count", "name", "caller"))
            for finding in gpu["findings"]]


def causes(device, phase="steady"):
    return {(cause["kind"], cause["name"]): cause["idle_ns"]
            for cause in device["idle_causes"] if cause["phase"] == phase}


def kernel_times(rows):
    """Self and total by name."""
    return {row["name"]: (row["self"]["kernel_ns"], row["total"]["kernel_ns"])
            for row in rows if row["total"]["kernels"]}


def loop(body, rounds=ROUNDS, **options):
    """Two seconds of start-up, one round to warm up, the rounds, and a tail of one second."""
    script = Script(**options)
    main = script.main
    with main.function("main"):
        with main.function("load"):
            main.spend(2000 * MS)
        with main.function("loop"):
            for _ in range(1 + rounds):
                body(main)
            main.sync()
        with main.function("save"):
            main.spend(1000 * MS)
    return script


def slow_stage(main):
    with main.function("prepare"):
        for part in ("decode", "resize"):
            with main.function(part):
                main.spend(2 * MS)
    main.launch("scale", MS)
    main.sync()


def sync_in_loop(main):
    main.launch("scale", 300 * US)
    main.sync()
    main.spend(200 * US)


def sync_after_tiny_kernel(main):
    main.launch("tiny", US)
    main.sync()
    main.spend(30 * US)


def read_back_in_loop(main):
    main.launch("scale", 300 * US)
    main.copy("Memcpy DtoH", US, 4, "device", "pageable")
    main.sync("fakeStreamSynchronize")
    main.spend(200 * US)


def pageable(main):
    main.copy("Memcpy HtoD", 2 * MS, 16 << 20, "pageable", "device")
    main.launch("scale", MS)


def allocating(main):
    main.call("fakeMalloc", 300 * US, allocated=0x1000, allocated_bytes=1 << 20)
    main.launch("scale", MS)
    main.call("fakeFree", MS + 106 * US, freed=0x1000)


# With Script's own times: a call takes 4 us, latency is 10 us, a wait ends 2 us after the work, and
# queued work starts 1 us after the work before it.
@pytest.mark.parametrize("body, rounds, expected", [
    (slow_stage, ROUNDS, ("slow_cpu_stage", ROUNDS * 4 * MS, ROUNDS, "prepare", None)),
    (sync_in_loop, ROUNDS,
     ("synchronization", ROUNDS * 212 * US, ROUNDS, "fakeDeviceSynchronize", "loop")),
    (sync_after_tiny_kernel, ROUNDS,
     ("synchronization", ROUNDS * 42 * US, ROUNDS, "fakeDeviceSynchronize", "loop")),
    (read_back_in_loop, ROUNDS,
     ("synchronization", ROUNDS * 214 * US, ROUNDS, "fakeMemcpy", "loop")),
    (lambda main: main.launch("tiny", US), 1000,
     ("launch_bound", 1000 * 3 * US, 1000, "tiny", "loop")),
    (lambda main: (main.spend(20 * US), main.launch("tiny", US)), 1000,
     ("launch_bound", 1000 * 23 * US, 1000, "tiny", "loop")),
    (pageable, ROUNDS, ("pageable_copies", (1 + ROUNDS) * 2 * MS + ROUNDS * 2 * US, 1 + ROUNDS,
                        "Memcpy HtoD", "loop")),
    (allocating, ROUNDS,
     ("allocation_in_loop", ROUNDS * 410 * US, 2 * ROUNDS, "fakeMalloc", "loop")),
], ids=["stage", "sync", "tiny sync", "read back", "storm", "slow storm", "pageable", "allocation"])
def test_a_planted_fault_is_the_only_finding(tmp_path, body, rounds, expected):
    assert findings(analyse(loop(body, rounds).write(tmp_path))) == [expected]


def pinned_and_overlapped(main):
    main.launch("scale", MS, stream=1)
    main.copy("Memcpy HtoD", 500 * US, 16 << 20, "pinned", "device", blocks=False)


def pageable_but_hidden(main):
    main.launch("scale", MS, stream=1)
    main.copy("Memcpy HtoD", 500 * US, 16 << 20, "pageable", "device")


def stage_but_hidden(main):
    main.launch("scale", MS)
    with main.function("prepare"):
        main.spend(900 * US)


@pytest.mark.parametrize("body", [
    lambda main: main.launch("scale", MS),
    lambda main: (main.launch("scale", 5 * MS), main.sync()),
    pinned_and_overlapped, pageable_but_hidden, stage_but_hidden,
], ids=["queue", "cheap sync", "pinned", "hidden copy", "hidden stage"])
def test_a_busy_device_has_no_finding(tmp_path, body):
    trail = loop(body).write(tmp_path)
    assert findings(analyse(trail)) == []
    assert "None: no known fault" in text("--gpu", trail)
    assert "Finding" not in text(trail)


def test_short_work_that_waits_for_something_else_is_not_launch_bound(tmp_path):
    script = loop(lambda main: (main.launch("scale", MS), main.launch("tiny", US)), 200, between=MS)
    gpu = analyse(script.write(tmp_path))
    assert (findings(gpu), causes(gpu["devices"][0])) == ([], {("queued", None): 400 * MS})


@pytest.fixture
def staged(tmp_path):
    return loop(slow_stage).write(tmp_path)


def test_phases_causes_and_launch_figures(staged):
    [device] = analyse(staged)["devices"]
    assert [device[f"{key}_ns"] for key in ("computing", "communicating", "copying")] == [
        (1 + ROUNDS) * MS, 0, 0]
    assert causes(device) == {("function", "prepare"): ROUNDS * 4 * MS,
                              ("launch_latency", None): ROUNDS * 10 * US,
                              ("api_call", "fakeDeviceSynchronize"): ROUNDS * 2 * US}
    assert causes(device, "startup") == {
        ("function", "load"): 2000 * MS, ("function", "prepare"): 4 * MS,
        ("launch_latency", None): 10 * US}
    assert causes(device, "tail") == {
        ("function", "save"): 1000 * MS, ("api_call", "fakeDeviceSynchronize"): 4 * US}
    assert device["launch_latency_ns"] == dict(count=ROUNDS, min=10 * US, mean=10 * US, max=10 * US)
    assert (device["queue_depth"]["max"], device["memory"]) == (0, None)


def test_text_says_it_in_words(staged):
    finding = ("Slow CPU stage: the device had nothing to do while the CPU was in prepare "
               "(app.c:7) (")
    assert f"Finding     {finding}200 ms, 79.5% of the working time" in text(staged)
    lines = [" ".join(line.split()) for line in text("--gpu", staged).splitlines()]
    assert finding in lines[lines.index("Findings, with the time at stake") + 1]
    assert "Also idle 2.00 s in start-up, 1.00 s after its last work" in lines
    assert lines[lines.index("Why it was idle while working") + 1:][:2] == [
        "200 ms 99.7% the CPU was in prepare (app.c:7)",
        "500 us 0.2% launch latency: work was on its way to the device"]
    assert "51.0 ms 100.0% 51.0 ms - 200 ms loop app.c:7" in lines
    narrow = harness.ticktrail("report", "--gpu", staged, env={"COLUMNS": 60}).stdout
    assert max(map(len, narrow.splitlines())) <= 80


def test_names_stay_text_in_every_format(tmp_path):
    name = '=evil,"\x1b[2J'

    def body(main):
        with main.range(name):
            main.spend(MS)
        main.launch(name, 100 * US)

    trail = loop(body).write(tmp_path)
    assert "\x1b" not in text("--gpu", trail) + text(trail)
    assert analyse(trail)["findings"][0]["name"] == name
    rows = list(csv.DictReader(io.StringIO(text("--gpu", "--format", "csv", trail))))
    assert (rows[0]["table"], rows[0]["name"]) == ("finding", "'" + name)


def test_csv_has_the_figures_of_json(tmp_path):
    trail = loop(lambda main: (allocating(main), pageable(main))).write(tmp_path)
    gpu, tables = analyse(trail), {}
    for row in csv.DictReader(io.StringIO(text("--gpu", "--format", "csv", trail))):
        tables.setdefault(row["table"], []).append(row)
    [device] = gpu["devices"]
    assert [finding[:3] for finding in findings(gpu)] == [
        (row["kind"], int(row["total_ns"]), int(row["count"])) for row in tables["finding"]]
    for table, total_ns in dict(time=device["to_ns"], idle_cause=device["idle_ns"]).items():
        assert sum(int(row["total_ns"]) for row in tables[table]) == total_ns
    assert [(row["kind"], int(row["bytes"])) for row in tables["copy"] + tables["memory"]] == [
        ("pageable", (1 + ROUNDS) << 24), ("peak", 1 << 20)]
    assert {row["name"]: (int(row["self_ns"]), int(row["total_ns"])) for row in tables["function"]
            if row["kind"] == "kernels"} == kernel_times(gpu["functions"])
    assert "one table" in harness.ticktrail("report", "--gpu", "--tree", "--format", "csv", trail,
                                            status=2).stderr


def train(in_function, in_range):
    """A forward kernel of 1 ms on one thread, and two of 2 ms that autograd launches for it."""
    script = Script()
    main, other, autograd = script.main, script.thread("loader"), script.thread("pt_autograd_0")
    with in_function(main, "step"):
        for _ in range(3):
            with in_function(main, "forward"), in_range(main, "forward pass"):
                main.launch("linear", MS)
            with in_function(main, "log"), in_range(main, "logging"):
                main.spend(5 * MS)
            with in_function(main, "Tensor.backward"), in_range(main, "backward pass"):
                autograd.now = main.now
                for _ in range(2):
                    with autograd.range("LinearBackward"):
                        autograd.launch("gradient", 2 * MS)
                main.spend(5 * MS)
    with other.function("read"):
        other.spend(main.now)
    return script


def test_backward_kernels_are_charged_to_the_backward_that_waits(tmp_path):
    script = train(lambda thread, name: thread.function(name), lambda thread, _: thread.span("all"))
    trail = script.write(tmp_path)
    gpu = analyse(trail)
    assert kernel_times(gpu["functions"]) == {
        "step": (0, 15 * MS), "forward": (3 * MS, 3 * MS), "Tensor.backward": (12 * MS, 12 * MS)}
    assert kernel_times(gpu["ranges"]) == {
        "all": (3 * MS, 15 * MS), "LinearBackward": (12 * MS, 12 * MS)}
    assert findings(gpu)[0] == ("slow_cpu_stage", 3 * 3994 * US, 3, "log", None)
    assert kernel_times(analyse("--thread", "pt_autograd_0", trail)["functions"]) == {
        "step": (0, 12 * MS), "Tensor.backward": (12 * MS, 12 * MS)}


def test_backward_kernels_are_charged_to_a_range_around_it(tmp_path):
    script = train(lambda thread, _: thread.span("all"), lambda thread, name: thread.range(name))
    times = kernel_times(analyse(script.write(tmp_path))["ranges"])
    assert (times["backward pass"], times["all"]) == ((0, 12 * MS), (0, 15 * MS))


def test_the_thread_in_backward_counts_and_not_the_last_to_launch(tmp_path):
    script = Script()
    main, trainer, autograd = script.main, script.thread("trainer"), script.thread("pt_autograd_0")
    with main.function("serve"):
        main.launch("infer", MS)
        main.spend(9 * MS)
    with trainer.function("fit"), trainer.function("backward"):
        trainer.spend(9 * MS)
    autograd.spend(2 * MS)
    autograd.launch("gradient", 3 * MS)
    assert kernel_times(analyse(script.write(tmp_path))["functions"]) == {
        "serve": (MS, MS), "fit": (0, 3 * MS), "backward": (3 * MS, 3 * MS)}


@pytest.mark.parametrize("in_region", [False, True], ids=["plain", "in an OpenMP region"])
@pytest.mark.parametrize("driver", [
    ("ioctl_loop", "/lib/libcuda.so.1"), "libcudart_static_4d8b", "cudaLaunchKernel",
    "__device_stub__Z5scalev()", "cudaMemcpyAsync_ptsz", "cudaDeviceSynchronize"], ids=str)
def test_samples_and_waits_stand_in_for_calls(tmp_path, in_region, driver):
    sine = "sin", "/lib/libm.so.6"
    script = Script(latency=0, between=0)
    main = script.main
    main.launch("scale", 4 * US)
    for round_ in range(10):
        with main.frame(API_CALL, "omp parallel at a.c:1") if in_region else contextlib.ExitStack():
            for _ in range(3):
                main.spend(MS)
                main.sample("main", "prepare", sine)
        main.spend(MS // 2)
        main.block(2 * MS, "main", "load", ("read", "/lib/libc.so.6"))
        main.launch("scale", 4 * US)
        if round_ == 5:
            main.now -= US
            main.sample("main", "submit", driver)
            main.now += US
    gpu = analyse(script.write(tmp_path))
    assert causes(gpu["devices"][0]) == {
        ("sampled", "prepare"): 30 * MS, ("wait", "read"): 20 * MS, ("off_cpu", "scale"): 5 * MS}
    assert [finding[1::2] for finding in findings(gpu)] == [
        (30 * MS, "prepare"), (20 * MS, "load"), (5 * MS, "scale")]
    assert kernel_times(gpu["functions"]) == {"main": (0, 44 * US), "submit": (44 * US, 44 * US)}
    assert gpu["sampled"] == gpu["total"]


def test_memory_over_time(tmp_path):
    script = Script(call=0, latency=0, between=0)
    script.main.launch("long", 50 * MS)
    for address, size in ((0x10, 100), (0x20, 300), (0x10, 0), (0x99, 0)):
        script.main.spend(10 * MS)
        args = dict(allocated=address, allocated_bytes=size) if size else dict(freed=address)
        script.main.call("fakeMalloc" if size else "fakeFree", 0, **args)
    trail = script.write(tmp_path)
    assert analyse(trail)["devices"][0]["memory"] == dict(
        source="allocations", allocations=2, peak_bytes=400, peak_ns=20 * MS, end_bytes=300,
        partial=False, bytes_over_time=[0] * 10 + [100] * 10 + [400] * 10 + [300] * 20)
    assert analyse("--from", "35ms", trail)["devices"][0]["memory"] == dict(
        source="allocations", allocations=0, peak_bytes=300, peak_ns=35 * MS, end_bytes=300,
        partial=False, bytes_over_time=[300] * 50)
    assert "peak of 400 B at 20.0 ms" in text("--gpu", trail)


def test_memory_comes_from_the_sensor_of_the_only_gpu_of_that_name(tmp_path):
    script = Script(call=0, latency=0, between=0)
    script.main.launch("long", 50 * MS)
    script.sense_memory(0, "Scripted", 0, 25 * MS, 500)
    script.sense_memory(0, "Scripted", 25 * MS, 50 * MS, 200)
    script.sense_memory(1, "Another", 0, 50 * MS, 900)
    assert analyse(script.write(tmp_path))["devices"][0]["memory"] == dict(
        source="sensor", allocations=0, peak_bytes=500, peak_ns=0, end_bytes=200,
        partial=False, bytes_over_time=[500] * 25 + [200] * 25)
    script.sense_memory(2, "Scripted", 0, 50 * MS, 700)
    assert analyse(script.write(tmp_path))["devices"][0]["memory"] is None


def test_work_far_out_of_order_is_called_an_estimate(tmp_path):
    script = Script(latency=0, between=US)
    for _ in range(300_000):
        script.main.enqueue(KERNEL, "node", US, stream=1)
    script.main.enqueue(KERNEL, "late", 100 * US, stream=2)
    gpu = analyse("--raw-times", script.write(tmp_path))
    assert (gpu["exact"], gpu["total"]["kernel_ns"]) == (False, 300_100 * US)
    assert gpu["devices"][0]["computing_ns"] == 300_000 * US


def test_a_range_is_all_steady_state(tmp_path):
    def body(main):
        with main.range("step"):
            slow_stage(main)

    gpu = analyse("--range", "step#3", loop(body).write(tmp_path))
    assert gpu["devices"][0]["idle_ns_by_phase"] == dict(steady=4012 * US, startup=0, tail=0)
    assert findings(gpu) == [("slow_cpu_stage", 4 * MS, 1, "prepare", None)]


def test_files_add_up_and_keep_their_devices(tmp_path):
    trails = [loop(slow_stage).write(tmp_path), loop(sync_in_loop, pid=200).write(tmp_path)]
    gpu, apart = analyse(*trails), [analyse(trail) for trail in trails]
    for key in ("devices", "findings"):
        assert gpu[key] == apart[0][key] + apart[1][key]
    assert kernel_times(gpu["functions"])["loop"] == ((1 + ROUNDS) * 1300 * US,) * 2


def test_a_trail_with_no_work_says_so(tmp_path):
    trail = harness.record(tmp_path, "true").trail
    assert "--gpu is for kernels and copies" in text("--gpu", trail)
    assert (analyse(trail)["devices"], analyse(trail)["findings"]) == ([], [])


@pytest.mark.parametrize("options", [[], ["--raw-times"]])
@pytest.mark.parametrize("name", ["mixed", "hung", "torch_small", "graph", "unified"])
def test_real_trails_add_up(name, options):
    profile = harness.report("--gpu", *options, FIXTURES / f"{name}.trail")
    [device] = profile["gpu"]["devices"]
    busy_ns = device["computing_ns"] + device["copying_ns"]
    assert busy_ns == profile["devices"][0]["busy_ns"]
    assert busy_ns + device["idle_ns"] == device["to_ns"] - device["from_ns"]
    assert sum(cause["idle_ns"] for cause in device["idle_causes"]) == device["idle_ns"]
    assert profile["gpu"]["total"]["kernel_ns"] == \
        sum(row["total_ns"] for row in profile["kernels"])


def test_pytorch_s_step_has_its_backward_kernels():
    trail = FIXTURES / "torch_small.trail"
    events = Events(trail)
    steps = [step for step in events.ranges if step["name"] == "step"]
    inside = [work for work in events.work if "grid" in work["args"] and
              any(step["start"] <= work["launch"] < step["end"] for step in steps)]
    assert {events.launch_of(work)["thread"] for work in inside} == {"python", "pt_autograd_0"}
    assert kernel_times(analyse(trail)["ranges"])["step"][1] == sum(map(length, inside))


def record_starved(folder, hooks):
    """The report, and for how long the program says that prepare() ran."""
    program = harness.compile_program("starved_device.c", hooks=hooks,
                                      flags=["-fPIC", f"-I{harness.ROOT / 'src'}"])
    recording = harness.record(folder, program)
    gpu = analyse(recording.trail)
    assert kernel_times(gpu["functions"])["submit"][1] == gpu["total"]["kernel_ns"]
    return gpu, pytest.approx(int(recording.stdout), 0.1)


def test_a_recorded_stage_is_found_by_its_calls(tmp_path):
    gpu, stage_ns = record_starved(tmp_path, "flags")
    assert findings(gpu)[0] == ("slow_cpu_stage", stage_ns, 10, "prepare", None)


def test_a_recorded_stage_is_found_by_its_samples(tmp_path):
    gpu, stage_ns = record_starved(tmp_path, "none")
    idle = causes(gpu["devices"][0])
    assert ("slow_cpu_stage", pytest.approx(idle["sampled", "prepare"], 0.1), "prepare") in [
        (kind, stake_ns, name) for kind, stake_ns, _, name, _ in findings(gpu)]
    # It computes for 300 ms, and on a busy machine also waits for a CPU.
    assert idle["sampled", "prepare"] > 240 * MS
    assert sum(ns for (kind, _), ns in idle.items() if kind in ("sampled", "off_cpu")) == stage_ns


def test_many_batches_lose_nothing(tmp_path):
    rounds = 110_000
    kernels = 4 * rounds + 1
    trail = harness.record(tmp_path, perfetto.pretend_gpu(), rounds).trail
    profile = harness.report("--gpu", trail)
    gpu, [device] = profile["gpu"], profile["gpu"]["devices"]
    assert gpu["exact"] and gpu["total"]["kernels"] == kernels
    assert {row["name"]: (row["self"]["kernels"], row["total"]["kernels"])
            for row in gpu["ranges"]} == {"step": (0, kernels), "request": (kernels, kernels)}
    assert device["computing_ns"] == profile["devices"][0]["busy_ns"]
    assert sum(cause["idle_ns"] for cause in device["idle_causes"]) == device["idle_ns"]


def test_partly_overlapping_kernels_load_in_perfetto_with_their_true_lengths(tmp_path):
    script = Script()
    for number in range(40):
        # Each starts inside the five before it, on the same stream, and ends after most of them.
        script.free[0, number % 2] = 0
        script.main.launch(f"k{number}", (50 + number % 7) * US + number, stream=number % 2)
    trail = script.write(tmp_path)
    [rows] = perfetto.query(perfetto.export(trail, "--strict-times"),
                            "select name, ts, dur from slice where category = 'kernel' order by ts")
    assert [(name, start - rows[0][1], length_ns) for name, start, length_ns in rows] == [
        (work.name, work.start - script.latency, work.end - work.start) for work in script.work]
    assert re.search(r"computing 2\d\d us", text("--gpu", trail))


def test_work_that_is_launched_as_the_last_one_runs_is_on_its_way(tmp_path):
    script = Script()
    for _ in range(200):
        script.main.launch("tiny", US)
    assert causes(analyse(script.write(tmp_path))["devices"][0]) == \
        {("launch_latency", None): 199 * 3 * US}


def test_a_range_in_which_no_work_ran_points_to_the_whole_report():
    assert "without filters, the report has each range's work" in " ".join(
        text("--gpu", "--range", "layer", FIXTURES / "graph.trail").split())
