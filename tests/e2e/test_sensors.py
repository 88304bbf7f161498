"""Counter tracks: what processes, CPUs and GPUs use."""

import collections
import json
import os
import re
import signal
import subprocess
import time

import pytest

import harness
from fake_machine import fake_machine
from harness import record, report, ticktrail
from perfetto import export, query
from recording import wait_until

MB = 1 << 20
PAGES_PER_MB = MB // os.sysconf("SC_PAGE_SIZE")
FAST = ["--sensor-interval", "10ms"]
# The loader reads a little, and a process has pages of its own.
LOADER_BYTES, BASE_BYTES = 64 << 10, 12 * MB


def consume(steps, flags=()):
    return [harness.compile_program("sensors/consume.c", hooks="none", flags=flags), *steps.split()]


def totals(*arguments):
    sums = collections.Counter()
    for row in report(*arguments)["resources"]:
        sums[row["label"] or row["name"]] += row["total"] or 0
    return sums


def peaks(*arguments):
    """Of each process's memory, oldest process first."""
    profile = report(*arguments)
    rows = [row for row in profile["resources"] if row["name"] == "memory"]
    rows.sort(key=lambda row: profile["processes"][row["process"]]["start_ns"])
    return [row["peak"] for row in rows]


def levels(trail):
    """The machine's and the GPUs' rows."""
    return {(row["gpu"], row["label"], row["name"]): (row["mean"], row["peak"], row["unit"])
            for row in report(trail)["resources"] if row["process"] is None}


def own_usage(recording):
    return map(int, re.search(r"^usage (\d+) (\d+) (\d+)$", recording.stderr, re.M).groups())


@pytest.fixture(scope="module")
def needs_counters():
    checks = json.loads(ticktrail("doctor", "--format", "json").stdout)["checks"]
    statuses = {check["name"]: check["status"] for check in checks}
    if statuses["software_counters"] == "missing":
        pytest.skip("perf events are refused here")
    return statuses


@pytest.mark.parametrize("options", [FAST, ["--sensor-interval", "1min"]], ids=["often", "never"])
@pytest.mark.parametrize("flags", [(), ("-static",)], ids=["dynamic", "static"])
def test_totals_are_exact_however_often_it_reads(tmp_path, options, flags):
    recording = record(tmp_path, *consume("spike 96 write 32 sleep 50 naps 100 read 16 spin 50 "
                                          "usage kill", flags),
                       options=options, status=-signal.SIGKILL)
    cpu_ns, faults, switches = own_usage(recording)
    used = totals(recording.trail)
    assert used["written"] == 32 * MB + len(f"usage {cpu_ns} {faults} {switches}\n")
    assert 0 <= used["read"] - 16 * MB < LOADER_BYTES
    assert 96 * PAGES_PER_MB < faults <= used["minor_faults"] < faults + 50
    assert 100 < switches <= used["context_switches"] < switches + 50
    assert 50e6 < cpu_ns <= used["cpu_time"] < cpu_ns + 20e6
    assert 95 * MB < max(peaks(recording.trail)) < 96 * MB + BASE_BYTES


def test_memory_is_read_after_the_main_thread_has_ended(tmp_path):
    trail = record(tmp_path, *consume("leave sleep 50 touch 64 sleep 1000"), options=FAST).trail
    [process] = report(trail)["processes"]
    late_ns = process["end_ns"] - 500_000_000
    [peak] = peaks(trail, "--from", f"{late_ns}ns", "--to", f"{late_ns + 100_000_000}ns")
    assert 63 * MB < peak < 64 * MB + BASE_BYTES


def test_a_child_counts_once_and_under_its_own_name(tmp_path):
    recording = record(tmp_path, *consume("child touch 64 write 8 sleep 600 end child write 2 end "
                                          "write 1 sleep 50 usage"), options=FAST)
    _, faults, _ = own_usage(recording)
    profile = report(recording.trail)
    written = {row["process"]: row["total"] // MB for row in profile["resources"]
               if row["name"] == "written"}
    assert written[1] == 8 and sum(written.values()) == 11
    assert faults <= totals(recording.trail)["minor_faults"] < faults + 50
    parent, child = peaks(recording.trail)[:2]
    assert parent < BASE_BYTES and 63 * MB < child < 64 * MB + BASE_BYTES
    chosen = totals(recording.trail, "--thread", f"pid:{profile['processes'][1]['pid']}")
    assert chosen["written"] == 8 * MB


