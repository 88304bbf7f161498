"""Colour follows the terminal and NO_COLOR, and is all that a terminal changes."""

import contextlib
import os
import pty
import re
import tty
from concurrent.futures import ThreadPoolExecutor

import pytest

from harness import compile_program, record, ticktrail

COLOURED = {"TERM": "xterm", "NO_COLOR": "", "COLUMNS": 100}


def read_all(fd):
    shown = b""
    # A terminal ends with EIO.
    with contextlib.suppress(OSError):
        while more := os.read(fd, 65536):
            shown += more
    return shown.decode()


def on_terminal(stream, *arguments, env=None, **options):
    """What the terminal shows, which is only that stream, and the result with the other."""
    ours, theirs = pty.openpty()
    tty.setraw(theirs)
    with ThreadPoolExecutor() as pool:
        shown = pool.submit(read_all, ours)
        try:
            result = ticktrail(*arguments, env={**COLOURED, **(env or {})}, **{stream: theirs},
                               **options)
        finally:
            os.close(theirs)
    os.close(ours)
    return shown.result(), result


@pytest.fixture(scope="module")
def trail(tmp_path_factory):
    return record(tmp_path_factory.mktemp("colour"), compile_program("fib.c"), 10).trail


@pytest.mark.parametrize("command", [["report"], ["report", "--tree"], ["info"]])
def test_a_terminal_gets_the_same_text_with_colour(trail, command):
    shown, _ = on_terminal("stdout", *command, trail)
    assert "\033[36mCommand     \033[0m" in shown
    assert re.sub("\033\\[[0-9;]*m", "", shown) == ticktrail(*command, trail, env=COLOURED).stdout


def test_titles_and_statuses(trail):
    assert re.search("\n\033\\[1mFunctions.*\033\\[0m\n", on_terminal("stdout", "report", trail)[0])
    assert "\033[32mok " in on_terminal("stdout", "doctor")[0]


@pytest.mark.parametrize("env", [{"NO_COLOR": "1"}, {"NO_COLOR": "0"}, {"TERM": "dumb"},
                                 {"TERM": ""}])
def test_no_colour_when_it_is_unwanted(trail, env):
    assert on_terminal("stdout", "report", trail, env=env)[0] == \
        ticktrail("report", trail, env=COLOURED).stdout
    assert on_terminal("stderr", "nonsense", env=env, status=2)[0].startswith("ticktrail: unknown")


@pytest.mark.parametrize("form", ["json", "csv"])
def test_data_is_never_coloured(trail, form):
    assert on_terminal("stdout", "report", "--format", form, trail)[0].splitlines() == \
        ticktrail("report", "--format", form, trail).stdout.splitlines()


def test_each_stream_decides_alone(trail):
    assert on_terminal("stderr", "nonsense", status=2)[0].startswith("\033[1;31mticktrail:\033[0m ")
    assert on_terminal("stdout", "nonsense", status=2)[1].stderr.startswith("ticktrail: ")
    assert "\033" not in on_terminal("stderr", "report", trail)[1].stdout
