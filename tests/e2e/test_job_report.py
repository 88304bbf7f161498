"""What `report` says across ranks, and the summaries that it says it from."""

import contextlib
import csv
import io
import json
import random
import re
import signal
import struct
import subprocess
import zlib

import pytest

import harness
from harness import ROOT, TICKTRAIL, compile_program, counts, report, ticktrail
from mpi import MPIS
from ranks import (CHUNK_SUMMARY, across, as_worker, last_chunk, record_rank, remove_summary,
                   trail_of)
from recording import state_of, wait_until
from scripted_trail import API_CALL, MS, Script
from test_gpu_report_model import act


def summarize(folder):
    harness.run(harness.BUILD / "tests" / "summarize", *folder.glob("*.trail"))


def figures(folder, summaries):
    """The JSON report, but for what the summaries' own presence changes."""
    profile = report(folder)
    assert profile["complete"] and profile["job"].pop("summaries_used") == summaries
    for file in profile["files"]:
        del file["size_bytes"]
    for row in profile["threads"]:
        del row["overhead_ns"]  # each trail's cost of a hook is weighed by its size
    del profile["overhead"]["total_ns"], profile["overhead"]["hook_cost_ps"]
    profile["arcs"].sort(key=lambda arc: (arc["caller_id"], arc["callee_id"]))
    return profile


def check_summaries(folder, trails):
    expected = figures(folder, len(trails))
    for left, trail in reversed(list(enumerate(trails))):
        remove_summary(trail)
        assert figures(folder, left) == expected
    return expected


def random_rank(chance, rank, size):
    host = chance.randrange(2)
    script = Script(devices=2, rank=rank, size=size, host=f"host{host}",
                    wall_clock=10**18 + host * 777 * MS)
    script.blocks = []
    for thread in (script.main, script.thread("worker")):
        for _ in range(chance.randrange(8)):
            with thread.span("S") if chance.random() < 0.2 else contextlib.nullcontext():
                act(thread, chance, 4, [])
            frames = chance.choices("abcxyz", k=chance.randrange(1, 5))
            if chance.random() < 0.6:
                thread.sample(*frames)
            else:
                thread.block(chance.randrange(1, 9999), *frames, "read")
            thread.call("MPI_Sendrecv", chance.randrange(999))
            thread.message(chance.choice(["send", "send", "receive", "collective"]), "MPI_Sendrecv",
                           peer=chance.randrange(size), size=chance.randrange(10**6))
    script.sense_memory(0, "Card", 0, script.end + 1, chance.randrange(10**9))
    return script


@pytest.mark.parametrize("seed", range(12))
def test_summaries_of_random_jobs_equal_their_events(tmp_path, seed):
    chance = random.Random(seed)
    trails = [random_rank(chance, rank, 3).write(tmp_path, seed) for rank in range(3)]
    summarize(tmp_path)
    job = check_summaries(tmp_path, trails)["job"]

    # Each rank alone, read in one plain pass, must give the same spreads.
    alone = [report("--tree", trail) for trail in trails]
    for table in "functions", "ranges", "api_calls", "kernels", "copies", "samples":
        assert {row["name"] for row in job[table]} == {
            row["name"] for profile in alone for row in profile[table]}
        for row in job[table]:
            for measure in "total_ns", "self_ns":
                values = [sum(own[measure] for own in profile[table] if own["name"] == row["name"])
                          for profile in alone]
                del row[measure]["imbalance"]
                assert row[measure] == {
                    "min": min(values), "mean": sum(values) // 3, "max": max(values),
                    "min_rank": values.index(min(values)), "max_rank": values.index(max(values))}


def test_summaries_of_real_programs_equal_their_events(tmp_path):
    device = compile_program("fake_device.c", hooks="none", flags=["-fPIC", f"-I{ROOT / 'src'}"])
    hot, everything = compile_program("hot/scenes.c"), compile_program("record/everything.c")
    commands = [
        (f"{everything}; {device} faulty; true", ["--waits", "all"]),
        (f"{hot} tree; {device} faulty", ["--hot", "count", "--keep-last", "1min"]),
        (f"{as_worker(2, 4)} {hot} pauses; {as_worker(3, 4)} {device} valid", ["--hot", "count"])]
    for rank, (command, options) in enumerate(commands):
        record_rank(tmp_path, rank, 3, "sh", "-c", command, options=options)
    profile = check_summaries(tmp_path / "run", [trail_of(tmp_path / "run", i) for i in range(3)])
    assert profile["resources"] and profile["waits"] and profile["repairs"]["swapped"]["count"]
    assert across(profile, profile["functions"][0]["name"])["max"]