@pytest.mark.parametrize("sampler", ["auto", "off"])
def test_many_short_children_add_up(tmp_path, sampler):
    script = 'for i in $(seq 40); do ("$@"; "$@") & done; wait'
    trail = record(tmp_path, "sh", "-c", script, "sh", *consume("write 1 sleep 25 write 1"),
                   options=["--sensor-interval", "1ms", "--sampler", sampler]).trail
    assert totals(trail)["written"] == 160 * MB + len("".join(f"{i}\n" for i in range(1, 41)))


def test_a_child_with_no_ring_is_followed(tmp_path, needs_counters):
    trail = record(tmp_path, *consume("child touch 32 sleep 600 end", ("-static",)),
                   options=FAST).trail
    parent, child = peaks(trail)
    assert parent < BASE_BYTES and 31 * MB < child < 32 * MB + BASE_BYTES


@pytest.mark.parametrize("sampler", ["auto", "off"])
def test_a_pid_namespace_counts_once_and_brings_in_no_stranger(tmp_path, sampler):
    unshare = ["unshare", "--user", "--pid", "--fork"]
    if harness.run(*unshare, "true", status=None).returncode:
        pytest.skip("this machine does not let us create namespaces")
    recording = record(tmp_path, *unshare, *consume("write 4 sleep 500 usage"),
                       options=[*FAST, "--sampler", sampler])
    _, faults, _ = own_usage(recording)
    used = totals(recording.trail)
    assert used["written"] // MB == 4 and faults < used["minor_faults"] < faults + 2000
    assert len(peaks(recording.trail)) == 1


def test_exec_goes_on_under_the_new_program(tmp_path):
    trail = record(tmp_path, "env", *consume("sleep 200 write 4"), options=FAST).trail
    profile = report(trail)
    assert [(profile["processes"][row["process"]]["name"], row["total"])
            for row in profile["resources"] if row["name"] == "written"] == [("consume", 4 * MB)]


def test_the_summary_has_one_line(tmp_path):
    trail = record(tmp_path, *consume("touch 100 write 32 read 16")).trail
    assert re.search(r"^Resources +peak memory 1[01]\d MB, 2\d,\d\d\d page faults( \(.* major\))?, "
                     r"read 16.0 MB, wrote 32.0 MB$", ticktrail("report", trail).stdout, re.M)


def test_windows_share_out_the_totals(tmp_path):
    trail = record(tmp_path, *consume("write 64 spin 60 touch 8 write 64")).trail
    before, after = totals(trail, "--to", "30ms"), totals(trail, "--from", "30ms")
    assert before["cpu_time"] and after["cpu_time"] and before + after == +totals(trail)


def record_in_two_parts(folder, option, first, second, is_between, options):
    """The first steps end within the option's time, and the second begin once the trail says so."""
    for seconds in (1, 4, 16):  # a loaded machine needs longer
        here = folder / str(seconds)
        here.mkdir()
        trail, started = here / "run.trail", time.monotonic()
        command = [harness.TICKTRAIL, "record", "-o", trail, option, f"{seconds}s", *options, "--",
                   *consume(f"{first} create early await go {second}")]
        with subprocess.Popen(command, cwd=here) as recorder:
            try:
                wait_until((here / "early").exists)
                was_in_time = time.monotonic() - started < seconds
                wait_until(lambda: not was_in_time or trail.exists() and is_between(trail), 60)
            finally:
                (here / "go").touch()
        assert recorder.returncode == 0
        if was_in_time:
            return trail
    pytest.fail("the program never started in time")


def test_a_delay_leaves_out_what_came_before(tmp_path):
    trail = record_in_two_parts(tmp_path, "--delay", "spike 64 write 8",
                                "write 4 touch 16 sleep 300", peaks, FAST)
    assert totals(trail)["written"] == 4 * MB
    assert 15 * MB < max(peaks(trail)) < 16 * MB + BASE_BYTES


def test_a_duration_ends_with_a_reading(tmp_path):
    trail = record_in_two_parts(tmp_path, "--duration", "write 4", "write 8",
                                lambda trail: report(trail)["complete"],
                                ["--sensor-interval", "1min"])
    assert totals(trail)["written"] == 4 * MB


