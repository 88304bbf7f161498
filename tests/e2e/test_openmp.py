"""OpenMP on LLVM's runtime, in programs from clang and from gcc."""

import collections
import functools
import re
import signal

import pytest

import harness
import perfetto
from device_events import Events, length
from recording import paths, stacks

SCENES = harness.PROGRAMS / "openmp" / "scenes.c"
# Threads that spin would starve each other on a small machine.
ENVIRONMENT = {"OMP_WAIT_POLICY": "passive"}


@functools.lru_cache(maxsize=None)
def has_libomp():
    return not harness.run("clang", "-fopenmp", "-fsyntax-only", f"-I{harness.ROOT / 'include'}",
                           SCENES, status=None).returncode


@pytest.fixture(autouse=True)
def needs_libomp():
    harness.need(has_libomp(), "libomp-dev")


def program(compiler="clang", hooks="none", flags=()):
    return harness.compile_program(SCENES, compiler=compiler, hooks=hooks,
                                   flags=["-fopenmp", "-fno-optimize-sibling-calls", *flags])


def record(folder, *arguments, compiler="clang", hooks="none", env=None, **options):
    # Not for the recorder too, which refuses to run behind a preloaded library if it is sanitized.
    preload = ["sh", "-c", 'LD_PRELOAD="libomp.so.5:$LD_PRELOAD" exec "$@"', "-"]
    return harness.record(folder, *preload * (compiler == "gcc"), program(compiler, hooks),
                          *arguments, env={**ENVIRONMENT, **(env or {})}, **options)


def at(comment):
    """Where the pragma with this comment is."""
    lines = SCENES.read_text().splitlines()
    number, = (i for i, line in enumerate(lines, 1) if re.fullmatch(f"#.* // {comment}", line))
    return f"at scenes.c:{number}"


def construct(name):
    """Without its function and line."""
    return re.sub(" (in|at) .*", "", name)


def constructs(trail, *options):
    profile = harness.report(trail, *options)
    assert (harness.lost_events(profile), profile["complete"]) == (0, True)
    calls = collections.Counter()
    for name, count in harness.counts(profile, "api_calls").items():
        calls[construct(name)] += count
    return dict(calls)


def plain_paths(trail):
    """Without lines, and without the functions that compilers outline."""
    calls = collections.Counter()
    for path, count in paths(trail).items():
        parts = path.split("/")
        if not re.search(r"\._?omp_", parts[-1]):
            calls["/".join(construct(p) for p in parts if not re.search(r"\._?omp_", p))] += count
    return dict(calls)


def still_open(trail):
    return sorted([construct(name) for name in names] for _, names in stacks(trail) if names)


def test_regions_have_exact_counts_and_their_lines(tmp_path):
    recording = record(tmp_path, "regions")
    assert recording.stdout == "11061\n"
    profile = harness.report(recording.trail)
    assert harness.notices(profile) == []
    calls = harness.counts(profile, "api_calls")
    # Whether clang names an outlined function after its original depends on its version.
    explicit, = (name for name in calls if name.endswith(at("explicit")))
    assert construct(explicit) == "omp barrier wait"
    assert calls == {
        f"omp parallel in solve {at('solve')}": 10, f"omp worker in solve {at('solve')}": 20,
        f"omp barrier wait in solve {at('solve')}": 30, explicit: 30,
        f"omp parallel in regions {at('alone')}": 1}


def test_regions_nest_with_traced_functions(tmp_path, compiler):
    trail = record(tmp_path, "regions", compiler=compiler, hooks="flags").trail
    assert harness.notices(harness.report(trail)) == []
    solve = "main/regions/solve"
    assert plain_paths(trail) == {
        "main": 1, "main/regions": 1, solve: 10, f"{solve}/after": 10, f"{solve}/omp parallel": 10,
        f"{solve}/omp parallel/work": 20, f"{solve}/omp parallel/omp barrier wait": 20,
        "main/regions/omp parallel": 1, "main/regions/omp parallel/work": 1,
        "main/regions/after": 1,
        "omp worker": 20, "omp worker/work": 40, "omp worker/omp barrier wait": 40}


