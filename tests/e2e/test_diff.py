"""`diff` on trails whose every time is chosen, and on a real program across a rebuild."""

import csv
import io
import json
import math
import random

import pytest

from harness import compile_program, record, ticktrail
from scripted_trail import MS, Script
from test_colour import on_terminal

BASE = {f"f{number}": (20 + number) * MS for number in range(10)}


def play(thread, calls):
    """Each value is a self time, or that and the calls that the function makes."""
    for name, value in calls.items():
        length, inner = value if isinstance(value, tuple) else (value, {})
        with thread.function(name):
            thread.spend(round(length))
            play(thread, inner)


@pytest.fixture
def write(tmp_path):
    pids = iter(range(100, 10_000))

    def write(calls=None, act=None, folder=tmp_path):
        script = Script(pid=next(pids))
        play(script.main, calls or {})
        if act:
            act(script.main)
        return script.write(folder)
    return write


def diff(*arguments, status=0):
    return json.loads(ticktrail("diff", "--format", "json", *arguments, status=status).stdout)


def changes(found, table="functions"):
    return {row["name"]: row["verdict"] for row in found[table] if row["verdict"] != "same"}


def row(found, name, table="functions"):
    return next(row for row in found[table] if row["name"] == name)


def noisy(write, chance, changed=(), pace=0.15, own=0.02):
    """Five runs, on a machine whose speed differs from run to run."""
    def one():
        speed = math.exp(chance.gauss(0, pace))
        return write({name: length * speed * dict(changed).get(name, 1) * chance.gauss(1, own)
                      for name, length in BASE.items()})
    return [one() for _ in range(5)]


