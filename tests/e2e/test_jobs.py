"""Recording under launchers, and finding a job's trails again."""

import json
import os
import shutil

import pytest

import harness
from harness import TICKTRAIL, compile_program, counts, record, report, ticktrail
from mpi import MPIS
from ranks import across, as_worker, place, ranks_of, record_rank, remove_summary, trail_of
from recording import IS_SANITIZED, limit
from scripted_trail import Script
from test_python import python

FIB_CALLS = {5: 15, 6: 25, 7: 41, 8: 67}


@pytest.fixture
def fib():
    return compile_program("fib.c")


def fib_job(folder, fib, ranks=range(4), size=4, **options):
    for rank in ranks:
        record_rank(folder, rank, size, fib, 5 + rank, **options)
    return folder / "run"


@pytest.mark.parametrize("mpi", MPIS, ids=str)
def test_a_rerun_neither_mixes_nor_replaces(tmp_path, mpi, fib):
    first = mpi.run(TICKTRAIL, "record", "-o", "run", fib, 5, cwd=tmp_path)
    assert first.stdout == "ok 5\n" * 4
    [line] = harness.without_timer_notice(first.stderr).splitlines()
    assert line.endswith("3 more ranks write their trails beside it. Next: ticktrail report run")
    [earlier] = (tmp_path / "run").iterdir()
    assert sorted(path.name for path in earlier.iterdir()) == [f"rank-{i}.trail" for i in range(4)]

    second = mpi.run(TICKTRAIL, "record", "--ranks", "1,3", "-o", "run", fib, 6, cwd=tmp_path)
    assert second.stdout == "ok 8\n" * 4 and second.stderr.count("Next:") == 1
    result = ticktrail("report", "--format", "json", tmp_path / "run")
    assert "the latest of 2 jobs" in result.stderr and "no trail" not in result.stderr
    latest = json.loads(result.stdout)
    assert (ranks_of(latest), latest["job"]["size"], latest["complete"]) == ([1, 3], 4, True)
    assert counts(latest) == {"main": 2, "fib": 2 * FIB_CALLS[6]}
    assert counts(report(earlier)) == {"main": 4, "fib": 4 * FIB_CALLS[5]}


@pytest.mark.parametrize("mpi", MPIS, ids=str)
def test_a_recorded_launcher_s_workers_are_labelled(tmp_path, mpi, fib):
    trail = record(tmp_path, *mpi.launcher(3), "sh", "-c",
                   f'{fib} $((5 + ${mpi.rank_variable})); true', timeout=120).trail
    profile = report(trail)
    assert sorted(each["rank"] for each in profile["processes"] if each["name"] == "fib"
                  ) == [0, 1, 2]
    assert profile["processes"][0]["rank"] is None
    assert across(profile, "fib") == {"min": 15, "mean": 27, "max": 41, "min_rank": 0,
                                      "max_rank": 2, "imbalance": pytest.approx(41 / 27 - 1, 1e-5)}
    assert counts(report("--ranks", 1, trail)) == {"main": 1, "fib": FIB_CALLS[6]}


@pytest.mark.skipif(IS_SANITIZED, reason="slow, and the tests below run the same code")
def test_torchrun_s_workers_are_labelled(tmp_path, fib):
    trail = record(tmp_path, python("torch"), "-m", "torch.distributed.run", "--standalone",
                   "--local-addr", "127.0.0.1", "--nproc-per-node", 2, "--no-python", "sh", "-c",
                   f'exec {fib} $((5 + RANK))', options=["--sampler", "off"], timeout=300).trail
    assert ranks_of(report(trail)) == [0, 1]
    assert [counts(report("--ranks", rank, trail))["fib"] for rank in (0, 1)] == [15, 25]


def workers(fib, ranks, size):
    return "sh", "-c", "".join(f"{as_worker(rank, size)} {fib} {5 + rank} & " for rank in ranks
                               ) + "wait"


def test_workers_that_are_not_chosen_just_run(tmp_path, fib):
    recording = record(tmp_path, *workers(fib, range(3), 3), options=["--ranks", "0,2"])
    assert sorted(recording.stdout.split()) == sorted("ok 5 ok 8 ok 13".split())
    profile = report(recording.trail)
    assert ranks_of(profile) == [0, 2] and counts(profile)["fib"] == 15 + 41
    assert "--ranks chose nothing" in record(tmp_path, fib, 5, options=["--ranks", 1]).stderr


