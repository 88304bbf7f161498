"""A stripped program gets its names from the debug file of its own build, wherever that is."""

import contextlib
import os
import re
import shutil
import socket
import subprocess
import time
import urllib.error
import urllib.request

import pytest

from harness import compile_library, compile_program, counts, lost_events, record, report, run
from test_sample_names import BUSY, check_busy, hottest_path, sampled
from test_symbols import LIBRARY, USER, check_library_user


def build_id(path):
    return re.search(r"Build ID: (\w+)", run("readelf", "-n", path).stdout)[1]


def split(program, folder, debug_path, link=True):
    """Returns a stripped copy, `folder`/app."""
    debug_path.parent.mkdir(parents=True, exist_ok=True)
    run("objcopy", "--only-keep-debug", "--compress-debug-sections", program, debug_path)
    run("objcopy", "--strip-all", *[f"--add-gnu-debuglink={debug_path}"] * link, program,
        folder / "app")
    return folder / "app"


@pytest.mark.parametrize("where, link", [
    ("app.debug", True), (".debug/app", True), ("debug/other.name", True),
    ("debug{folder}/app.debug", True), ("debug/.build-id/{head}/{tail}.debug", False),
    ("debug/app.debug", False), ("debug/app", False)])
def test_hooks_are_named_from_a_debug_file(tmp_path, where, link):
    program = compile_program(USER, LIBRARY)
    identifier = build_id(program)
    (tmp_path / "debug").mkdir()
    where = where.format(folder=tmp_path, head=identifier[:2], tail=identifier[2:])
    recording = record(tmp_path, split(program, tmp_path, tmp_path / where, link),
                       options=["--debug-dir", ".", "--debug-dir", "debug"])
    check_library_user(report(recording.trail))
    assert "not used" not in recording.stderr


@pytest.mark.parametrize("flags, cause", [
    ([], "its build id is"), (["-Wl,--build-id=none"], "its checksum")])
def test_the_debug_file_of_another_build_is_refused(tmp_path, flags, cause):
    debug = tmp_path / "app.debug"
    app = split(compile_program(USER, LIBRARY, flags=flags), tmp_path, debug)
    check_library_user(report(record(tmp_path, app).trail))
    run("objcopy", "--only-keep-debug", compile_program(USER, LIBRARY, level="-O0", flags=flags),
        debug)
    recording = record(tmp_path, app)
    assert f"{debug} is not used for {app}: {cause}" in recording.stderr
    calls = counts(report(recording.trail))
    assert sorted(calls.values()) == [1, 10, 10, 20]
    assert all(name.startswith("app+0x") for name in calls)


def test_a_debug_folder_must_exist(tmp_path):
    recording = record(tmp_path, "true", options=["--debug-dir", "absent"], status=2)
    assert "cannot use --debug-dir absent: No such file or directory" in recording.stderr


def shared_by_dwz(folder):
    """Returns the stripped program. Its debug file is in `folder`/debug, with the shared one."""
    (folder / "debug").mkdir()
    for name, flags in (("one", []), ("two", ["-no-pie"])):
        shutil.copy(compile_program(BUSY, hooks="none", flags=flags), folder / name)
    run("dwz", "-m", "debug/shared.debug", "-M", "shared.debug", "one", "two", cwd=folder)
    return split(folder / "one", folder, folder / "debug" / "app.debug", link=False)


def test_samples_are_named_through_dwz(tmp_path):
    app = shared_by_dwz(tmp_path)
    check_busy(sampled(tmp_path, app, options=["--debug-dir", "debug"]))
    (tmp_path / "debug" / "shared.debug").unlink()
    profile = sampled(tmp_path, app, options=["--debug-dir", "debug"])
    assert any("needs shared.debug, which was not found" in line for line in profile["notices"])
    assert "work" in [node["name"] for node in hottest_path(profile)]


@pytest.mark.parametrize("compression", ["none", "zlib"])
def test_large_debug_data_comes_late_and_gives_the_same_names(tmp_path, compression):
    padding = tmp_path / "padding.s"
    padding.write_text('.section .debug_addr; .zero 40 << 20; .section .note.GNU-stack\n')
    flags = [padding, f"-Wl,--compress-debug-sections={compression}"]
    check_library_user(report(record(tmp_path, compile_program(USER, LIBRARY, flags=flags)).trail))
    profile = sampled(tmp_path, compile_program(BUSY, hooks="none", flags=flags))
    [work] = [row for row in profile["samples"] if row["name"] == "work"]
    assert work["file"] == str(BUSY)
    assert work["total"] > profile["sampling"]["samples"] / 2


@pytest.mark.parametrize("compression", ["none", "zlib"])
def test_a_librarys_debug_data_is_read_once_its_samples_pay_for_it(tmp_path, compression):
    def files_of_work(padding_bytes, *options):
        padding = tmp_path / f"padding{padding_bytes}.s"
        padding.write_text(f".section .debug_addr; .zero {padding_bytes}\n"
                           ".section .note.GNU-stack\n")
        library = compile_program(BUSY, hooks="none", name="libbusy.so", flags=[
            "-shared", "-fPIC", padding, f"-Wl,--compress-debug-sections={compression}"])
        run("gcc", library, "-o", tmp_path / "app")
        profile = sampled(tmp_path, tmp_path / "app", options=options)
        return [row["file"] for row in profile["samples"] if row["name"] == "work"]

    assert files_of_work(300 << 10, "--sample-rate", 4000) == [str(BUSY)]
    assert files_of_work(30 << 20) == [""]
    assert files_of_work(30 << 20, "--debug-dir", ".") == [str(BUSY)]


