"""ticktrail.h and ROCTx."""

import pytest

import harness
from harness import compile_program, counts, record, report, run
from recording import paths, stacks

BUILDS = {
    "C99": ["-std=c99", "-D_GNU_SOURCE"],
    "C++11": ["-std=c++11"],
    "not PIE": ["-no-pie", "-fno-pie"],
    "Intel syntax": ["-masm=intel"],
    "static": ["-static"],
}


@pytest.mark.parametrize("build", BUILDS)
def test_ranges_marks_and_counters(tmp_path, compiler, build):
    language = ["-x", "c++"] if build == "C++11" else []
    hooks = harness.hook_flags(compiler) if build == "static" else [f"-I{harness.BUILD}/include"]
    run(compiler, "-O2", "-Wall", "-Wextra", "-pedantic", "-Werror", "-fno-exceptions", *hooks,
        *BUILDS[build], *language, harness.PROGRAMS / "record/markers.c", "-pthread", cwd=tmp_path)
    assert run("./a.out", "basics", cwd=tmp_path).stdout == "ok\n"
    recording = record(tmp_path, "./a.out", "basics")
    assert recording.stdout == "ok\n"
    profile = report(recording.trail)
    assert counts(profile, "ranges") == {"step": 3, "load": 3, "request": 200, "left open": 1}
    assert paths(recording.trail, table="range_tree") == {"step": 3, "step/load": 3}
    assert counts(profile, "marks") == {"loaded": 3, "x" * 100000: 1}
    assert counts(profile, "counters") == {"depth": 3}
    assert stacks(recording.trail) == [("started_ranges", ["left open"])]


@pytest.mark.parametrize("hooks", harness.HOOKS)
def test_markers_are_not_calls(tmp_path, compiler, hooks):
    program = compile_program("record/markers.c", compiler=compiler, level="-O0", hooks=hooks)
    assert counts(report(record(tmp_path, program, "basics").trail)) == {
        "main": 1, "basics": 1, "stop_it": 200}


def test_disabled_markers(tmp_path):
    program = compile_program("record/markers.c", hooks="none", flags=["-DTICKTRAIL_DISABLE"])
    assert "ticktrail" not in run("nm", program).stdout
    assert report(record(tmp_path, program, "basics").trail)["ranges"] == []


@pytest.mark.parametrize("rseq", [0, 1])
def test_markers_in_signal_handlers(tmp_path, rseq):
    recording = record(tmp_path, compile_program("record/markers.c"), "signals",
                       env={"GLIBC_TUNABLES": f"glibc.pthread.rseq={rseq}"})
    rounds, ticks = map(int, recording.stdout.split())
    profile = report(recording.trail)
    assert counts(profile, "ranges") == {"round": rounds, "tick": ticks}
    assert counts(profile, "marks") == {"x" * 2999: ticks}
    assert harness.lost_events(profile) == 0 and stacks(recording.trail) == []


def test_ranges_beyond_the_depth_limit_are_counted(tmp_path):
    profile = report(record(tmp_path, compile_program("record/markers.c"), "never-pops").trail)
    assert counts(profile, "ranges") == {"leak": 2 << 20}
    assert harness.lost_events(profile) == profile["lost_by_cause"]["too_deep"] == 10
