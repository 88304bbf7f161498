"""Each program behaves as it does untraced, and gives the counts and tree in its top comment."""

import itertools
import shutil
import signal

import pytest

import harness
from harness import counts, report
from recording import paths, paths_by_process, stacks


class Build:
    def __init__(self, folder, compiler, level, hooks):
        self.folder = folder
        self.options = dict(compiler=compiler, level=level, hooks=hooks)
        # Only gcc's own hooks see tail calls as jumps.
        self.sees_jumps = self.options == dict(compiler="gcc", level="-O2", hooks="flags")

    def record(self, source, *arguments, flags=(), status=0, same_output=True, **options):
        program = harness.compile_program(source, flags=flags, **self.options)
        untraced = harness.run(program, *arguments, status=status, cwd=self.folder)
        recording = harness.record(self.folder, program, *arguments, status=status, **options)
        assert recording.stdout == untraced.stdout or not same_output
        assert recording.stderr.count("\n") == 1 and "; nothing lost. Next: " in recording.stderr
        self.stdout = recording.stdout
        return recording.trail


@pytest.fixture(params=itertools.product(harness.COMPILERS, harness.LEVELS, harness.HOOKS),
                ids=" ".join)
def build(request, tmp_path):
    return Build(tmp_path, *request.param)


def under(root, tree):
    return {f"{root}/{path}": calls for path, calls in tree.items()}


def in_main(**tree):
    return {"main": 1, **under("main", tree)}


def test_calls(build):
    assert paths(build.record("calls.c", 3, 30000)) == {
        "main": 1, "worker": 3, "worker/top": 90000, "worker/top/mid": 90000,
        "worker/top/mid/leaf": 180000, "worker/top/leaf": 90000}


def test_fib(build):
    profile = report(build.record("fib.c", 20))
    assert counts(profile)["fib"] == 21891
    arcs = harness.arcs(profile)
    assert (arcs["main", "fib"], arcs["fib", "fib"]) == (1, 21890)


@pytest.mark.parametrize("source, status", [
    ("sigkill.c", -signal.SIGKILL), ("segv.c", -signal.SIGSEGV), ("abort.c", -signal.SIGABRT),
    ("raw_exit.c", 7)])
def test_sudden_end(build, source, status):
    trail = build.record(source, status=status)
    assert paths(trail) == in_main(leaf=10000, die=1)
    assert stacks(trail) == [("thread", ["main", "die"])]
    profile = report(trail)
    assert profile["complete"]
    assert {row["name"]: row["unfinished"] for row in profile["functions"]} == {
        "main": 1, "leaf": 0, "die": 1}


def test_close_fds(build):
    assert paths(build.record("close_fds.c")) == in_main(before=1000, after=20000)
    assert (build.folder / "elsewhere" / "must_stay_empty").stat().st_size == 0


def test_coroutines(build):
    assert paths(build.record("coroutines.c")) == {
        **in_main(resume=2002), "task_a": 1, "task_a/work_a": 1000, "task_a/yield": 1000,
        "task_b": 1, "task_b/work_b": 1000, "task_b/yield": 1000}


def test_daemon(build):
    assert paths_by_process(build.record("daemon.c")) == [
        in_main(before=1000), {"main": 0}, {"main": 0, "main/in_daemon": 2000}]


def test_deep(build):
    profile = report("--tree", build.record("deep.c"))
    assert harness.arcs(profile) == {
        ("main", "descend"): 1, ("descend", "descend"): 99999, ("descend", "leaf"): 1000}
    depths = {node["name"]: node["depth"] for node in profile["tree"]}
    assert depths["leaf"] - depths["main"] == 100001


def test_reloaded_library(build):
    for source in "plugin_a.c", "plugin_b.c":
        shutil.copy(harness.compile_library(source, **build.options), build.folder)
    trail = build.record("dl_reuse.c")
    assert build.stdout == "ok same address\n"
    assert paths(trail) == in_main(**{"use": 2, "use/work_a": 1000, "use/work_b": 2000})


def test_errno(build):
    assert paths(build.record("errno_kept.c")) == in_main(get_errno=100000, set_errno=100000)


