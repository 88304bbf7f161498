"""`ticktrail view`: what it serves, to whom, and that Perfetto's UI opens it."""

import contextlib
import dataclasses
import functools
import http.client
import http.server
import json
import os
import re
import select
import shutil
import signal
import socket
import subprocess
import sys
import threading
import time
from pathlib import Path

import pytest

import harness
import perfetto
from browser import Browser, Page

TRAIL = harness.ROOT / "tests" / "fixtures" / "gpu" / "mixed.trail"
DESKTOP = ["BROWSER", "DISPLAY", "WAYLAND_DISPLAY", "SSH_CONNECTION"]


@dataclasses.dataclass
class Server:
    address: str
    port: int
    prefix: str
    stderr: str = ""  # once it has ended

    def get(self, path, method="GET", **headers):
        connection = http.client.HTTPConnection("127.0.0.1", self.port, timeout=60)
        with contextlib.closing(connection):
            connection.request(method, path, headers=headers)
            response = connection.getresponse()
            return response.status, response.read(), response.headers


@contextlib.contextmanager
def serving(*arguments, **env):
    usual = {name: value for name, value in os.environ.items() if name not in DESKTOP}
    with subprocess.Popen([harness.TICKTRAIL, "view", *arguments], env={**usual, **env}, text=True,
                          stdin=subprocess.DEVNULL, stdout=subprocess.PIPE,
                          stderr=subprocess.PIPE) as process:
        try:
            assert select.select([process.stdout], [], [], 60)[0]
            line = process.stdout.readline()
            match = re.fullmatch(r"(http://127\.0\.0\.1:(\d+)(/[0-9a-f]{32}/))\n", line)
            assert match, line or process.stderr.read()
            server = Server(match[1], int(match[2]), match[3])
            yield server
            process.send_signal(signal.SIGINT)
            rest, server.stderr = process.communicate(timeout=60)
            assert (process.returncode, rest) == (0, ""), server.stderr
        finally:
            process.kill()


@pytest.fixture
def ui():
    return harness.need(os.environ.get("PERFETTO_DIST"), "PERFETTO_DIST")


@contextlib.contextmanager
def another_site(folder):
    class Handler(http.server.SimpleHTTPRequestHandler):
        def end_headers(self):
            # Keeps the UI from looking for anything elsewhere.
            self.send_header("Content-Security-Policy",
                             "default-src 'self' 'unsafe-inline' 'unsafe-eval' blob: data:")
            super().end_headers()

        def log_message(self, *_):
            pass

    with http.server.ThreadingHTTPServer(("127.0.0.1", 0),
                                         functools.partial(Handler, directory=folder)) as site:
        threading.Thread(target=site.serve_forever, daemon=True).start()
        try:
            yield f"http://127.0.0.1:{site.server_port}/"
        finally:
            site.shutdown()


def kernels_in_ui(page):
    """By name, from the engine of the UI in the page's frame."""
    page.wait_for("document.querySelector('p').hidden")
    context = page.events("Runtime.executionContextCreated")[-1]["context"]["id"]
    page.wait_for("/GPU 0 stream 7/.test(document.querySelector('.pan-and-zoom-content')"
                  "?.textContent ?? '')", contextId=context)
    return dict(page.evaluate("""(async () => {
        const result = await [...globals.engines.values()][0].query(
            "select name, count(*) as count from slice where category = 'kernel' group by 1");
        const rows = [];
        for (const row = result.iter({name: 'str', count: 0}); row.valid(); row.next())
            rows.push([row.name, row.count]);
        return rows })()""", contextId=context))


@pytest.mark.parametrize("where", ["folder", "address"])
def test_perfettos_ui_opens_the_timeline(tmp_path, ui, where):
    with contextlib.ExitStack() as stack:
        browser = stack.enter_context(contextlib.closing(Browser(tmp_path)))
        source = ui if where == "folder" else stack.enter_context(another_site(ui))
        server = stack.enter_context(serving(TRAIL, "--ui", source))
        page = Page(browser).open(server.address)
        assert kernels_in_ui(page) == harness.counts(harness.report(TRAIL), "kernels")
        assert page.evaluate("document.title") == f"{TRAIL} – ticktrail"
        if where == "address":
            to_ui = [event["request"] for event in page.events("Network.requestWillBeSent")
                     if event["request"]["url"].startswith(source)]
            assert to_ui and server.prefix not in json.dumps(to_ui)


@pytest.mark.parametrize("options", [[], ["--full", "--from", "1ms", "--raw-times"]])
def test_it_serves_what_export_writes(tmp_path, options):
    exported = perfetto.export(shutil.copy(TRAIL, tmp_path), *options)
    for arguments in [TRAIL, *options], [exported]:
        with serving(*arguments) as server:
            for _ in "a reload":
                assert server.get(server.prefix + "trace")[:2] == (200, exported.read_bytes())
            assert json.loads(server.get(server.prefix + "settings")[1]) == \
                {"title": str(arguments[0]), "ui": "https://ui.perfetto.dev/"}


def test_it_listens_on_loopback_alone():
    with serving(TRAIL) as server:
        sockets = [line.split() for table in Path("/proc/net").glob("tcp*")
                   for line in table.read_text().splitlines()]
        assert [fields[1] for fields in sockets
                if fields[3] == "0A" and fields[1].endswith(f":{server.port:04X}")] == \
            [f"0100007F:{server.port:04X}"]


