"""A job's hosts on one clock, its merged and split timelines, and the ranks that it waited for."""

import collections
import json
import shutil
import time

import pytest

import harness
import perfetto
from mpi import MPIS
from perfetto import ARROWS, SLICES, arg
from scripted_trail import MS, ORIGIN, US, Script
from skewed_trail import skew
from test_view import serving

SECOND = 10**9
DATE = 1_800_000_000 * SECOND
LAPS, SLOW_RANK = 6, 2

# Each arrow: its two ends' names, processes and times, its tag, and the calls around its ends.
MESSAGES = f"""select a.name, b.name, a.process, b.process, a.ts, b.ts, {arg('tag', 'a')},
                      (select name from slice where id = a.parent_id),
                      (select name from slice where id = b.parent_id)
               from flow join {SLICES} a on a.id = slice_out join {SLICES} b on b.id = slice_in"""
BARRIERS = f"""select process, ts, ts + dur from {SLICES}
               where category = 'api' and name = 'MPI_Barrier' order by 1, 2"""


def rank_of(process):
    return int(process.split()[1])


def routes(arrows):
    assert {row[:2] for row in arrows} == {("send", "receive")}
    assert all(sent < received for _, _, _, _, sent, received, *_ in arrows)
    return collections.Counter((rank_of(row[2]), rank_of(row[3]), *row[6:]) for row in arrows)


RING = {**{(rank, (rank + 1) % 4, 1, "MPI_Isend", "MPI_Waitall"): LAPS for rank in range(4)},
        **{(rank, (rank - 1) % 4, 2, "MPI_Sendrecv", "MPI_Sendrecv"): LAPS for rank in range(4)}}


under_one_mpi = pytest.mark.parametrize("mpi", MPIS[:1], ids=str, indirect=True)


@pytest.fixture(scope="module", params=MPIS, ids=str)
def mpi(request):
    return request.param


@pytest.fixture(scope="module")
def job(mpi, tmp_path_factory):
    folder = tmp_path_factory.mktemp("job") / "run"
    mpi.run(harness.TICKTRAIL, "record", "-o", folder, "--",
            mpi.compile("mpi/slow_rank.c", hooks="flags"), SLOW_RANK)
    return folder