@pytest.fixture(scope="module")
def uneven(tmp_path_factory):
    """Rank r solves for r + 1 ms, sends 100 (r + 1) bytes on, and waits for the slowest."""
    folder = tmp_path_factory.mktemp("uneven")
    for rank in range(4):
        script = Script(rank=rank, size=4, devices=0)
        main = script.main
        with main.function("solve"):
            main.spend((rank + 1) * MS)
        if rank == 1:
            with main.range("=checkpoint"):
                pass
        for _ in range(2):
            main.call("MPI_Send", 0)
            main.message("send", "MPI_Send", peer=(rank + 1) % 4, size=50 * (rank + 1))
        main.call("MPI_Barrier", 5 * MS - main.now)
        script.write(folder)
    summarize(folder)
    return folder


def table(*arguments):
    return list(csv.DictReader(io.StringIO(ticktrail("report", "--format", "csv",
                                                     *arguments).stdout)))


def test_spreads_imbalance_and_bytes(uneven):
    profile = report(uneven)
    solve = {"min": MS, "mean": 2500000, "max": 4 * MS, "min_rank": 0, "max_rank": 3,
             "imbalance": 0.6}
    assert across(profile, "solve", "self_ns") == profile["job"]["load_ns"] == solve
    assert profile["job"]["load"] == "outside_mpi"
    assert across(profile, "=checkpoint", table="ranges") == {
        "min": 0, "mean": 0, "max": 1, "min_rank": 0, "max_rank": 1, "imbalance": 3}
    cells = [(rank, (rank + 1) % 4, 2, 100 * (rank + 1)) for rank in range(4)]
    assert [tuple(cell.values()) for cell in profile["job"]["matrix"]] == cells

    assert [tuple(map(int, row.values()))[:4] for row in table("--messages", uneven)] == cells
    rows = {(row["name"], row["measure"]): row for row in table("--balance", uneven)}
    for key in ("solve", "self_ns"), ("", "load_ns"):
        assert {name: float(rows[key][name]) for name in solve} == solve
    assert rows["'=checkpoint", "calls"]["rank_count"] == "1"


def test_the_text_says_the_same(uneven):
    text = re.sub(" +", " ", ticktrail("report", uneven).stdout)
    assert "Imbalance 60.0%: rank 3 has the most time outside MPI, 4.00 ms." in text
    assert "\n1.00 ms 2.50 ms 4.00 ms 60.0% 3 solve\n" in text
    assert "\n 3 400 B . . .\n" in text
    text = re.sub(" +", " ", ticktrail("report", "--balance", "--messages", uneven).stdout)
    assert "\n 3 4.00 ms 5.00 ms 1.00 ms 400 B 0 B" in text and "\n 400 B 2 3 0\n" in text


@pytest.mark.parametrize("options, longest", [
    (["--to", "2ms"], 2 * MS), (["--thread", "main"], 4 * MS), (["--tree"], 4 * MS)])
def test_a_window_or_a_filter_goes_back_to_the_events(uneven, options, longest):
    profile = report(*options, uneven)
    assert profile["job"]["summaries_used"] == 0
    assert across(profile, "solve", "total_ns")["max"] == longest


def test_a_rank_without_debug_data_has_the_same_functions(tmp_path):
    functions = [[("solve", ""), ("helper", ""), ("init", ""), ("init", "a.c")],
                 [("solve", "a.c"), ("helper", "a.c"), ("helper", "b.c")], [("solve", "")]]
    trails = []
    for rank, own in enumerate(functions):
        script = Script(rank=rank, size=3)
        for name, file in own:
            with script.main.function((name, "/bin/app", file)):
                script.main.spend(MS)
        trails.append(script.write(tmp_path))
    summarize(tmp_path)
    profile = check_summaries(tmp_path, trails)
    assert sorted((row["name"], row["file"], row["calls"]) for row in profile["functions"]) == [
        ("helper", "", 1), ("helper", "a.c", 1), ("helper", "b.c", 1), ("init", "", 1),
        ("init", "a.c", 1), ("solve", "a.c", 3)]
    assert across(profile, "solve", "self_ns")["min"] == MS