def test_a_worker_s_children_have_its_rank_in_the_flight_recorder_too(tmp_path):
    program = compile_program("fork.c")
    trail = record(tmp_path, "sh", "-c", f"{as_worker(3, 4)} {program}; true",
                   options=["--keep-last", "1min"]).trail
    ranks = [each["rank"] for each in report(trail)["processes"] if each["name"] == "fork"]
    assert len(ranks) > 1 and set(ranks) == {3}


def test_a_launcher_may_start_a_launcher_on_each_host(tmp_path, fib):
    for host in range(2):
        record_rank(tmp_path, host, 2, *workers(fib, [2 * host, 2 * host + 1], 4))
    profile = report(tmp_path / "run")
    assert (ranks_of(profile), profile["job"]["summaries_used"]) == ([0, 1, 2, 3], 2)
    assert profile["complete"] and across(profile, "fib")["max"] == FIB_CALLS[8]
    one = report("--ranks", 2, tmp_path / "run")
    assert one["complete"] and len(one["files"]) == 1 and counts(one)["fib"] == FIB_CALLS[7]


@pytest.mark.parametrize("variables", [
    {"SLURM_JOB_ID": 1, "SLURM_PROCID": 0, "SLURM_NTASKS": 4},
    {"SLURM_PROCID": 0, "SLURM_STEP_NUM_TASKS": 1, "SLURM_STEP_ID": 4294967290},
    {"SLURM_PROCID": 0, "SLURM_STEP_NUM_TASKS": 1, "SLURM_STEP_ID": 0, "SLURM_PTY_PORT": 1},
    {"RANK": 0, "WORLD_SIZE": 2}, place(4, 4), place("1x", 4), place(-1, 4), place(0, 2**32 + 1)])
def test_what_is_no_rank_gets_a_file(tmp_path, fib, variables):
    trail = record(tmp_path, fib, 5, env=variables).trail
    assert trail.is_file() and "job" not in report(trail)


def test_jobs_of_one_name_stay_apart(tmp_path, fib):
    fib_job(tmp_path, fib, ranks=[0], size=2)
    fib_job(tmp_path, fib, ranks=[0, 1], size=2)
    run = fib_job(tmp_path, fib, ranks=[1, 0], size=2)
    assert [sorted(path.name for path in job.iterdir()) for job in sorted(run.iterdir())] == [
        ["rank-0.trail"], *[["rank-0.trail", "rank-1.trail"]] * 2]


def test_a_rerun_of_other_ranks_takes_no_free_place(tmp_path, fib):
    for chosen in 0, 1:
        run = fib_job(tmp_path, fib, ranks=[0, 1], size=2, options=["--ranks", chosen])
        assert ranks_of(report(run)) == [chosen]
    fib_job(tmp_path, fib, ranks=[1, 0], size=2)
    assert sorted(sorted(path.name for path in job.iterdir()) for job in run.iterdir()) == [
        ["rank-0.trail"], ["rank-0.trail", "rank-1.trail"], ["rank-1.trail"]]


def test_the_latest_job_is_known_by_its_trails_and_not_their_dates(tmp_path, fib):
    for job, depth in ("c", 5), ("a", 6), ("b", 7):
        record_rank(tmp_path, 0, 1, fib, depth, job=job)
    for number, path in enumerate(sorted((tmp_path / "run").rglob("*"), key=os.path.getmtime)):
        os.utime(path, (0, 1000 - number))
    assert counts(report(tmp_path / "run"))["fib"] == FIB_CALLS[7]


def test_the_folder_is_named_after_the_command_and_replaces_no_file(tmp_path, fib):
    ticktrail("record", fib, 5, cwd=tmp_path, env=place(0, 1))
    assert trail_of(tmp_path / "fib.trails", 0).is_file()
    (tmp_path / "run").write_text("notes")
    assert "-o names a folder" in record_rank(tmp_path, 0, 1, fib, 5, status=125).stderr
    assert (tmp_path / "run").read_text() == "notes"
    record_rank(tmp_path, 0, 1, fib, 5, name="/dev/null")