def test_only_the_whole_address_gets_an_answer():
    with serving(TRAIL) as server, serving(TRAIL) as other:
        trace = server.prefix + "trace"
        for path in "/", "/trace", server.prefix[:-2] + "/trace", other.prefix + "trace":
            assert server.get(path)[0] == 403
        assert server.get(trace, Host=f"elsewhere.test:{server.port}")[0] == 403
        assert server.get(trace, Host="localhost:1234")[0] == 200, "SSH may change the port"
        assert server.get(server.prefix + "ui/index.html")[0] == 404
        assert server.get(trace, "POST")[0] in (405, 501)
        headers = server.get(trace, Origin="https://elsewhere.test")[2]
        assert "Access-Control-Allow-Origin" not in headers
        assert headers["Cross-Origin-Resource-Policy"] == "same-origin"


def test_another_user_is_refused_even_with_the_address():
    if os.geteuid():
        pytest.skip("only root can act as another user")
    ask = """import http.client, os, sys, encodings.idna
os.setuid(int(sys.argv[1]))
connection = http.client.HTTPConnection('127.0.0.1', int(sys.argv[2]))
connection.request('GET', sys.argv[3])
print(connection.getresponse().status)"""
    with serving(TRAIL) as server:
        assert [harness.run(sys.executable, "-c", ask, user, server.port,
                            server.prefix + "trace").stdout for user in (0, 65534)] == \
            ["200\n", "403\n"]


def test_a_copy_of_the_ui_is_served_and_nothing_beside_it(tmp_path):
    folder = tmp_path / "my ui"
    (folder / "v1").mkdir(parents=True)
    (folder / "index.html").write_text("index")
    (folder / "v1" / "an engine.wasm").write_text("engine")
    (folder / "empty.js").touch()
    (tmp_path / "my ui.txt").write_text("private")
    (folder / "link").symlink_to(tmp_path / "my ui.txt")
    os.mkfifo(folder / "pipe")
    with serving(TRAIL, "--ui", folder) as server:
        ui = server.prefix + "ui/"
        assert server.get(ui)[:2] == (200, b"index")
        assert server.get(ui + "empty.js")[:2] == (200, b"")
        _, body, headers = server.get(ui + "v1/an%20engine.wasm?v=2")
        assert (body, headers["Content-Type"]) == (b"engine", "application/wasm")
        for path in "../my%20ui.txt", "%2e%2e%2fmy%20ui.txt", "link", "v1", "pipe", "missing":
            assert server.get(ui + path)[0] == 404, path


def test_it_outlives_a_reader_that_leaves_early(tmp_path):
    trace = tmp_path / "large.pftrace"
    trace.write_bytes(bytes(20 << 20))
    with serving(trace) as server:
        with socket.create_connection(("127.0.0.1", server.port), 60) as connection:
            connection.sendall(f"GET {server.prefix}trace HTTP/1.1\r\nHost: localhost\r\n\r\n"
                               .encode())
            assert connection.recv(12) == b"HTTP/1.1 200"
        assert len(server.get(server.prefix + "trace")[1]) == 20 << 20


@pytest.mark.parametrize("env, options, opener", [
    ({"DISPLAY": ":9"}, [], "xdg-open"),
    ({"WAYLAND_DISPLAY": "w"}, [], "xdg-open"),
    ({"BROWSER": "mine", "SSH_CONNECTION": "a"}, [], "mine"),
    ({}, [], None),
    ({"DISPLAY": ":9", "SSH_CONNECTION": "a"}, [], None),
    ({"BROWSER": "mine"}, ["--no-browser"], None),
    ({"BROWSER": "missing"}, [], None),
])
def test_it_starts_a_browser_or_says_how_to_reach_it(tmp_path, env, options, opener):
    opened = tmp_path / "opened"
    opened.touch()
    for name in "xdg-open", "mine":
        (tmp_path / name).write_text(f'#!/bin/sh\necho {name} "$@" >>"{opened}"\n')
        (tmp_path / name).chmod(0o755)
    with serving(TRAIL, *options, PATH=tmp_path, **env) as server:
        deadline = time.monotonic() + 60
        while opener and not opened.read_text() and time.monotonic() < deadline:
            time.sleep(0.01)
    assert opened.read_text() == (f"{opener} {server.address}\n" if opener else "")
    assert (f"ssh -N -L {server.port}:127.0.0.1:{server.port} " in server.stderr) == (not opener)
    assert ("cannot start the browser, missing" in server.stderr) == ("missing" in env.values())


@pytest.mark.parametrize("arguments, status, message", [
    ([], 2, "name the trail to view"),
    ([TRAIL, "--port", "65536"], 2, "'65536' is not a number from 0 to 65535"),
    ([TRAIL, "--ui", "nowhere"], 1, "nowhere/index.html cannot be read"),
    (["missing.trail"], 1, "missing.trail"),
    (["missing.pftrace"], 1, "cannot open missing.pftrace"),
    (["empty.pftrace"], 1, "empty.pftrace is empty"),
    (["empty.pftrace", "--from", "1s"], 1, "opens alone and whole"),
])
def test_bad_input_is_named(tmp_path, arguments, status, message):
    (tmp_path / "empty.pftrace").touch()
    result = harness.ticktrail("view", "--no-browser", *arguments, cwd=tmp_path, status=status)
    assert message in result.stderr and not result.stdout


def test_a_chosen_port_must_be_free():
    with serving(TRAIL) as server:
        stderr = harness.ticktrail("view", TRAIL, "--no-browser", "--port", server.port,
                                   status=1).stderr
        assert f"cannot listen on port {server.port} of 127.0.0.1: Address already in use" in stderr