def test_views_across_ranks_need_one_job(uneven):
    assert "of several" in ticktrail("report", "--balance", uneven, uneven, status=1).stderr
    assert counts(report(uneven, uneven)) == {"solve": 8}
    assert "none here" in ticktrail("report", "--messages", ROOT / "tests/fixtures/gpu/mixed.trail",
                                    status=1).stderr


def test_every_json_key_is_documented(uneven):
    def keys(value):
        if isinstance(value, dict):
            return set(value).union(*map(keys, value.values()))
        return set().union(*map(keys, value)) if isinstance(value, list) else set()

    documented = set(re.findall(r"`(\w+)`", (ROOT / "docs" / "jobs.md").read_text()))
    assert keys(report("--stacks", uneven)["job"]) - documented == set()


def test_a_summary_fits_the_size_limit_or_is_left_out(tmp_path):
    kinds = set()
    for rank, (depth, size) in enumerate([(5, 8 << 10), (25, 8 << 10)]):
        record_rank(tmp_path, rank, 2, compile_program("fib.c"), depth,
                    options=["--max-size", size, "--sampler", "off", "--no-sensors"])
        assert trail_of(tmp_path / "run", rank).stat().st_size <= size
        kinds.add(last_chunk(trail_of(tmp_path / "run", rank))[1])
    assert kinds == {0, CHUNK_SUMMARY}
    assert report(tmp_path / "run")["job"]["cut_ranks"] == [1]


def test_a_summary_that_is_cut_damaged_or_false_harms_no_reader(tmp_path):
    chance = random.Random(1)
    trail = random_rank(chance, 0, 1).write(tmp_path)
    summarize(tmp_path)
    expected, data, (offset, _) = figures(tmp_path, 1), trail.read_bytes(), last_chunk(trail)
    for broken in data[:-1], data[:offset + 30], data[:-1] + bytes([data[-1] ^ 1]):
        trail.write_bytes(broken)
        assert figures(tmp_path, 0) == expected

    def zstd(*options, input):
        return subprocess.run(["zstd", *options], input=input, stdout=subprocess.PIPE, check=True,
                              timeout=60).stdout

    summary = zstd("-d", input=data[offset + 64:])
    damaged = 0
    for _ in range(40):
        false = bytearray(summary)
        false[chance.randrange(len(false))] = chance.randrange(256)
        payload = zstd(f"--stream-size={len(false)}", input=false)
        header = bytearray(data[offset:offset + 60])
        struct.pack_into("<I", header, 16, len(payload))
        struct.pack_into("<I", header, 56, zlib.crc32(payload))
        trail.write_bytes(data[:offset] + header + struct.pack("<I", zlib.crc32(header)) + payload)
        damaged += report(tmp_path)["files"][0]["damaged_chunks"]
        ticktrail("report", "--flat", "--waits", "--balance", "--messages", tmp_path)
    assert damaged


def places(profile):
    return [(group["ranks"], [frame["name"] for frame in group["frames"]], group["odd"])
            for group in profile["job"]["stacks"]]


@pytest.mark.parametrize("calls, odd", [
    ("MPI_Barrier MPI_Recv MPI_Barrier MPI_Barrier", [1]),
    ("MPI_Barrier MPI_Recv read MPI_Barrier", [2]),
    ("MPI_Recv read", [1]),
    ("MPI_Wait MPI_Wait MPI_Wait MPI_Send MPI_Recv", [3, 4]),
    ("MPI_Send MPI_Send MPI_Recv MPI_Recv", []),
    ("MPI_Send MPI_Send MPI_Send", []),
    ("read read MPI_Recv", [2])])
def test_the_odd_one_out(tmp_path, calls, odd):
    for rank, call in enumerate(calls.split()):
        script = Script(rank=rank, size=len(calls.split()))
        with script.main.function("step"):
            script.main.call(call, 10 * MS)
        script.write(tmp_path)
    assert report("--stacks", "--to", "5ms", tmp_path)["job"]["odd_ranks"] == odd
    rows = table("--stacks", "--to", "5ms", tmp_path)
    assert sorted({int(row["rank"]) for row in rows if row["odd"] == "1"}) == odd