def test_nested_regions(tmp_path, compiler):
    trail = record(tmp_path, "nested", compiler=compiler, hooks="flags").trail
    outer = "main/nested/omp parallel"
    assert {path: count for path, count in plain_paths(trail).items() if "wait" not in path} == {
        "main": 1, "main/nested": 1, "main/nested/after": 1, outer: 5, f"{outer}/after": 5,
        f"{outer}/omp parallel": 5, f"{outer}/omp parallel/work": 5,
        "omp worker": 15, "omp worker/after": 5, "omp worker/work": 10,
        "omp worker/omp parallel": 5, "omp worker/omp parallel/work": 5}


@pytest.mark.parametrize("options", [(), ("--sampler", "timer", "--waits", "locks")],
                         ids=["plain", "timer-and-waits"])
def test_a_planted_imbalance_is_barrier_wait_and_serial_code_is_not(tmp_path, options):
    # By default, workers spin for a while after a region, and so are sampled.
    recording = record(tmp_path, "imbalance", options=options,
                       env={"KMP_BLOCKTIME": "200", "OMP_WAIT_POLICY": "active"})
    region_ns = int(recording.stdout.split()[0])
    calls = [call for call in Events(recording.trail).calls
             if call["name"].endswith(at("imbalance"))]
    assert sorted(construct(call["name"]) for call in calls) == [
        *["omp barrier wait"] * 3, "omp parallel", *["omp worker"] * 2]
    region, = (call for call in calls if "parallel" in call["name"])
    assert 300e6 <= length(region) <= region_ns * 1.01
    assert all(region["start"] <= call["start"] <= call["end"] <= region["end"] for call in calls)
    first, second, late = sorted((call for call in calls if "wait" in call["name"]),
                                 key=lambda call: call["start"])
    for early in first, second:
        assert early["start"] + 299e6 <= late["start"] <= early["end"]
    assert still_open(recording.trail) == []


@pytest.mark.parametrize("threads", [1, 3])
def test_tied_and_untied_tasks(tmp_path, compiler, threads):
    trail = record(tmp_path, "tasks", threads, compiler=compiler, hooks="flags").trail
    calls = constructs(trail)
    # clang splits an untied task at its start and at the taskyield. gcc runs it as a tied one.
    assert calls.pop("omp task resumed", 0) == (400 if compiler == "clang" else 0)
    calls.pop("omp barrier wait", 0)
    assert calls == {"omp parallel": 1, "omp task": 401, "omp taskwait": 1, "omp taskgroup wait": 1,
                     **({"omp worker": threads - 1} if threads > 1 else {})}
    callers = collections.Counter()
    for path, count in plain_paths(trail).items():
        if path.endswith("/work"):
            callers[path.split("/")[-2]] += count
    assert callers == ({"omp task": 201, "omp task resumed": 400} if compiler == "clang"
                       else {"omp task": 601})
    assert plain_paths(trail)["main/tasks/after"] == 1
    assert still_open(trail) == []


def test_tasks_nest_deeply_with_no_function_between_them(tmp_path):
    calls = Events(record(tmp_path, "deep", 40).trail).calls
    assert [(construct(call["name"]), call["depth"]) for call in calls] == [
        ("omp parallel", 1), *(("omp task", depth) for depth in range(2, 42)),
        *(("omp taskwait", depth) for depth in range(41, 1, -1))]


def test_what_is_deeper_than_the_limit_counts_as_lost(tmp_path):
    trail = record(tmp_path, "deep", 1100).trail
    profile = harness.report(trail)
    assert (harness.lost_events(profile), harness.notices(profile)) == (2 * 101, [
        "OpenMP constructs that nest over 1,000 deep are not recorded"])
    assert (len(Events(trail).calls), still_open(trail)) == (1 + 2 * 999, [])