def test_exception(build):
    tree = paths(build.record("exception.cpp"))
    sees_destructor = build.options["level"] == "-O0" or build.options["hooks"] == "plain"
    cleanup = ["outer/Guard::~Guard", "outer/Guard::~Guard/cleanup"] if sees_destructor else [
        "outer/cleanup"]
    below = dict.fromkeys(["outer", "outer/inner", "after", *cleanup], 1000)
    assert tree == {**in_main(attempt=1000), **under("main/attempt", below)}


def test_exec_self(build):
    trail = build.record("exec_self.c")
    assert paths(trail) == {"main": 2, "main/before": 1000, "main/after": 2000}
    first, second = report(trail)["processes"]
    assert first["pid"] == second["pid"] and first["end_ns"] <= second["start_ns"]
    assert stacks(trail) == []


def test_vector_arguments(build):
    assert paths(build.record("float_args.c", flags=["-mavx"])) == in_main(**dict.fromkeys(
        ["sum8", "add_vectors", "halve", "swap_pair", "sum_varargs"], 100000))


def test_fork(build):
    assert paths_by_process(build.record("fork.c")) == [
        in_main(before=1000, in_parent=2000), {"main": 0, "main/in_child": 3000}]


@pytest.mark.parametrize("flags", [[], ["-Dlongjmp=_longjmp"], ["-D_FORTIFY_SOURCE=2"]], ids=str)
def test_longjmp(build, flags):
    below = dict.fromkeys(["outer", "outer/inner", "after"], 1000)
    assert paths(build.record("longjmp.c", flags=flags)) == {
        **in_main(attempt=1000), **under("main/attempt", below)}


def test_many_threads(build):
    trail = build.record("many_threads.c")
    assert paths(trail) == {"main": 1, "worker": 2000, "worker/leaf": 20000}
    assert len(report(trail)["threads"]) == 2001


def test_own_malloc(build):
    tree = paths(build.record("own_malloc.c", flags=["-fno-builtin"]))
    assert {path: calls for path, calls in tree.items() if "job" in path} == under(
        "main", dict.fromkeys(["job", "job/malloc", "job/malloc/carve", "job/free"], 1000))


WRITERS = {
    "rseq": {},
    "no rseq": dict(env={"GLIBC_TUNABLES": "glibc.pthread.rseq=0"}),
    "no TSC": dict(options=["--no-tsc"]),
    "neither": dict(env={"GLIBC_TUNABLES": "glibc.pthread.rseq=0"}, options=["--no-tsc"]),
}


@pytest.mark.parametrize("writer", WRITERS)
def test_signal_timer(build, writer):
    tree = paths(build.record("signal_timer.c", same_output=False, **WRITERS[writer]))
    leaves, ticks = map(int, build.stdout.split()[1:])
    handled = {path: tree.pop(path, 0) for path in ["main/handler", "main/leaf/handler"]}
    assert sum(handled.values()) == ticks
    assert {path: tree.pop(f"{path}/in_handler", 0) for path in handled} == handled
    assert tree == in_main(leaf=leaves)


@pytest.mark.parametrize("writer", WRITERS)
def test_every_register_is_kept(tmp_path, writer):
    program = harness.compile_program("record/registers.c")
    recording = harness.record(tmp_path, program, **WRITERS[writer])
    assert recording.stdout == "ok\n"
    assert paths(recording.trail) == {"probe": 300000}


@pytest.mark.parametrize("flag", ["-static", "-static-pie"])
def test_static(build, flag):
    if build.options["hooks"] == "flags":
        assert paths(build.record("static_link.c", flags=[flag])) == in_main(leaf=1000)
        return
    # Without our link flags it has no runtime, and cannot be given one.
    program = harness.compile_program("static_link.c", flags=[flag], **build.options)
    recording = harness.record(build.folder, program)
    assert recording.stdout == "ok\n" and "untraced: static_link" in recording.stderr
    assert [process["untraced"] for process in report(recording.trail)["processes"]] == [True]


def test_tail_calls(build):
    chain = ["first", "second", "third"] if build.sees_jumps else [
        "first", "first/second", "first/second/third"]
    assert paths(build.record("tail_calls.c")) == in_main(**dict.fromkeys([*chain, "after"], 1000))


