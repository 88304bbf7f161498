"""Debian's Kokkos 3.4, and a stand-in for the way that later versions find their tool."""

import re
from pathlib import Path

import pytest

import harness
from device_events import Events
from opencl import call_texts
from recording import paths

HEADERS = Path("/usr/include/trilinos")
OUTPUT = "3.4965e+06 999, 2 fences\n"
STEPPED_ASIDE = "Kokkos is not recorded: its variables or flags already choose a tool"


@pytest.fixture(scope="module")
def program():
    harness.need((HEADERS / "Kokkos_Core.hpp").exists(), "libtrilinos-kokkos-dev")
    return harness.compile_program("kokkos/scenes.cpp", level="-O1",
                                   flags=["-isystem", HEADERS, "-ltrilinos_kokkoscore"])


@pytest.fixture(scope="module")
def recording(program, tmp_path_factory):
    return harness.record(tmp_path_factory.mktemp("kokkos"), program)


def newer(*flags):
    return harness.compile_program("kokkos/newer_double.c", hooks="none", flags=[*flags, "-ldl"])


def other_tool():
    return harness.compile_library("other_tool.c", hooks="none")


def own_stderr(recording):
    return re.sub("(?m)^ticktrail: .*\n", "", recording.stderr)


def test_kernels_and_regions_have_exact_counts(recording):
    assert (recording.stdout, own_stderr(recording)) == (OUTPUT, "")
    profile = harness.report(recording.trail)
    assert (harness.lost_events(profile), harness.notices(profile)) == (0, [])
    assert harness.counts(profile, "ranges") == {"solve": 1, "step": 7, "section": 7}
    # The third allocation is the scratch space of reductions.
    assert harness.counts(profile, "api_calls") == {
        "Kokkos parallel_for: fill": 7, "Kokkos parallel_reduce: sum": 7,
        "Kokkos parallel_scan: f": 1, "Kokkos parallel_for: Unlabelled": 1,
        "Kokkos fence: settle": 1, "Kokkos deep_copy": 1, "Kokkos allocate": 3,
        "Kokkos deallocate": 3}
    events = Events(recording.trail)
    assert {(each["name"], each["domain"], each["depth"]) for each in events.ranges} == {
        ("solve", "Kokkos", 1), ("step", "Kokkos", 2)}
    assert [mark["name"] for mark in events.marks] == ["done"]


def test_kokkos_fences_for_other_tools_but_not_for_ticktrail(program, recording):
    tool = harness.compile_library("other_tool.c", hooks="none", flags=["-DWATCHES_KERNELS"])
    assert recording.stdout == harness.run(program).stdout
    assert harness.run(program, env={"KOKKOS_PROFILE_LIBRARY": tool}).stdout.endswith(
        ", 10 fences\n")


def test_kernels_nest_in_traced_functions(recording):
    calls = paths(recording.trail)
    assert sum(count for path, count in calls.items()
               if re.fullmatch("main/step/(.*/)?Kokkos parallel_(for|reduce): \\w+", path)) == 14


def test_copies_and_allocations_have_their_sizes(recording):
    texts = [re.sub("0x[0-9a-f]+", "_", text) for text in call_texts(recording.trail)]
    assert [text for text in texts if '"y"' in text] == [
        'Kokkos allocate(label: "y", space: "Host", address: _, bytes: 8000)',
        'Kokkos deep_copy(to: "y", to_space: "Host", from: "x", from_space: "Host", bytes: 8000)',
        'Kokkos deallocate(label: "y", space: "Host", address: _, bytes: 8000)']


@pytest.mark.parametrize("by_flag", [False, True], ids=["variable", "flag"])
def test_the_users_own_tool_runs(tmp_path, program, by_flag):
    setting = {} if by_flag else {"KOKKOS_PROFILE_LIBRARY": other_tool()}
    recording = harness.record(tmp_path, program, env=setting,
                               *[f"--kokkos-tools-library={other_tool()}"] * by_flag)
    assert (recording.stdout, own_stderr(recording)) == ("the other tool\n" + OUTPUT, "")
    assert harness.notices(harness.report(recording.trail)) == [STEPPED_ASIDE]


def test_a_newer_kokkos_neither_warns_nor_fences(tmp_path):
    recording = harness.record(tmp_path, newer())
    assert (recording.stdout, own_stderr(recording)) == ("", "")
    assert harness.counts(harness.report(recording.trail), "api_calls") == {
        "Kokkos parallel_for: kernel": 1}


@pytest.mark.parametrize("variable", ["KOKKOS_PROFILE_LIBRARY", "KOKKOS_TOOLS_LIBS"])
def test_a_newer_kokkos_keeps_a_tool_that_the_job_script_sets(tmp_path, variable):
    command = "env", f"{variable}={other_tool()}", newer()
    recording = harness.record(tmp_path, *command)
    assert (recording.stdout, own_stderr(recording)) == (
        "the other tool\n", harness.run(*command).stderr)
    assert harness.notices(harness.report(recording.trail)) == [STEPPED_ASIDE]


def test_a_kokkos_that_cannot_load_tools_does_not_warn(tmp_path):
    recording = harness.record(tmp_path, newer("-DWITHOUT_LIBDL"))
    assert own_stderr(recording) == ""
    assert harness.notices(harness.report(recording.trail)) == [
        "Kokkos is not recorded: it was built without Kokkos_ENABLE_LIBDL"]


def test_others_find_the_variables_unset(tmp_path):
    script = ("import ctypes; print([ctypes.CDLL(None).getenv(name) for name in "
              "(b'KOKKOS_TOOLS_LIBS', b'KOKKOS_PROFILE_LIBRARY')])")
    assert harness.record(tmp_path, "/usr/bin/python3", "-c", script).stdout == "[0, 0]\n"


def test_variables_can_be_read_before_the_runtime_has_started(tmp_path):
    library = harness.compile_library("kokkos/early_getenv.c", hooks="none")
    program = harness.compile_program("fib.c", hooks="none", flags=["-Wl,--no-as-needed", library])
    output = harness.record(tmp_path, program, 1, env={"EARLY_TOO": "b", "EARLY": "a=1"}).stdout
    assert output.splitlines()[0] == "a=1 b unset"


def test_a_librarys_own_getenv_answers_even_in_constructors(tmp_path):
    libraries = [harness.compile_library(f"kokkos/{name}_getenv.c", hooks="none")
                 for name in ("early", "own")]
    program = harness.compile_program("fib.c", hooks="none",
                                      flags=["-Wl,--no-as-needed", *libraries])
    assert harness.record(tmp_path, program, 1).stdout.splitlines()[0] == "EARLY EARLY_TOO EARL"


def test_the_plugin_can_be_switched_off(tmp_path, program):
    recording = harness.record(tmp_path, program, env={"TICKTRAIL_KOKKOS_PLUGIN": "none"})
    assert (recording.stdout, own_stderr(recording)) == (OUTPUT, "")
    assert harness.report(recording.trail)["api_calls"] == []


def test_the_plugin_is_idle_in_a_process_that_is_not_recorded(program):
    plugin = harness.BUILD / "lib" / "ticktrail" / "libticktrail-kokkos.so"
    assert harness.run(program, env={"KOKKOS_PROFILE_LIBRARY": plugin}).stdout == OUTPUT


@pytest.mark.usefixtures("program")
def test_declarations_agree_with_kokkoss_header():
    layouts = harness.PROGRAMS / "kokkos" / "layouts.c"
    assert harness.run("gcc", "-fsyntax-only", layouts).stderr == ""