def test_one_run_a_side_gives_exact_figures(write):
    old = write({"main": (10 * MS, {"parse": 40 * MS, "emit": 50 * MS, "tiny": MS // 10})})
    new = write({"main": (10 * MS, {"parse": 60 * MS, "emit": 25 * MS, "tiny": MS // 2})})
    found = diff(old, new)
    assert changes(found) == {"parse": "slower", "emit": "faster"}
    assert row(found, "parse") == {
        "name": "parse", "verdict": "slower", "old_ns": 40 * MS, "new_ns": 60 * MS, "old_calls": 1,
        "new_calls": 1, "change": 0.5, "noise": None, "paced_change": None, "paced_noise": None}
    assert (found["old"], found["new"], found["slower"]) == ([str(old)], [str(new)], 1)
    assert (found["run"]["old_ns"], found["run"]["new_ns"]) == (100_100_000, 95_500_000)
    assert changes(diff("--min-share", "0%", old, new))["tiny"] == "slower"

    text = ticktrail("diff", old, new).stdout
    assert ["slower", "40.0", "ms", "60.0", "ms", "+50.0%", "same", "parse"] in \
        [line.split() for line in text.splitlines()]
    assert "unknown with one run a side" in text
    assert "main" not in text.split()
    assert "main" in ticktrail("diff", "--all", old, new).stdout.split()
    assert "\033[1mFunctions, by self time\033[0m" in on_terminal("stdout", "diff", old, new)[0]

    rows = list(csv.DictReader(io.StringIO(ticktrail("diff", "--format", "csv", old, new).stdout)))
    assert [(each["kind"], each["name"], each["verdict"], each["new_ns"], each["noise"])
            for each in rows] == [
        ("run", "", "same", "95500000", ""), ("function", "parse", "slower", "60000000", ""),
        ("function", "emit", "faster", "25000000", ""),
        ("function", "main", "same", "10000000", "")]


@pytest.mark.parametrize("limit, status", [("5%", 1), ("9.9%", 1), ("10.1%", 0)])
def test_fail_over_sets_the_status(write, limit, status):
    old, new = write({"a": 100 * MS, "b": 900 * MS}), write({"a": 110 * MS, "b": 890 * MS})
    assert diff("--fail-over", limit, old, new, status=status)["slower"] == status
    assert diff("--fail-over", limit, new, old)["slower"] == 0


def test_ranges_kernels_and_api_calls(write):
    def step(kernel_length):
        def act(thread):
            with thread.range("load"):
                thread.spend(50 * MS)
            with thread.range("step"):
                thread.launch("scale", kernel_length)
                thread.launch("add", 20 * MS)
                thread.sync()
        return act
    old, new = write(act=step(10 * MS)), write(act=step(30 * MS))
    found = diff(old, new)
    assert changes(found, "kernels") == {"scale": "slower"}
    assert changes(found, "ranges") == {"step": "slower"}
    assert changes(found, "api_calls") == {"fakeDeviceSynchronize": "slower"}
    assert row(found, "scale", "kernels")["change"] == 2
    assert diff("--range", "load", "--fail-over", "0%", old, new)["run"]["new_ns"] == 50 * MS


def test_kernels_are_compared_however_long_the_start_takes(write):
    def run(kernel_length):
        def act(thread):
            thread.spend(10_000 * MS)
            thread.launch("scale", kernel_length)
            thread.launch("tiny", kernel_length // 200)
        return write(act=act)
    assert changes(diff(run(10 * MS), run(13 * MS)), "kernels") == {"scale": "slower"}


def test_inlining_and_renaming_are_no_change(write):
    old = write({"main": (10 * MS, {"work": (20 * MS, {"inner": (30 * MS, {"leaf": 5 * MS})}),
                                    "before": 40 * MS})})
    new = write({"main": (10 * MS, {"work": 55 * MS, "after": 40 * MS})})
    found = diff("--fail-over", "1%", old, new)
    assert changes(found) == {"inner": "gone", "leaf": "gone", "before": "gone", "after": "new"}
    assert (row(found, "work")["old_ns"], row(found, "main")["new_ns"]) == (55 * MS, 50 * MS)


def test_new_code_is_charged_to_its_caller_through_a_cycle(write):
    old = write({"work": 50 * MS, "other": 2000 * MS})
    new = write({"work": (50 * MS, {"ping": (10 * MS, {"pong": (30 * MS, {"ping": 20 * MS})})}),
                 "other": 2000 * MS})
    found = diff("--fail-over", "5%", old, new, status=1)
    assert changes(found) == {"work": "slower", "ping": "new", "pong": "new"}
    assert row(found, "work")["new_ns"] == 110 * MS


def test_noise_is_students_limit_times_the_standard_error(write):
    old = [write({"only": length * MS}) for length in (90, 100, 110)]
    new = [write({"only": length * MS}) for length in (180, 200, 220)]
    # Two rows share 2%, and tables give 4.604 for 1% with four degrees of freedom.
    assert row(diff(*old, "--vs", *new), "only")["noise"] == pytest.approx(
        math.expm1(4.604 * 0.1 * math.sqrt(2 / 3)), rel=1e-3)
    # And 5.841 with three.
    assert row(diff(*old, "--vs", new[0], new[2]), "only")["noise"] == pytest.approx(
        math.expm1(5.841 * math.sqrt(0.04 / 3) * math.sqrt(1 / 3 + 1 / 2)), rel=1e-3)
    # Noise multiplies, so a fall has the inverse limit.
    assert row(diff(*new, "--vs", *old), "only")["noise"] == pytest.approx(
        -math.expm1(-4.604 * 0.1 * math.sqrt(2 / 3)), rel=1e-3)


def test_one_stalled_run_is_not_a_change(write):
    def runs(*lengths):
        return [write({"work": 1000 * MS, "flush": length}) for length in lengths]
    old = runs(10_000, 11_000, 9_000, 10_000, 10_000)
    for stall in 2 * MS, 100 * MS, 10_000 * MS:
        found = diff("--fail-over", "5%", "--min-share", "0%", *old, "--vs", *old[:4], *runs(stall))
        assert changes(found) == {}
    found = diff(*old, "--vs", *runs(60 * MS, 100 * MS, 80 * MS, 140 * MS, 90 * MS))
    assert changes(found) == {"flush": "slower"}


def test_a_change_shows_through_the_machines_changes_of_speed(write):
    chance = random.Random(1)
    found = diff("--fail-over", "5%", *noisy(write, chance), "--vs",
                 *noisy(write, chance, {"f3": 1.3}), status=1)
    assert changes(found) == {"f3": "slower"}
    assert row(found, "f3")["noise"] > row(found, "f3")["change"]
    assert row(found, "f3")["paced_change"] == pytest.approx(0.3, abs=0.05)


def test_noise_alone_passes(write):
    chance = random.Random(2)
    runs = [trail for _ in range(6) for trail in noisy(write, chance, own=0.08)]
    failures = 0
    for _ in range(50):
        picked = chance.sample(runs, 10)
        failures += diff(*picked[:5], "--vs", *picked[5:])["slower"] > 0
    assert failures <= 2


@pytest.mark.parametrize("factor, spared, verdict", [(1.3, [], "slower"), (0.5, ["f0"], "faster")])
def test_a_change_to_most_functions_is_not_taken_for_the_machines(write, factor, spared, verdict):
    chance = random.Random(3)
    changed = {name: factor for name in BASE if name not in spared}
    found = diff(*noisy(write, chance, pace=0.01), "--vs",
                 *noisy(write, chance, changed, pace=0.01))
    assert changes(found) == dict.fromkeys(changed, verdict)
    assert found["run"]["verdict"] == verdict


@pytest.fixture
def sampled(write):
    def sampled(**counts):
        """A name such as a_b is a stack."""
        def act(thread):
            for name, count in counts.items():
                for _ in range(count):
                    thread.sample("main", *name.split("_"))
                    thread.spend(MS)
        return write(act=act)
    return sampled


@pytest.mark.parametrize("old, new", [
    ({"rare": 1}, {"rare": 5}), ({"rare_leaf": 2}, {"rare": 2, "rare_leaf": 2}),
    ({"before": 4}, {"after": 6}), ({}, {"after": 2})], ids=str)
def test_a_handful_of_samples_fails_nothing(sampled, old, new):
    found = diff("--fail-over", "5%", sampled(often=100, **old), sampled(often=100, **new))
    assert (found["sampled"], found["slower"]) == (True, 0)


def test_many_samples_in_a_new_function_make_its_caller_slower(sampled):
    found = diff(sampled(often=100), sampled(often=100, after=60))
    assert changes(found) == {"main": "slower", "after": "new"}
    assert [row(found, "main")[key] for key in ("new_calls", "change")] == [60, None]


def test_few_samples_are_noise_even_in_one_run(sampled):
    found = diff(sampled(rare=20, often=600), sampled(rare=30, often=900))
    assert found["sampled"] and changes(found) == {"often": "slower"}
    assert (row(found, "rare")["old_calls"], row(found, "rare")["change"]) == (20, 0.5)


def test_a_folder_stands_for_its_runs(write, tmp_path):
    for name, length in ("old", 100), ("new", 200):
        (tmp_path / name).mkdir()
        for extra in range(3):
            write({"work": (length + extra) * MS}, folder=tmp_path / name)
    found = diff(tmp_path / "old", tmp_path / "new")
    assert (len(found["old"]), len(found["new"])) == (3, 3)
    assert (row(found, "work")["old_ns"], row(found, "work")["new_ns"]) == (101 * MS, 201 * MS)


def write_job(folder, length):
    folder.mkdir(parents=True)
    for rank in range(3):
        script = Script(pid=100 + rank, rank=rank, size=3)
        play(script.main, {"work": length * (1 + rank), "tiny": length // 50})
        script.write(folder)


def test_a_job_is_one_run_and_a_folder_of_jobs_is_several(tmp_path):
    for side, length in ("old", 100), ("new", 200):
        for extra in range(3):
            write_job(tmp_path / side / f"job-{extra}", (length + extra) * MS)
    old, new = tmp_path / "old", tmp_path / "new"
    (old / "notes").mkdir()

    def work(*arguments):
        found = diff(*arguments)
        assert changes(found) == {"work": "slower"}
        return len(found["old"]), row(found, "work")["old_ns"], row(found, "work")["new_ns"]

    assert work(old / "job-0", new / "job-0") == (1, 600 * MS, 1200 * MS)
    assert work(old, new) == (3, 606 * MS, 1206 * MS)
    assert work("--ranks", "1", old, new) == (3, 202 * MS, 402 * MS)
    assert "with no trails in it" in ticktrail("diff", old / "notes", new, status=2).stderr
    (new / "job-1" / "rank-2.trail").unlink()
    assert "job-1 lacks the trails of some ranks" in \
        ticktrail("diff", "--fail-over", "5%", old, new, status=2).stderr


def test_it_says_when_it_cannot_compare_functions(tmp_path):
    trail = record(tmp_path, compile_program("fib.c", hooks="none", flags=["-pg"]), 10,
                   options=["--sampler", "off"]).trail
    assert "functions are not compared" in ticktrail("diff", trail, trail).stderr


def test_functions_are_matched_across_compilers_and_paths(tmp_path):
    old = record(tmp_path, compile_program("fib.c", level="-O0"), 15, name="old.trail")
    new = record(tmp_path, compile_program("fib.c", compiler="clang", level="-O0", name="other"),
                 20, name="new.trail")
    fib = row(diff("--min-share", "0%", old.trail, new.trail), "fib")
    assert (fib["old_calls"], fib["new_calls"]) == (1973, 21891)


def test_a_run_that_ended_early_cannot_pass(tmp_path, write):
    good = record(tmp_path, "true", name="good.trail").trail
    failed = record(tmp_path, "false", name="failed.trail", status=1).trail
    cut = tmp_path / "cut.trail"
    cut.write_bytes(write(BASE).read_bytes()[:-10])
    for trail, fault in (failed, "is of a command that failed"), (cut, "is cut short"):
        assert fault in ticktrail("diff", "--fail-over", "5%", good, trail, status=2).stderr
        assert "may look faster" in ticktrail("diff", trail, trail).stderr


def test_a_traced_run_is_not_compared_with_an_untraced_one(write):
    traced, sampled = write(BASE), write(act=lambda thread: thread.sample("f0"))
    assert "has timed calls and" in ticktrail("diff", traced, sampled, status=2).stderr
    assert "no trail has any" in ticktrail("diff", "--samples", traced, traced, status=2).stderr


@pytest.mark.parametrize("arguments, message", [
    ("", "name an old trail and a new one"), ("a", "name an old"), ("--vs a b", "name an old"),
    ("a b --vs", "name an old"), ("a b c", "put --vs between"), ("a --vs b --vs c", "stands once"),
    ("--fail-over 5 a b", "'5' is not a percentage"), ("--fail-over -5% a b", "not a percentage"),
    ("--min-share .% a b", "not a percentage"), ("--format xml a b", "not text, json or csv"),
    ("--from x a b", "--from"), ("--what a b", "unknown option --what"),
    ("-- missing b", "missing"),
])
def test_bad_input_gets_one_line(arguments, message, tmp_path):
    result = ticktrail("diff", *arguments.split(), status=2, cwd=tmp_path)
    assert message in result.stderr and result.stderr.count("\n") == 1 and not result.stdout