@pytest.fixture(scope="module")
def skewed(job):
    """Rank 0 keeps its clocks. Rank 1 has a host of its own, and 2 and 3 share one."""
    now = time.clock_gettime_ns(time.CLOCK_BOOTTIME)
    hosts = [("a",), ("b", lambda ns: ns + 1000 * SECOND + (ns - now) * 150 // 10**6, -3 * SECOND),
             *2 * [("c", lambda ns: ns + 77 * SECOND - (ns - now) * 90 // 10**6, 7 * SECOND)]]
    folder = job.with_name("skewed")
    folder.mkdir()
    for trail, host in zip(sorted(job.rglob("*.trail")), hosts, strict=True):
        skew(trail, folder / trail.name, *host)
    return folder


def test_a_planted_slow_rank_is_named(job, skewed):
    for folder in job, skewed:
        [slow] = harness.report("--stragglers", "--range", "laps", folder)["stragglers"]["findings"]
        assert slow["rank"] == SLOW_RANK
        call = next(each for each in slow["activities"] if each["kind"] == "call")
        assert call["stack"] == ["dawdle", "main"]
    text = " ".join(harness.ticktrail("report", "--range", "laps", skewed).stdout.split())
    assert "rank 2 on c kept the others waiting for" in text
    assert "of that in dawdle" in text
    assert "3 hosts are aligned by" in text


def test_skewed_clocks_give_no_backward_arrow_and_barriers_line_up(job, skewed):
    arrows, truth, notes = perfetto.query(
        perfetto.export(job), MESSAGES, BARRIERS, "select 1 from slice where cat = 'clock_note'")
    assert (routes(arrows), notes) == (RING, [])

    arrows, barriers, [(stated,)] = perfetto.query(
        perfetto.export(skewed), MESSAGES, BARRIERS,
        f"select {arg('uncertainty_ns')} from slice where cat = 'clock_note'")
    assert routes(arrows) == RING
    clocks = harness.report("--stragglers", skewed)["clocks"]
    assert clocks["uncertainty_ns"] == stated
    assert (clocks["messages"], clocks["max_drift_ppm"]) == (6 * LAPS + LAPS + 1, 200)
    a, b, c = clocks["hosts"]
    assert [host["basis"] for host in (a, b, c)] == ["reference", "messages", "messages"]
    assert a["shift_ns"] == a["uncertainty_ns"] == 0

    assert len(barriers) == len(truth) == 4 * (LAPS + 1)
    errors = collections.defaultdict(list)
    for (process, start, end), (_, true_start, true_end) in zip(barriers, truth):
        errors[rank_of(process)] += start - true_start, end - true_end
    for rank, host in enumerate((a, b, c, c)):
        assert max(map(abs, errors[rank])) <= host["uncertainty_ns"]
    for number in range(LAPS + 1):
        _, starts, ends = zip(*barriers[number::LAPS + 1])
        assert max(starts) < min(ends)


def test_tasks_of_a_launcher_share_a_split_export(mpi, skewed, tmp_path):
    mpi.run(harness.TICKTRAIL, "export", skewed, "--split", "-o", tmp_path / "job.pftrace", ranks=3)
    shared = {part.name: part.read_bytes() for part in tmp_path.iterdir()}
    assert sorted(shared) == [f"job.rank{rank}.001.pftrace" for rank in range(4)]
    harness.ticktrail("export", skewed, "--split", "-o", tmp_path / "job.pftrace")
    assert shared == {part.name: part.read_bytes() for part in tmp_path.iterdir()}


@under_one_mpi
def test_the_ranks_files_join_into_the_whole_timeline(skewed, tmp_path):
    harness.ticktrail("export", skewed, "--split", "-o", tmp_path / "job.pftrace")
    parts = sorted(tmp_path.iterdir())
    joined = tmp_path / "joined.pftrace"
    joined.write_bytes(b"".join(part.read_bytes() for part in parts))
    everything = f"""select process, track, name, ts, dur from {SLICES}
                     where category != 'clock_note' order by 1, 2, 3, 4, 5"""
    arrows, slices = perfetto.query(joined, MESSAGES, everything)
    assert routes(arrows) == RING
    assert [slices] == perfetto.query(perfetto.export(skewed), everything)


def ping_pong(folder, trips=3, hosts=("a", "b"), late=lambda trip: 0, one_way=False, pad=0):
    """Two ranks with one pid, whose clocks read alike and whose dates are 5 s apart. A message
    takes 10 us, and rank 1 is `late` with each reply."""
    scripts = [Script(rank=rank, size=2, host=host, wall_clock=DATE + 5 * SECOND * (host == "b"))
               for rank, host in enumerate(hosts)]
    threads = [script.main for script in scripts]
    for trip in range(trips):
        for rank in range(2 - one_way):
            sender, receiver = threads[rank], threads[1 - rank]
            with sender.function("think"):
                sender.spend(rank * late(trip))
                for _ in range(pad):
                    with sender.function("pad"):
                        sender.spend(1)
            arrival = sender.now + 10 * US
            sender.call("MPI_Send", US)
            sender.message("send", "MPI_Send", 1 - rank, trip, size=8)
            receiver.call("MPI_Recv", max(arrival - receiver.now, US))
            receiver.message("receive", "MPI_Recv", rank, trip, size=8)
    folder.mkdir(exist_ok=True)
    for script in scripts:
        script.main.spend(US)
        script.write(folder)
    return folder


def starts(profile):
    return [process["start_ns"] for process in profile["processes"]]


def test_offsets_and_drifts_are_measured_within_the_stated_uncertainty(tmp_path):
    """Each millisecond, four hosts meet at a barrier that lets them go 5 us after the last came."""
    hosts = [("a", 0, 0), ("b", -3 * SECOND, 150), ("c", 7 * SECOND, -90), ("d", 40 * SECOND, 20)]
    folder = tmp_path / "run"
    folder.mkdir()
    for rank, (host, ahead, ppm) in enumerate(hosts):
        script = Script(rank=rank, size=4, host=host, wall_clock=DATE)
        for step in range(1000):
            script.main.spend(995 * US - rank * US)
            script.main.call("MPI_Barrier", 5 * US + rank * US)
            script.main.message("collective of all", "MPI_Barrier", sequence=step)
        trail = script.write(folder)
        skew(trail, trail, host,
             lambda ns: ns + rank * 100 * SECOND + (ns - ORIGIN) * ppm // 10**6, ahead)
    clocks = harness.report("--stragglers", folder)["clocks"]
    [barriers] = perfetto.query(perfetto.export(folder), BARRIERS)
    assert (clocks["messages"], len(barriers)) == (1000, 4000)
    assert 5 * US < clocks["uncertainty_ns"] < 10 * US
    origin = ORIGIN + clocks["hosts"][0]["shift_ns"]
    for rank, ((_, ahead, ppm), found) in enumerate(zip(hosts, clocks["hosts"], strict=True)):
        assert round(found["drift_ppm"]) == ppm
        assert abs(found["wall_ahead_ns"] - ahead) <= found["uncertainty_ns"]
        for step, (_, _, end) in enumerate(barriers[1000 * rank:][:1000], 1):
            assert abs(end - origin - step * MS) <= found["uncertainty_ns"]


def test_a_plain_report_goes_by_wall_clocks_and_a_view_of_waits_by_messages(tmp_path):
    folder = ping_pong(tmp_path / "run")
    plain = harness.report(folder)
    assert starts(plain) == [0, 5 * SECOND]
    assert (plain["clocks"]["messages"], plain["clocks"]["uncertainty_ns"]) == (0, None)
    assert [host["basis"] for host in plain["clocks"]["hosts"]] == ["reference", "wall_clock"]

    refined = harness.report("--stragglers", folder)
    assert max(starts(refined)) < US
    assert 10 * US <= refined["clocks"]["typical_uncertainty_ns"] < 11 * US
    assert abs(refined["clocks"]["hosts"][1]["wall_ahead_ns"] - 5 * SECOND) < US


def test_view_aligns_the_clocks_too(tmp_path):
    folder = ping_pong(tmp_path / "run")
    with serving(folder) as server:
        assert server.get(server.prefix + "trace")[1] == perfetto.export(folder).read_bytes()


def test_one_way_traffic_is_put_in_order_with_no_claim_of_accuracy(tmp_path):
    folder = ping_pong(tmp_path / "run", hosts=("b", "a"), one_way=True)
    trace = tmp_path / "out.pftrace"
    assert "the error is unknown" in harness.ticktrail("export", folder, "-o", trace).stderr
    [arrows] = perfetto.query(trace, MESSAGES)
    assert sum(routes(arrows).values()) == 3
    clocks = harness.report("--stragglers", folder)["clocks"]
    assert (clocks["uncertainty_ns"], clocks["hosts"][1]["basis"]) == (None, "one_way")


@pytest.mark.parametrize("boot_clock, wall_ahead, gap, clock_count", [
    (SECOND, SECOND + 900 * MS, SECOND, 1),  # one boot, and the date is nudged
    (SECOND, 60 * SECOND, None, 2),  # a new boot
    (600 * SECOND, 570 * SECOND, 600 * SECOND, 1),  # one boot, and the date is set back
])
def test_trails_of_one_boot_are_not_moved_apart(tmp_path, boot_clock, wall_ahead, gap, clock_count):
    script = Script(host="a", wall_clock=DATE)
    script.main.call("call", MS)
    first = script.write(tmp_path)
    second = skew(first, tmp_path / "second.trail", "a", lambda ns: ns + boot_clock, wall_ahead)
    profile = harness.report(first, second)
    assert starts(profile) == [0, gap or wall_ahead]
    assert len(profile.get("clocks", {"hosts": [1]})["hosts"]) == clock_count
    assert starts(harness.report(second, first)) == [gap or wall_ahead, 0]


def test_equal_pids_on_two_hosts_stay_apart(tmp_path):
    folder = ping_pong(tmp_path / "run")
    processes, calls = perfetto.query(
        perfetto.export(folder),
        """select process.name, pid, tid, process.end_ts, thread.end_ts,
                  extract_arg(process.arg_set_id, 'chrome.process_label[0]')
           from process join thread using (upid) where pid > 0 order by upid""",
        f"select process, min(ts), count(*) from {SLICES} where name = 'MPI_Send' group by upid")
    assert processes == [
        ("rank 0 scripted on a", 100, 100, None, None, "scripted"),
        ("rank 1 scripted on b", 10_000_001, 10_000_001, None, None, "[pid 100] scripted")]
    assert calls[0] == ("rank 0 scripted on a", ORIGIN, 3) and calls[1][2] == 3
    assert [(each["pid"], each["rank"]) for each in harness.report(folder)["processes"]] == \
        [(100, 0), (100, 1)]


def test_an_overview_keeps_the_arrows_that_were_waited_for(tmp_path):
    folder = ping_pong(tmp_path / "run", 300, late=lambda trip: MS * (trip % 100 == 50), pad=3)
    trace = tmp_path / "out.pftrace"
    stderr = harness.ticktrail("export", folder, "-o", trace, "--max-slices", 200).stderr
    assert "overview" in stderr and "arrows are drawn to the receives that waited longest" in stderr
    arrows, [(count,)] = perfetto.query(trace, MESSAGES, "select count(*) from slice")
    assert count <= 200
    assert {(1, 0, 50), (1, 0, 150), (1, 0, 250)} <= {route[:3] for route in routes(arrows)}


def test_windows_and_parts_have_the_arrows_that_lie_within_them(tmp_path):
    folder = ping_pong(tmp_path / "run", 10)  # a trip takes 20 us
    [arrows] = perfetto.query(perfetto.export(folder, "--from", "45us", "--to", "95us"), MESSAGES)
    assert sorted(route[:3] for route in routes(arrows)) == \
        [(0, 1, 3), (0, 1, 4), (1, 0, 2), (1, 0, 3)]

    for task in range(3):
        harness.ticktrail("export", folder, "--split=105us", env={"PMI_RANK": task, "PMI_SIZE": 3})
        assert len(list(tmp_path.glob("run.*.pftrace"))) == min(task + 1, 2)
    counts = [perfetto.query(part, f"select count(*) from {ARROWS}",
                             "select count(*) from slice where cat = 'message'")
              for part in sorted(tmp_path.glob("run.*.pftrace"))]
    assert counts == [[[(10,)], [(21,)]], [[(9,)], [(19,)]]]


@pytest.mark.parametrize("option, parts", [
    ("--split", ["own.rank1.001.pftrace"]),
    ("--split=40us", ["own.001.pftrace", "own.002.pftrace"])])
def test_a_task_that_exports_its_own_trail_writes_all_of_it(tmp_path, option, parts):
    trail = ping_pong(tmp_path / "run") / "rank-1.trail"
    harness.ticktrail("export", trail, option, "-o", tmp_path / "own.pftrace",
                      env={"PMI_RANK": 1, "PMI_SIZE": 2})
    assert sorted(part.name for part in tmp_path.glob("*.pftrace")) == parts


def test_tasks_of_srun_take_the_ranks_in_turn(tmp_path):
    folder = ping_pong(tmp_path / "run")
    for task, parts in enumerate([["run.rank0.001.pftrace"], ["run.rank1.001.pftrace"], []]):
        stderr = harness.ticktrail("export", folder, "--split", env={
            "SLURM_PROCID": task, "SLURM_STEP_NUM_TASKS": 3, "SLURM_STEP_ID": 0}).stderr
        assert ("each of the launcher's 3 tasks writes its share" in stderr) == (task == 0)
        assert [part.name for part in tmp_path.glob("*.pftrace")] == parts
        for part in parts:
            (tmp_path / part).unlink()


def test_a_large_rank_is_split_again_and_leftovers_are_named(tmp_path):
    folder = ping_pong(tmp_path / "run", 30)
    harness.ticktrail("export", folder, "--split", "--max-slices", 100)
    assert sorted(part.name for part in tmp_path.glob("*.pftrace")) == \
        [f"run.rank{rank}.00{part}.pftrace" for rank in (0, 1) for part in (1, 2)]
    stderr = harness.ticktrail("export", folder, "--split").stderr
    assert "2 parts of an earlier export are still there" in stderr


def test_an_arrow_that_would_point_backwards_is_left_out(tmp_path):
    folder = ping_pong(tmp_path / "run", hosts=("a", "a"))
    trail = folder / "rank-1.trail"
    skew(trail, trail, "a", lambda ns: ns + 15 * US)
    trace = tmp_path / "out.pftrace"
    assert "3 arrows are left out" in harness.ticktrail("export", folder, "-o", trace).stderr
    [arrows] = perfetto.query(trace, MESSAGES)
    assert [route[:2] for route in routes(arrows)] == 3 * [(0, 1)]


def test_the_report_of_a_straggler(tmp_path):
    folder = ping_pong(tmp_path / "run", hosts=("a", "a"), late=lambda trip: 10 * MS)
    # Each receive also waits for the 9 us that are left of the message before it.
    caused = 30 * MS + 27 * US
    assert harness.report("--stragglers", folder)["stragglers"] == {
        "waited_ns": caused + 18 * US, "estimated": False,
        "findings": [{"rank": 1, "host": "a", "caused_ns": caused, "waited_ns": 18 * US,
                      "blocked_ns": 0, "queued_ns": 0,
                      "activities": [{"kind": "call", "name": "think", "caused_ns": 30 * MS,
                                      "stack": ["think"]}]}],
        "ranks": [{"rank": 1, "host": "a", "caused_ns": caused, "waited_ns": 18 * US},
                  {"rank": 0, "host": "a", "caused_ns": 18 * US, "waited_ns": caused}]}
    text = harness.ticktrail("report", "--stragglers", folder).stdout
    assert "Rank 1 on a kept the others waiting for 30.0 ms in all.\n   99.9%  in think\n" in text

    window = harness.report("--stragglers", "--from", "2ms", "--to", "5ms", folder)["stragglers"]
    assert window["findings"][0]["activities"][0]["caused_ns"] == window["waited_ns"] == 3 * MS


@pytest.mark.parametrize("probe, receive", [("MPI_Probe", "MPI_Recv"), ("MPI_Mprobe", "MPI_Mrecv")])
def test_waiting_in_a_probe_counts_against_the_sender(tmp_path, probe, receive):
    scripts = [Script(rank=rank, size=3, host="a") for rank in range(3)]
    receiver = scripts[0].main
    for rank, sent in (1, MS), (2, 30 * MS):
        sender = scripts[rank].main
        with sender.function("think"):
            sender.spend(sent)
        sender.call("MPI_Send", US)
        sender.message("send", "MPI_Send", 0)
        start = receiver.now
        receiver.call(probe, sent + 10 * US - start)
        receiver.call(receive, US)
        receiver.message("receive", receive, rank, start=start if probe == "MPI_Mprobe" else None)
    receiver.call(probe, MS)  # for a message that it never receives
    trails = [script.write(tmp_path) for script in scripts]

    def causes(*window):
        ranks = harness.report("--stragglers", *window, *trails)["stragglers"]["ranks"]
        return {row["rank"]: row["caused_ns"] for row in ranks}

    assert causes() == {2: 29 * MS - 11 * US, 1: MS, 0: 0}
    assert causes("--from", "2ms", "--to", "5ms") == {2: 3 * MS, 1: 0, 0: 0}


def test_a_balanced_job_gets_no_finding(tmp_path):
    folder = ping_pong(tmp_path / "run", 50)
    assert harness.report("--stragglers", folder)["stragglers"]["findings"] == []
    assert "No rank stands out" in " ".join(
        harness.ticktrail("report", "--stragglers", folder).stdout.split())
    assert "Waiting" not in harness.ticktrail("report", folder).stdout


def test_a_straggler_without_hooks_is_found_in_its_samples(tmp_path):
    scripts = [Script(rank=rank, size=2, host="a") for rank in range(2)]
    slow, other = (script.main for script in scripts)
    with slow.range("load"):
        for i in range(30):
            slow.spend(MS)
            slow.sample("main", "parse", "parse", f"rule_{min(i, 25)}")
        slow.block(10 * MS, "main", "read")
    for thread in slow, other:
        thread.call("MPI_Barrier", 40 * MS + US - thread.now)
        thread.message("collective of all", "MPI_Barrier", members=2)
    trails = [script.write(tmp_path) for script in scripts]
    [finding] = harness.report("--stragglers", *trails)["stragglers"]["findings"]
    assert [(each["kind"], each["stack"], each["caused_ns"]) for each in finding["activities"]] == [
        ("range", ["load"], 40 * MS), ("within_sample", ["parse", "main"], 30 * MS),
        ("wait", ["read", "main"], 10 * MS),
        ("sample", ["rule_25", "parse", "parse", "main"], 5 * MS)]


@under_one_mpi
def test_missing_and_cut_trails_leave_the_rest_aligned(skewed, tmp_path):
    folder = shutil.copytree(skewed, tmp_path / "run")
    trails = sorted(folder.iterdir())
    trails[0].write_bytes(trails[0].read_bytes()[:40])
    trails[3].unlink()
    [arrows] = perfetto.query(perfetto.export(folder), MESSAGES)
    assert routes(arrows) == {route: LAPS for route in RING if set(route[:2]) == {1, 2}}
    result = harness.ticktrail("report", "--stragglers", "--format", "json", folder)
    profile = json.loads(result.stdout)
    assert [host["basis"] for host in profile["clocks"]["hosts"]] == ["reference", "messages"]
    assert profile["to_ns"] < harness.report("--stragglers", skewed)["to_ns"] + SECOND


def test_two_runs_are_not_taken_for_one(tmp_path):
    runs = [ping_pong(tmp_path / name) for name in ("first", "second")]
    assert "needs the messages of one MPI job" in harness.ticktrail(
        "report", "--stragglers", *runs).stdout
