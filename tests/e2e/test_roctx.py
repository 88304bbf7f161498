import pytest

import harness
from harness import counts, record, report
from recording import paths

NAMES = ["libroctx64.so", "libroctx64.so.1", "libroctx64.so.4", "librocprofiler-sdk-roctx.so",
         "librocprofiler-sdk-roctx.so.0", "librocprofiler-sdk-roctx.so.1"]


def library(name):
    return harness.compile_library("roctx/library.c", hooks="none", name=name,
                                   flags=[f"-Wl,-soname,{name}"])


def opener(*flags):
    return harness.compile_program("roctx/user.c", hooks="none", flags=["-DOPENS", *flags, "-ldl"])


def check(recording):
    assert recording.stdout == "id 0 1 pause 0 0 0 0 -1 levels 0 1 1 0 -1 name 0 0 0 0 -1"
    profile = report(recording.trail)
    assert counts(profile, "ranges") == {"outer": 1, "inner": 1, "across": 1}
    assert paths(recording.trail, table="range_tree") == {"outer": 1, "outer/inner": 1}
    assert counts(profile, "marks") == {"here": 1, "from the other thread": 1}
    assert [thread["name"] for thread in profile["threads"] if thread["tid"] == thread["pid"]] == \
        ["the boss"]
    assert [(device["number"], device["name"]) for device in profile["devices"]] == \
        [(0, "left (gfx0)"), (1, "right (gfx1)")]
    assert "Stream 7 of GPU 0 (uploads)" in \
        harness.ticktrail("report", "--stacks", recording.trail).stdout


@pytest.mark.parametrize("name", NAMES)
def test_linked(tmp_path, name):
    program = harness.compile_program(
        "roctx/user.c", hooks="none", flags=[library(name), f"-Wl,-rpath,{library(name).parent}"])
    check(record(tmp_path, program))


@pytest.mark.parametrize("name", NAMES)
def test_opened_by_name_by_path_and_where_there_is_none(tmp_path, name):
    check(record(tmp_path, opener(), name, env={"LD_LIBRARY_PATH": library(name).parent}))
    check(record(tmp_path, opener(), library(name)))
    check(record(tmp_path, opener(), name))


def test_other_libraries_are_still_found_through_the_callers_runpath(tmp_path):
    other = library("libother.so")
    program = opener("-Wl,--enable-new-dtags", f"-Wl,-rpath,{other.parent}")
    # It is opened and used, and its functions abort.
    record(tmp_path, program, other.name, status=-6)
    record(tmp_path, opener(), other.name, status=1)