def test_teams(tmp_path):
    trail = record(tmp_path, "teams", env={"KMP_TEAMS_THREAD_LIMIT": 4}).trail
    calls = harness.counts(harness.report(trail), "api_calls")
    assert calls[f"omp teams in teams {at('teams')}"] == 1
    assert sum(count for name, count in calls.items()
               if re.fullmatch(f"omp parallel .*{at('in teams')}", name)) == 2
    assert calls[f"omp parallel in solve {at('solve')}"] == 1
    assert still_open(trail) == []


def test_a_forked_child_keeps_the_names(tmp_path):
    calls = harness.counts(harness.report(record(tmp_path, "forks").trail), "api_calls")
    assert calls[f"omp parallel in solve {at('solve')}"] == 3
    assert calls[f"omp worker in solve {at('solve')}"] == 6


def test_a_killed_program_shows_who_was_at_the_barrier(tmp_path):
    trail = record(tmp_path, "stuck", status=-signal.SIGKILL, options=["--sampler", "off"]).trail
    assert still_open(trail) == [["omp parallel", "omp barrier wait"], ["omp worker"]]


def test_without_debug_data_regions_are_still_told_apart(tmp_path):
    trail = harness.record(tmp_path, program(flags=["-g0"]), "regions", env=ENVIRONMENT).trail
    assert sorted((re.sub("0x[0-9a-f]+$", "", name), count) for name, count in harness.counts(
        harness.report(trail), "api_calls").items() if "parallel" in name) == [
        ("omp parallel in regions at scenes+", 1), ("omp parallel in solve at scenes+", 10)]


def test_perfetto_loads_the_waits(tmp_path):
    export = tmp_path / "run.pftrace"
    harness.ticktrail("export", record(tmp_path, "regions").trail, "-o", export)
    rows, = perfetto.query(
        export, "select count(*) as waits, min(dur) >= 0 as ended, min(depth) as depth from slice "
                "where name like 'omp barrier wait%'")
    assert rows == [(60, 1, 1)]


def test_libgomp_is_left_in_place_with_one_line(tmp_path):
    recording = harness.record(tmp_path, program("gcc"), "regions", env=ENVIRONMENT)
    assert recording.stdout == "11061\n"
    profile = harness.report(recording.trail)
    notice, = harness.notices(profile)
    assert "libgomp has no OMPT" in notice and "LD_PRELOAD=libomp.so.5" in notice
    assert recording.stderr.count(notice) == 1 and profile["api_calls"] == []


def test_the_users_own_tool_runs(tmp_path):
    tool = harness.compile_library("other_tool.c", hooks="none")
    recording = harness.record(tmp_path, program(), "regions",
                               env={**ENVIRONMENT, "OMP_TOOL_LIBRARIES": tool})
    assert recording.stdout == "the other tool\n11061\n"
    assert "OMP_TOOL_LIBRARIES already names another tool" in recording.stderr
    assert constructs(recording.trail) == {}


def test_openmps_own_switch_turns_it_off(tmp_path):
    recording = record(tmp_path, "regions", env={"OMP_TOOL": "disabled"})
    assert (recording.stdout, constructs(recording.trail)) == ("11061\n", {})


def test_the_tool_interface_is_left_to_threadsanitizer(tmp_path):
    pretender = program(flags=["-rdynamic", "-Wl,--defsym=__tsan_init=main"])
    profile = harness.report(harness.record(tmp_path, pretender, "regions", env=ENVIRONMENT).trail)
    assert (profile["api_calls"], harness.notices(profile)) == ([], [
        "OpenMP regions are not recorded: ThreadSanitizer needs the tool interface"])


def test_a_recording_that_resumes_inside_a_region_leaves_nothing_open(tmp_path):
    trail = record(tmp_path, "paused").trail
    calls = harness.counts(harness.report(trail), "api_calls")
    assert (calls[f"omp worker in solve {at('solve')}"], still_open(trail)) == (2, [])


def test_declarations_agree_with_the_runtimes_header():
    assert harness.run("clang", "-fsyntax-only", SCENES.with_name("layouts.c")).stderr == ""
