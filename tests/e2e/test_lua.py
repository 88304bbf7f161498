"""A real program: Lua's interpreter, whose errors and coroutines are longjmps.

The right counts come from gcov, and the right callers from gprof's hooks, in an untraced run.
"""

import bisect
import collections
import json
import re
import struct

import pytest

import harness
from harness import COMPILERS, PROGRAMS, arcs, compile_lua, counts, record, report, run

WORKLOAD = PROGRAMS / "workload.lua"
# Lua seeds its hashes and pivots from the clock and from addresses, and caches strings by address.
REPEATABLE = ("-Dluai_makeseed(L)=0", "-Dl_randomizePivot()=0", "-DSTRCACHE_N=1", "-DSTRCACHE_M=2")

Run = collections.namedtuple("Run", "program stdout profile")
Reference = collections.namedtuple("Reference", "program stdout counts arcs")


def command_in(folder, program):
    """Lua keeps its own path as a string, so even that must be the same in each run."""
    (folder / "lua").symlink_to(program)
    return "./lua", WORKLOAD


def trace(folder, **options):
    program = compile_lua(flags=REPEATABLE, **options)
    recording = record(folder, *command_in(folder, program))
    profile = report(recording.trail)
    assert (harness.lost_events(profile), profile["complete"]) == (0, True)
    return Run(program, recording.stdout, profile)


def read_gcov(program):
    calls = collections.Counter()
    files = run("gcov", "--json-format", "--stdout", *program.parent.glob("*.gcda")).stdout
    for line in files.splitlines():
        for source in json.loads(line)["files"]:
            for function in source["functions"]:
                calls[function["name"]] += function["execution_count"]
    return dict(+calls)


def read_gmon(path, program):
    symbols = re.findall(r"^(\w+) [tT] (.*)", run("nm", "-n", program).stdout, re.MULTILINE)
    starts = [int(address, 16) for address, _ in symbols]

    def name(address):
        return symbols[bisect.bisect(starts, address) - 1][1]

    # After the file's header come one histogram, with its own, and then the arcs.
    data = path.read_bytes()
    header = struct.Struct("<20x x 16x I 20x")
    arcs_start = header.size + 2 * header.unpack_from(data)[0]
    calls = collections.Counter()
    for caller, callee, count in struct.iter_unpack("<xQQI", data[arcs_start:]):
        calls[name(caller), name(callee)] += count
    return dict(calls)


@pytest.fixture(scope="module")
def reference(tmp_path_factory):
    folder = tmp_path_factory.mktemp("reference")
    # gprof rounds each caller's address down, which must not take it out of its function.
    # gcov miscounts the entries of a function with computed gotos.
    program = compile_lua(hooks="none", level="-O0", flags=(
        *REPEATABLE, "--coverage", "-DLUA_USE_JUMPTABLE=0",
        "-pg", "-no-pie", "-fpatchable-function-entry=16"))
    stdout = run(*command_in(folder, program), cwd=folder).stdout
    assert re.fullmatch(r"\d+\n", stdout)
    return Reference(program, stdout, read_gcov(program), read_gmon(folder / "gmon.out", program))


@pytest.fixture(scope="module", params=COMPILERS)
def optimised(request, tmp_path_factory):
    return trace(tmp_path_factory.mktemp("optimised"), compiler=request.param)


def never_inlined(program):
    """The functions with a symbol, less those that DWARF says were inlined or cloned somewhere."""
    symbols = set(re.findall(r" [tT] (\w+)$", run("nm", program).stdout, re.MULTILINE))
    entries = run("readelf", "--debug-dump=info", "--dwarf-depth=2", program).stdout
    return symbols - {re.search(r"DW_AT_name.*?(\w+)$", entry, re.MULTILINE)[1]
                      for entry in entries.split("Abbrev Number") if "DW_AT_inline" in entry}


def test_unmodified_lua_has_the_counts_in_the_header(tmp_path, lua, reference):
    recording = record(tmp_path, lua, WORKLOAD)
    assert recording.stdout == reference.stdout
    calls = counts(report(recording.trail))
    assert (calls["main"], calls["str_format"], calls["luaB_error"]) == (1, 48000, 6000)


def test_output_is_unchanged_with_and_without_the_recorder(optimised, reference):
    assert optimised.stdout == reference.stdout
    assert run(optimised.program, WORKLOAD).stdout == reference.stdout


def test_functions_that_are_never_inlined_have_gcovs_counts(optimised, reference):
    whole = never_inlined(optimised.program)
    expected = {name: calls for name, calls in reference.counts.items() if name in whole}
    assert len(expected) > 150
    assert (expected["str_format"], expected["luaB_error"]) == (48000, 6000)
    assert {name: calls for name, calls in counts(optimised.profile).items()
            if name in whole} == expected


def test_optimised_tree_resumes_in_the_right_frame_after_each_longjmp(optimised):
    calls = arcs(optimised.profile)
    # 6,000 errors and 6,000 yields. With too few frames closed, what follows a jump is under it.
    assert counts(optimised.profile)["luaD_throw"] == 12000
    assert [callee for caller, callee in calls if caller == "luaD_throw"] == []
    # With too many closed, the callers that outlive the jump lose their later calls.
    assert calls["luaD_pcall", "luaD_seterrorobj"] == 6000
    assert calls["lua_resume", "luaD_rawrunprotected"] == 6000
    assert calls["auxresume", "lua_xmove"] == 12000


@pytest.mark.parametrize("hooks", harness.HOOKS)
def test_unoptimised_tree_has_every_caller_that_gprof_sees(tmp_path, reference, compiler, hooks):
    traced = trace(tmp_path, compiler=compiler, level="-O0", hooks=hooks)
    assert traced.stdout == reference.stdout
    assert counts(traced.profile) == reference.counts
    assert arcs(traced.profile) == reference.arcs


def test_hot_count_has_the_calls_and_arcs_of_timing_them_all(tmp_path, optimised):
    recording = record(tmp_path, *command_in(tmp_path, optimised.program),
                       options=("--hot", "count"))
    profile = report(recording.trail)
    assert recording.stdout == optimised.stdout
    assert counts(profile) == counts(optimised.profile)
    assert arcs(profile) == arcs(optimised.profile)
    assert profile["overhead"]["hooks"] < optimised.profile["overhead"]["hooks"] / 5


def test_a_plain_pg_build_has_gprofs_arcs(tmp_path, reference):
    profile = report(record(tmp_path, *command_in(tmp_path, reference.program)).trail)
    assert {name: counts(profile)[name] for name in reference.counts} == reference.counts
    assert arcs(profile) == reference.arcs
    assert read_gmon(tmp_path / "gmon.out", reference.program) == reference.arcs