@pytest.mark.parametrize("rank", [0, 1])
def test_a_command_that_is_not_found_leaves_no_trail(tmp_path, rank):
    record_rank(tmp_path, rank, 2, "./absent", options=["--ranks", 0], status=127)
    assert not list(tmp_path.rglob("*.trail"))


@pytest.mark.parametrize("text", ["", "a", "3-1", "1-", "-1", "1;2", "99999999999"])
def test_a_bad_list_of_ranks_is_refused(text):
    for command in "record", "report", "info":
        assert "as in 0,4-7" in ticktrail(command, f"--ranks={text}", "true", status=2).stderr


def test_ranks_that_the_job_lacks_are_refused(tmp_path, fib):
    assert "0 to 3" in record_rank(tmp_path, 0, 4, fib, 5, options=["--ranks", 4], status=2).stderr
    run = fib_job(tmp_path, fib, size=1, ranks=[0])
    assert "no trail has such a rank" in ticktrail("report", "--ranks", 1, run, status=1).stderr


def test_ranks_are_chosen_when_reading(tmp_path, fib):
    run = fib_job(tmp_path, fib)
    for arguments in (["3, 0-1,1", run], ["0", "--ranks", "1,3", *run.glob("*/*")]):
        profile = report("--ranks", *arguments)
        assert ranks_of(profile) == [0, 1, 3] and profile["complete"]
        assert counts(profile)["fib"] == 15 + 25 + 67
    assert "[rank 2] " in ticktrail("info", "--ranks", 2, run).stdout


def test_missing_and_cut_trails_are_listed_and_the_rest_is_read(tmp_path, fib):
    run = fib_job(tmp_path, fib, size=6)
    trail_of(run, 1).write_bytes(b"")
    remove_summary(trail_of(run, 3))
    os.truncate(trail_of(run, 3), trail_of(run, 3).stat().st_size - 1)
    result = ticktrail("report", "--format", "json", run)
    profile = json.loads(result.stdout)
    job = profile["job"]
    assert (job["missing_ranks"], job["cut_ranks"]) == ([1, 4, 5], [3])
    assert ranks_of(profile) == [0, 2, 3] and "rank-1.trail" in job["unreadable"][0]
    assert not profile["complete"] and counts(report("--ranks", "0-2", run))["fib"] == 15 + 41
    assert "there is no trail of ranks 1,4-5" in result.stderr
    for command in "report", "info":
        text = ticktrail(command, run).stdout
        assert "Missing     ranks 1,4-5:" in text and "Cut         rank 3:" in text


def test_a_flight_recorder_s_saves_do_not_count_twice(tmp_path, fib):
    run = fib_job(tmp_path, fib, ranks=[0, 1], size=2, options=["--keep-last", "1min"])
    first, second = trail_of(run, 0), trail_of(run, 1)
    shutil.copy(first, first.with_name("rank-0-1.trail"))
    shutil.copy(first, first.with_name("rank-1-9.trail"))
    shutil.copy(second, second.with_name("rank-1-10.trail"))
    second.write_bytes(b"")  # as it is while the rank runs
    profile = report(run)
    assert ranks_of(profile) == [0, 1] and counts(profile)["fib"] == 15 + 25


def test_every_reader_takes_more_trails_than_it_has_descriptors(tmp_path):
    for rank in range(100):
        script = Script(pid=1000 + rank, rank=rank, size=100)
        with script.main.function("step"):
            script.main.launch("scale", 1000)
            script.main.sync()
        script.write(tmp_path)
    few = {"preexec_fn": limit("NOFILE", 48)}
    profile = report("--gpu", "--tree", tmp_path, **few)
    assert profile["complete"] and counts(profile, "kernels") == {"scale": 100}
    assert "100 ranks" in ticktrail("report", tmp_path, **few).stdout
    info = json.loads(ticktrail("info", "--format", "json", tmp_path, **few).stdout)
    assert info["events"] == 400
    for extension in "pftrace", "html", "ndjson", "csv", "sqlite", "pb.gz", "folded":
        ticktrail("export", tmp_path, "-o", tmp_path / f"job.{extension}", **few)
    records = map(json.loads, (tmp_path / "job.ndjson").read_text().splitlines())
    assert sorted(row["rank"] for row in records if row["type"] == "operation") == [*range(100)]
    ticktrail("diff", "--fail-over", "1%", tmp_path, tmp_path, **few)