def test_the_flight_recorder_keeps_a_steady_level(tmp_path):
    trail = record(tmp_path, *consume("write 8 touch 32 sleep 1500 write 2"),
                   options=["--keep-last", "700ms", *FAST]).trail
    assert totals(trail)["written"] == 2 * MB
    [memory] = [row for row in report(trail, "--to", "100ms")["resources"]
                if row["name"] == "memory"]
    assert 31 * MB < memory["mean"] == memory["peak"] < 32 * MB + BASE_BYTES


def test_an_idle_program_adds_next_to_nothing(tmp_path):
    options = ["--sensor-interval", "1ms", "--sampler", "off"]
    trail = record(tmp_path, *consume("sleep 1500"), options=options,
                   env=fake_machine(tmp_path)).trail
    said = ticktrail("export", trail, "-o", tmp_path / "out.pftrace").stderr
    assert 0 < int(re.search(r": (\d+) slices", said)[1]) < 100


def test_a_running_process_counts_from_the_attachment(tmp_path):
    harness.need_perf()
    trail = tmp_path / "run.trail"
    steps = "write 8 touch 32 create early await go write 4 create late await done"
    with subprocess.Popen(consume(steps), cwd=tmp_path) as program:
        try:
            wait_until((tmp_path / "early").exists)
            with subprocess.Popen([harness.TICKTRAIL, "record", "-o", trail, *FAST, "--counters",
                                   "task-clock", "--pid", str(program.pid)]) as recorder:
                try:
                    wait_until(lambda: trail.exists() and peaks(trail))
                    (tmp_path / "go").touch()
                    wait_until((tmp_path / "late").exists)
                finally:
                    recorder.send_signal(signal.SIGINT)
        finally:
            program.kill()
    used = totals(trail)
    assert used["written"] == 4 * MB and used["minor_faults"] < PAGES_PER_MB and used["task-clock"]
    assert 31 * MB < max(peaks(trail)) < 32 * MB + BASE_BYTES


def test_sensors_can_be_turned_off(tmp_path):
    trail = record(tmp_path, *consume("touch 16"), options=["--no-sensors"]).trail
    assert report(trail)["resources"] == []


@pytest.mark.parametrize("options, message", [
    (["--counters", "cycles,cache-mises"], "'cache-mises' is not one of cycles, instructions, "),
    (["--counters", ""], "'' is not one of"),
    (["--counters", "cycles", "--no-sensors"], "cannot be used with --no-sensors"),
    (["--sensor-interval", "0"], "must be longer than 0"),
    (["--sensor-interval", "10"], "--sensor-interval"),
])
def test_bad_options_are_refused(tmp_path, options, message):
    assert message in record(tmp_path, "true", options=options, status=2).stderr


def test_counters_cover_threads_and_children(tmp_path, needs_counters):
    recording = record(tmp_path, *consume("touch 16 child touch 32 spin 40 end naps 5 usage"),
                       options=["--counters", "Faults, task-clock", "--counters", "cycles", *FAST])
    cpu_ns, faults, _ = own_usage(recording)
    used = totals(recording.trail)
    assert 48 * PAGES_PER_MB < used["page-faults"] < faults + 50
    assert 40e6 < used["task-clock"]
    assert f"{used['page-faults']:,} page-faults" in ticktrail("report", recording.trail).stdout
    if needs_counters["hardware_counters"] == "missing":
        assert recording.stderr.count("cycles is not recorded") == 1 and "cycles" not in used
    else:
        assert used["cycles"] > cpu_ns / 100