def test_tail_jump(build):
    chain = ["forward", "sum6" if build.sees_jumps else "forward/sum6"]
    assert paths(build.record("tail_jump.c")) == in_main(**dict.fromkeys(chain, 1))


@pytest.mark.parametrize("flags", [[], ["-fexceptions"]], ids=str)
def test_thread_exit(build, flags):
    trail = build.record("thread_exit.c", flags=flags)
    # With exceptions, the C library's macro calls the cleanup through an inline function.
    tree = {path.replace("/__pthread_cleanup_routine", ""): calls
            for path, calls in paths(trail).items() if not path.endswith("_routine")}
    assert tree == {
        "main": 1, "exiter": 1, **under("exiter", dict(leaf=1000, quit=1, cleanup=1)),
        "sleeper": 1, **under("sleeper", dict(leaf=1000, block=1, cleanup=1))}
    assert stacks(trail) == []


def test_vfork(build):
    assert paths_by_process(build.record("vfork_exec.c")) == [
        in_main(before=1000, spawn=1, after=2000), in_main(in_child=3000)]


def test_calls_after_a_jump_belong_to_where_it_landed(build):
    # clang calls no exit hook while it unwinds, and only our link flags show the catch.
    needs_flags = build.options["compiler"] == "clang" and build.options["hooks"] == "plain"
    flags = [f for f in harness.hook_flags("gcc") if f[:2] in ("-L", "-l", "-W")] * needs_flags
    tree = paths(build.record("record/landing.cpp", flags=flags))
    below = dict.fromkeys(["outer", "outer/inner", "many_arguments", "large_frame", "callback"],
                          100)
    assert tree == {**in_main(by_throw=100, by_jump=100), **under("main/by_throw", below),
                    **under("main/by_jump", below)}


def test_stack_in_a_local_array(build):
    descents = {"/".join(["descend"] * depth): 1 for depth in range(1, 21)}
    assert paths(build.record("record/other_stacks.c", "local")) == {
        **in_main(**{"with_local_stack": 1, "with_local_stack/after": 1}, **descents),
        "task": 1, "task/work": 2}


@pytest.mark.parametrize("scene, tasks, left", [("pool", 100, 1), ("many", 20000, 20000)])
def test_abandoned_coroutines(build, scene, tasks, left):
    trail = build.record("record/other_stacks.c", scene)
    assert paths(trail) == {"main": 1, "task": tasks, "task/work": tasks}
    assert stacks(trail) == [("coroutine", ["task"])] * left


def test_signal_stack(build):
    trail = build.record("record/other_stacks.c", "signal")
    assert paths(trail) == {**in_main(interrupted=100, after=100), "handler": 100,
                            "handler/work": 100}
    assert stacks(trail) == []


def test_stacks_switched_by_assembly(build):
    assert paths(build.record("record/other_stacks.c", "assembly")) == {
        "main": 1, "first": 100, "first/after": 100, "second": 100, "second/work": 100}


@pytest.mark.parametrize("flags", [[], ["-static"], ["-no-pie", "-fno-pie"]], ids=str)
def test_code_before_and_after_main(tmp_path, compiler, flags):
    program = harness.compile_program("record/early.c", compiler=compiler, flags=flags)
    recording = harness.record(tmp_path, program)
    assert recording.stdout == "ok\n"
    assert paths(recording.trail) == {
        "constructor": 1, "constructor/leaf": 1, "main": 1, "destructor": 1, "destructor/leaf": 1}
    # The resolver runs during relocation, before there can be a ring.
    assert harness.lost_events(report(recording.trail)) == 1


def test_huge_frame_on_a_large_thread_stack(build):
    assert paths(build.record("record/other_stacks.c", "huge")) == {
        "main": 1, "huge_frame": 1, "huge_frame/work": 1}


def test_stack_just_below_a_small_thread_stack(build):
    assert paths(build.record("record/other_stacks.c", "neighbour")) == {
        "main": 1, "neighbour": 1, "neighbour/after": 1, "second": 1, "second/work": 1}


def test_stack_overflow_that_the_program_handles(tmp_path, compiler):
    program = harness.compile_program("record/other_stacks.c", compiler=compiler)
    recording = harness.record(tmp_path, program, "overflow")
    assert recording.stdout == "ok\n"
    assert counts(report(recording.trail))["handler"] == 3000