def asking(folder, port):
    return {"DEBUGINFOD_URLS": f"http://127.0.0.1:{port}", "no_proxy": "127.0.0.1",
            "DEBUGINFOD_CACHE_PATH": folder / "cache"}


@contextlib.contextmanager
def debuginfod(folder, identifier):
    """Serves the folder. Gives the port, once the file with this build id can be had."""
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    on_loopback = compile_library("symbols/on_loopback.c", hooks="none")
    direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    with subprocess.Popen(["debuginfod", "-d", ":memory:", "-p", str(port), "-F", folder],
                          env={**os.environ, "LD_PRELOAD": str(on_loopback)},
                          stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as server:
        try:
            deadline = time.monotonic() + 60
            while True:
                assert server.poll() is None and time.monotonic() < deadline
                with contextlib.suppress(urllib.error.URLError):
                    direct.open(f"http://127.0.0.1:{port}/buildid/{identifier}/debuginfo").close()
                    break
                time.sleep(0.05)
            yield port
        finally:
            server.kill()


@pytest.mark.parametrize("options", [[], ["--keep-last", "1min"]], ids=str)
def test_hooks_are_named_from_debuginfod(tmp_path, options):
    app = split(compile_program(USER, LIBRARY), tmp_path, tmp_path / "served" / "app.debug")
    with debuginfod(tmp_path / "served", build_id(app)) as port:
        # The shell keeps the recording open until the file has come.
        arrived = tmp_path / "cache" / build_id(app) / "debuginfo"
        script = f"./app; until [ -s {arrived} ]; do sleep .1; done"
        recording = record(tmp_path, "sh", "-c", script, options=options,
                           env=asking(tmp_path, port))
    check_library_user(report(recording.trail))


def test_a_function_that_is_named_late_is_still_marked_as_hot(tmp_path):
    program = compile_program("fib.c")
    app = split(program, tmp_path, tmp_path / "served" / "app.debug")
    # Only a function with a symbol is ever marked. Its name is written again with its file.
    run("objcopy", "--strip-debug", program, app)
    with debuginfod(tmp_path / "served", build_id(app)) as port:
        arrived = tmp_path / "cache" / build_id(app) / "debuginfo"
        script = f"./app 32; until [ -s {arrived} ]; do sleep .1; done"
        recording = record(tmp_path, "sh", "-c", script, options=["--hot", "off"],
                           env=asking(tmp_path, port))
    [fib] = [row for row in report(recording.trail)["functions"] if row["name"] == "fib"]
    assert (fib["hooks"], fib["calls_exact"]) == ("off", False)
    assert fib["file"].endswith("/fib.c")


def test_samples_are_named_from_debuginfod(tmp_path):
    app = shared_by_dwz(tmp_path)
    shared = build_id(tmp_path / "debug" / "shared.debug")
    with debuginfod(tmp_path / "debug", shared) as port:
        arrived = tmp_path / "cache" / shared / "debuginfo"
        profile = sampled(tmp_path, "sh", "-c", f"until [ -s {arrived} ]; do ./app; done; ./app",
                          env=asking(tmp_path, port))
    rows = [row for row in profile["samples"] if row["module"] == str(app)]
    assert not [row for row in rows if row["name"].startswith("app+") and row["total"] > 5]
    assert sorted(row["name"] for row in rows if row["file"] == str(BUSY)) == [
        "main", "stir", "work"]


def test_a_silent_server_holds_nothing_up(tmp_path):
    app = split(compile_program("fib.c"), tmp_path, tmp_path / "away" / "app.debug")
    with socket.create_server(("127.0.0.1", 0)) as silent:
        # The calls fill the ring several times, and the request would last past the timeout.
        recording = record(tmp_path, app, 28, timeout=60, env={
            **asking(tmp_path, silent.getsockname()[1]), "DEBUGINFOD_TIMEOUT": 600})
    assert f"debuginfod-find debuginfo {build_id(app)}" in recording.stderr
    profile = report(recording.trail)
    assert (sorted(counts(profile).values()), lost_events(profile)) == ([1, 1028457], 0)


def test_a_dead_server_is_named_once(tmp_path):
    app = split(compile_program(USER, LIBRARY), tmp_path, tmp_path / "away" / "app.debug")
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        recording = record(tmp_path, app, env=asking(tmp_path, closed.getsockname()[1]))
    assert recording.stderr.count("DEBUGINFOD_URLS gave none") == 1
    assert sorted(counts(report(recording.trail)).values()) == [1, 10, 10, 20]


def test_a_short_run_asks_no_server(tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as server:
        record(tmp_path, "true", options=["--sample-rate", 2000],
               env=asking(tmp_path, server.getsockname()[1]))
    assert not (tmp_path / "cache").exists()
