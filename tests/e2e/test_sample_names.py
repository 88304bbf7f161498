"""Samples get whole stacks, with inlined frames and lines, from any kind of build."""

import os
import random
import re
import sys

import pytest

from harness import PROGRAMS, compile_program, need_perf, record, report, run
from test_symbols import place, stripped_copy

BUSY, INLINED = (PROGRAMS / "symbols" / name for name in ("busy.c", "inlined.cpp"))


def sampled(folder, *command, **options):
    recording = record(folder, *command, **options)
    return report("--tree", "--lines", recording.trail)


def hottest_path(profile):
    """The nodes from the root to the one with most samples of its own."""
    tree = profile["sample_tree"]
    path = [max(tree, key=lambda node: node["self"])]
    while path[0]["parent"] is not None:
        path.insert(0, tree[path[0]["parent"]])
    return path


def check_busy(profile):
    path = hottest_path(profile)
    assert [(node["name"], node["inlined"]) for node in path[:1] + path[-3:]] == [
        ("_start", False), ("main", False), ("work", False), ("stir", True)]
    assert [(node["file"], node["line"]) for node in path[-2:]] == [
        place(BUSY, "work"), place(BUSY, "stir")]

    def lines(name, key):
        return {(row["file"], row["line"]): row[key]
                for row in profile["lines"] if row["name"] == name}

    source, loop = place(BUSY, "loop")
    assert set(lines("stir", "self")) <= {(source, loop), (source, loop + 1)}
    assert lines("work", "total")[place(BUSY, "call")] >= path[-1]["self"]


@pytest.mark.parametrize("compiler, flags", [
    ("gcc", ""), ("clang", ""), ("gcc", "-static"), ("gcc", "-no-pie -gdwarf-4 -gz"),
    ("gcc", "-flto"), ("gcc", "-fno-asynchronous-unwind-tables")])
def test_inlined_frames_and_lines(tmp_path, compiler, flags):
    if "-static" in flags:
        need_perf()
    program = compile_program(BUSY, compiler=compiler, hooks="none", flags=flags.split())
    check_busy(sampled(tmp_path, program))


def test_an_inlined_copy_is_the_same_function_as_its_own_code(tmp_path, compiler):
    profile = sampled(tmp_path, compile_program(INLINED, compiler=compiler, hooks="none"))
    for name in ("void shapes::shared<int>(int)", "shapes::local(long)"):
        nodes = [node for node in profile["sample_tree"] if node["name"] == name]
        assert len({node["name_id"] for node in nodes}) == 1
    assert sorted(row["name"] for row in profile["samples"] if row["file"] == str(INLINED)) == [
        "main", "shapes::local(long)", "void shapes::shared<int>(int)"]


@pytest.mark.parametrize("is_stripped", [False, True])
def test_hooks_and_samples_agree_on_a_function(tmp_path, compiler, is_stripped):
    library = compile_program(BUSY, compiler=compiler, name="libbusy.so.1.0",
                              flags=["-shared", "-fPIC", "-Wl,-soname,libbusy.so.1"])
    if is_stripped:
        library = stripped_copy(tmp_path, library)
    (tmp_path / "libbusy.so.1").symlink_to(library)
    run("gcc", library, f"-Wl,-rpath,{tmp_path}", "-o", tmp_path / "app")
    profile = sampled(tmp_path, tmp_path / "app")
    called = max(profile["functions"], key=lambda row: row["calls"])
    host = [node for node in hottest_path(profile) if not node["inlined"]][-1]
    assert host["name_id"] == called["name_id"]
    assert host["module"] == str(library)