def test_gpus_and_frequency_reach_the_report_and_the_timeline(tmp_path):
    steps = "open dev/nvidiactl open dev/kfd await read sleep 300"
    trail = record(tmp_path, *consume(steps), options=FAST, env=fake_machine(tmp_path)).trail
    expected = {
        (None, None): {"cpu_frequency": 2000, "top_cpu_frequency": 3000},
        (0, "Fake 0"): {"gpu_load": 70, "gpu_memory": 6 << 30, "gpu_power": 250.5,
                        "gpu_temperature": 61},
        (2, "Fake 2"): {"gpu_load": 72, "gpu_memory": 6 << 30, "gpu_temperature": 61},
        (1, "Radeon Fake"): {"gpu_load": 42, "gpu_memory": 3 << 30, "gpu_power": 120.5,
                             "gpu_temperature": 55},
        (2, "AMD GPU"): {"gpu_load": 0},
        (10, "AMD GPU"): {"gpu_memory": 3 << 30, "gpu_power": 9, "gpu_temperature": 70.5},
    }
    units = {"frequency": "MHz", "load": "%", "memory": "bytes", "power": "W", "temperature": "°C"}
    assert levels(trail) == {(*owner, name): (value, value, units[name.split("_")[-1]])
                             for owner, values in expected.items()
                             for name, value in values.items()}
    assert "GPU 0 (Fake 0): mean load 70%, peak memory 6.00 GB, up to 250 W, up to 61 °C" in \
        ticktrail("report", trail).stdout
    [tracks] = query(export(trail), """
        select name, min(value), max(value) from counter join counter_track track
        on track.id = track_id where track.id not in (select id from process_counter_track)
        group by track.id""")
    assert len(tracks) == sum(map(len, expected.values()))
    assert {("GPU 0 power: Fake 0 (W)", 250.5, 250.5), ("GPU 1 load: Radeon Fake (%)", 42, 42),
            ("CPU frequency, mean (MHz)", 2000, 2000)} <= set(tracks)


def test_a_program_with_no_gpu_wakes_none(tmp_path):
    trail = record(tmp_path, *consume("spin 200"), options=FAST, env=fake_machine(tmp_path)).trail
    assert not (tmp_path / "started").exists()
    assert {name for _, _, name in levels(trail)} == {"cpu_frequency", "top_cpu_frequency"}


@pytest.mark.parametrize("fault, mark", [("hangs_in_load", "hanging"), ("hangs_in_read", "hanging"),
                                         ("mismatch", "started")])
def test_a_broken_sensor_costs_only_itself(tmp_path, fault, mark):
    steps = f"open dev/nvidiactl open dev/kfd await {mark} write 4 sleep 300"
    recording = record(tmp_path, "sh", "-c", '"$@"; exit 7', "sh", *consume(steps), options=FAST,
                       status=7, env={**fake_machine(tmp_path), "FAKE_NVML": fault})
    assert report(recording.trail)["complete"] and totals(recording.trail)["written"] == 4 * MB
    assert {label for _, label, _ in levels(recording.trail)} == {None, "Radeon Fake", "AMD GPU"}


# The area under each track of a rate, and the top of each other.
TRACKS = """
    with step as (select track_id, value, lead(ts) over (partition by track_id order by ts) - ts dur
                  from counter)
    select process.name, track.name,
           iif(track.name glob '*(bytes)', max(value), sum(value * dur) / 1e9)
    from step join process_counter_track track on track.id = track_id join process using (upid)
    group by track.id"""


@pytest.mark.parametrize("limit", [None, 100])
def test_tracks_agree_with_the_report_within_any_budget(tmp_path, limit):
    steps = "spike 48 " + "write 1 spin 8 spike 1 sleep 8 " * 40
    trail = record(tmp_path, *consume(steps), options=[*FAST, "--sampler", "off"]).trail
    tracks, [(size,)] = query(export(trail, *(["--max-slices", limit] if limit else [])), TRACKS,
                              "select count(*) from counter")
    assert 20 < size <= limit if limit else size > 100
    assert {process for process, *_ in tracks} == {"consume"}
    assert totals(trail)["written"] == 40 * MB
    drawn = {name: value for _, name, value in tracks}
    used = totals(trail, "--from", f"{report(trail)['processes'][0]['start_ns']}ns")
    assert drawn["I/O written (bytes/s)"] == pytest.approx(used["written"])
    assert drawn["Minor page faults (1/s)"] == pytest.approx(used["minor_faults"])
    assert drawn["Context switches (1/s)"] == pytest.approx(used["context_switches"])
    assert drawn["CPU use (%)"] == pytest.approx(used["cpu_time"] / 1e7)
    assert drawn["Memory (bytes)"] == max(peaks(trail))


def test_too_many_tracks_for_the_budget_are_left_out_aloud(tmp_path):
    trail = record(tmp_path, "sh", "-c", 'for i in $(seq 30); do "$@" & done; wait', "sh",
                   *consume("write 1 sleep 500"), options=[*FAST, "--sampler", "off"]).trail
    output = tmp_path / "out.pftrace"
    assert "sensor tracks do not fit" in \
        ticktrail("export", trail, "-o", output, "--max-slices", 100).stderr
    assert query(output, "select count(*) from counter") == [[(100,)]]
    assert totals(trail)["written"] // MB == 30