def test_an_old_sample_in_mpi_is_no_wait(tmp_path):
    for rank, length in enumerate([10 * MS, MS]):
        script = Script(rank=rank, size=2)
        script.main.sample("main", "PMPI_Barrier")
        script.main.call("MPI_Barrier", length)
        script.main.spend(10 * MS)
        script.write(tmp_path)
    assert report("--stacks", "--to", "5ms", tmp_path)["job"]["odd_ranks"] == [1]


@pytest.mark.parametrize("end, awaited", [
    ("5ms", {0: [1], 1: [0, 2], 2: []}), ("15ms", {0: [], 1: [], 2: []})])
def test_an_open_call_says_whom_it_waits_for(tmp_path, end, awaited):
    """No trail lists the messages that it awaits, as none does if its recorder is killed."""
    calls = [("MPI_Recv", {"source": 1, "tag": 2}),
             ("MPI_Sendrecv", {"destination": 2, "source": 0}),
             ("MPI_Probe", {"source": "any", "tag": 1})]
    for rank, (call, args) in enumerate(calls):
        script = Script(rank=rank, size=3)
        with script.main.function(f"step{rank}"):
            with script.main.frame(API_CALL, call, first_args=args.items()):
                script.main.spend(10 * MS)
            script.main.spend(10 * MS)
        script.write(tmp_path)
    assert {group["ranks"][0]: group["waiting_for"]
            for group in report("--stacks", "--to", end, tmp_path)["job"]["stacks"]} == awaited


def test_a_rank_that_crashed_is_the_odd_one(tmp_path):
    for rank in 0, 2:
        record_rank(tmp_path, rank, 3, compile_program("fib.c"), 5)
    record_rank(tmp_path, 1, 3, compile_program("segv.c"), status=-signal.SIGSEGV)
    groups = report("--stacks", tmp_path / "run")["job"]["stacks"]
    assert [(group["ranks"], group["kind"], group["signal"], group["odd"]) for group in groups] == [
        ([1], "calls", signal.SIGSEGV, True), ([0, 2], "exited", None, False)]


@contextlib.contextmanager
def launched(mpi, folder, *command):
    """Ends the job as a user would, by a signal to its launcher, and waits for every rank."""
    with subprocess.Popen([*mpi.launcher(), TICKTRAIL, "record", "-o", "run", *command], cwd=folder,
                          stdin=subprocess.DEVNULL, stdout=subprocess.DEVNULL,
                          stderr=subprocess.DEVNULL, start_new_session=True) as launcher:
        try:
            yield
        finally:
            launcher.terminate()
            try:
                launcher.wait(60)
            finally:
                launcher.kill()
    for process in report(folder / "run")["processes"]:
        for pid in process["pid"], process["parent_pid"]:
            wait_until(lambda: state_of(pid) in (None, "Z"))


@pytest.mark.parametrize("mpi", MPIS, ids=str)
@pytest.mark.parametrize("scene, hooks, odd, others, verdict", [
    ("receives", "flags", ["MPI_Recv", "await_halo", "main"],
     ["MPI_Allreduce", "reduce_residual", "main"], "in MPI_Recv, waiting for rank 0."),
    ("sleeps", "none", None, ["MPI_Allreduce"], "in no traced call")], ids=["receives", "sleeps"])
def test_a_planted_deadlock_is_named(tmp_path, mpi, scene, hooks, odd, others, verdict):
    def is_stuck():
        """Rank 2 has left the first reduction, and the others have entered the second."""
        result = ticktrail("report", "--stacks", "--format", "json", tmp_path / "run", status=None)
        profile = json.loads(result.stdout or "{}")
        return ("job" in profile and counts(profile, "api_calls").get("MPI_Allreduce") == 4 + 3
                and len(profile["job"]["ranks"]) == 4
                and [stack["frames"][0]["name"] for stack in profile["stacks"]].count(
                    "MPI_Allreduce") == 3
                and (not odd or "MPI_Recv" in counts(profile, "api_calls")))

    with launched(mpi, tmp_path, mpi.compile("mpi/stuck.c", hooks=hooks), scene):
        wait_until(is_stuck, timeout=60)
    profile = report("--stacks", tmp_path / "run")
    first, second = places(profile)
    assert profile["job"]["odd_ranks"] == [2] and second == ([0, 1, 3], others, False)
    assert not odd or first == ([2], odd, True)
    text = ticktrail("report", "--stacks", tmp_path / "run").stdout
    assert f"The odd one out is rank 2, which was {verdict}" in text