@pytest.mark.parametrize("flags", [(), ("-static",)], ids=str)
def test_a_stripped_function_is_one_row_at_its_start(tmp_path, flags):
    if "-static" in flags:
        need_perf()
    program = compile_program(BUSY, hooks="none", flags=flags)
    starts = {name: f"busy+{int(start, 16):#x}" for start, name in re.findall(
        r"^(\w+) [tT] (\w+)$", run("nm", program).stdout, re.MULTILINE)}
    names = [node["name"] for node in hottest_path(
        sampled(tmp_path, stripped_copy(tmp_path, program)))]
    assert names[:1] + names[-2:] == [starts["_start"], starts["main"], starts["work"]]


@pytest.mark.parametrize("command", [
    ["sqlite3", ":memory:", """
     create table t as with recursive n(i) as (select 1 union all select i + 1 from n limit 400000)
       select i, hex(randomblob(8)) as text from n;
     create index by_text on t(text);
     select count(*) from t a join t b on a.text = b.text"""],
    ["xz", "-k", "-T2", "--block-size=1MiB", "words"]], ids=lambda command: command[0])
def test_the_distributions_programs_have_whole_stacks(tmp_path, command):
    numbers = random.Random(1)
    (tmp_path / "words").write_text(" ".join(str(numbers.getrandbits(16)) for _ in range(400000)))
    sampling = sampled(tmp_path, *command, options=["--sample-rate", 4000])["sampling"]
    # Time in the kernel that could not be sampled has no stack at all.
    assert sampling["whole"] >= 0.99 * (sampling["samples"] - sampling["kernel"]) > 50


def test_node_names_its_generated_code(tmp_path):
    script = """
        function inner(n) { let x = 0; for (let i = 0; i < n; i++) x = (x * 31 + i) | 0; return x }
        function outer() { while (process.cpuUsage().user < 500000) inner(3e6) }
        outer(); console.log(process.pid)"""
    recording = record(tmp_path, "node", "--perf-basic-prof", "--no-turbo-inlining",
                       "--interpreted-frames-native-stack", "-e", script)
    os.remove(f"/tmp/perf-{int(recording.stdout)}.map")
    path = hottest_path(report("--tree", recording.trail))
    assert [re.search(r"inner|outer", node["name"])[0] for node in path[-2:]] == ["outer", "inner"]
    assert (path[0]["name"], path[-1]["module"]) == ("_start", "[jit]")


# Runs a loop in anonymous memory, after the statement in its argument has dealt with the map.
JIT = """
import ctypes, mmap, os, sys, time
page = mmap.mmap(-1, 4096, mmap.MAP_PRIVATE, prot=7)
page.write(bytes.fromhex("55 4889e5 48ffcf 75fb 5d c3"))
start = ctypes.addressof(ctypes.c_char.from_buffer(page))
path = f"/tmp/perf-{os.getpid()}.map"
print(path)
with open(path, "w", newline="") as file:
    file.write(f"\\r\\nnonsense\\r\\n{start:x} b count down\\r\\n")
exec(sys.argv[1])
while time.process_time() < 0.2:
    ctypes.CFUNCTYPE(None, ctypes.c_long)(start)(3000000)
"""


@pytest.mark.parametrize("statement, name, notice", [
    ("", "count down", "line 2 of {} is not START SIZE NAME"),
    ("os.chown(path, 54321, -1)", "(unknown code)", "{}: it belongs to another user"),
    ("os.remove(path); os.mkfifo(path)", "(unknown code)", "{}: it is not a regular file"),
    ("os.truncate(path, 0)", "(unknown code)", None)], ids=["untidy", "foreign", "fifo", "empty"])
def test_perf_maps_that_are_amiss(tmp_path, statement, name, notice):
    if "chown" in statement and os.geteuid() != 0:
        pytest.skip("only root can give a file to another user")
    recording = record(tmp_path, sys.executable, "-c", JIT, statement)
    path = recording.stdout.strip()
    os.remove(path)
    assert hottest_path(report("--tree", recording.trail))[-1]["name"] == name
    assert notice.format(path) in recording.stderr if notice else path not in recording.stderr
    assert "Link that library" not in recording.stderr
