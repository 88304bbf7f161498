"""ticktrail doctor."""

import json
import os
import shutil

import pytest

import harness
from fake_machine import fake_machine
from harness import ticktrail


def doctor(*prefix, command=harness.TICKTRAIL, **options):
    output = harness.run(*prefix, command, "doctor", "--format", "json", **options).stdout
    return {check.pop("name"): check for check in json.loads(output)["checks"]}


def test_text_and_json_have_every_check_and_advice_for_what_is_missing():
    checks = doctor()
    assert {"runtime", "clock", "rseq", "sampling", "debug_files", "debuginfod", "python",
            "process_sensors", "cpu_frequency", "software_counters", "hardware_counters",
            "cuda_plugin", "cuda_driver", "cupti", "nvml", "amdgpu"} <= set(checks)
    assert {checks[name]["status"] for name in ("runtime", "process_sensors", "mpi")} == {"ok"}
    assert all(check["advice"] for check in checks.values() if check["status"] == "missing")
    rows = [line for line in ticktrail("doctor").stdout.splitlines() if line[0] != " "]
    assert [row[19:].split()[0] for row in rows] == [check["status"] for check in checks.values()]


def test_the_clock_is_the_one_that_record_uses(tmp_path):
    [source] = harness.report(harness.record(tmp_path, "true").trail)["files"]
    assert (doctor()["clock"]["status"] == "ok") == (source["clock"] == "tsc")


def test_sensors_are_really_read(tmp_path):
    checks = doctor(env=fake_machine(tmp_path))
    assert checks["cpu_frequency"]["detail"] == "now 2000 MHz on average"
    assert checks["nvml"] == {
        "status": "limited", "advice": None,
        "detail": "GPU 0: Fake 0 (load, memory, power, temperature), "
                  "GPU 2: Fake 2 (load, memory, temperature)"}
    assert checks["amdgpu"]["detail"] == \
        "GPU 1: Radeon Fake (load, memory, power, temperature), GPU 2: AMD GPU (load), " \
        "GPU 10: AMD GPU (memory, power, temperature)"


@pytest.mark.parametrize("fault, detail", [("mismatch", "NVML did not start: versions differ"),
                                           ("crashes", "the check was killed: Aborted")])
def test_a_broken_library_costs_only_its_row(tmp_path, fault, detail):
    checks = doctor(env={**fake_machine(tmp_path), "FAKE_NVML": fault})
    assert (checks["nvml"]["status"], checks["nvml"]["detail"]) == ("missing", detail)
    assert checks["cpu_frequency"]["status"] == "ok"


def test_where_perf_events_are_refused(tmp_path):
    without_perf = harness.compile_program("sensors/without_perf.c", hooks="none")
    checks = doctor(without_perf)
    assert checks["sampling"]["status"] == "limited"
    assert "timers" in checks["sampling"]["detail"]
    assert "--cap-add PERFMON" in checks["sampling"]["advice"]
    assert checks["software_counters"]["status"] == "missing"
    said = harness.run(without_perf, harness.TICKTRAIL, "record", "--counters", "faults", "--",
                       "true", cwd=tmp_path).stderr
    assert said.count("page-faults is not recorded: perf events are refused here") == 1
    assert "minor_faults" in \
        {row["name"] for row in harness.report(tmp_path / "true.trail")["resources"]}


def test_a_bare_machine_and_a_broken_installation(tmp_path):
    (tmp_path / "bin").mkdir()
    checks = doctor(command=shutil.copy(harness.TICKTRAIL, tmp_path / "bin"),
                    env={"TICKTRAIL_SYSTEM_ROOT": tmp_path, "DEBUGINFOD_URLS": "",
                         "GLIBC_TUNABLES": "glibc.pthread.rseq=0"})
    for name in "runtime python cuda_plugin cpu_frequency amdgpu debug_files debuginfod".split():
        assert checks[name]["status"] == "missing" and checks[name]["advice"], name
    assert checks["rseq"]["status"] == "limited"


@pytest.mark.parametrize("version, status", [("3.9.2", "missing"), ("3.14.0", "ok")])
def test_python_is_the_one_on_the_path(tmp_path, version, status):
    (tmp_path / "python3").write_text(f"#!/bin/sh\necho Python {version}\n")
    (tmp_path / "python3").chmod(0o755)
    check = doctor(env={"PATH": f"{tmp_path}:{os.environ['PATH']}"})["python"]
    assert (check["status"], check["detail"]) == (status, f"python3 is Python {version}")


@pytest.mark.parametrize("arguments", [["--format", "csv"], ["--fix"], ["app.trail"]])
def test_misuse(arguments):
    assert arguments[-1] in ticktrail("doctor", *arguments, status=2).stderr
