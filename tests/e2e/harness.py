"""Builds programs, records them and reads their reports, as a user would.

    program = compile_program("fib.c", compiler="clang", level="-O0")
    recording = record(tmp_path, program, 20)
    assert counts(report(recording.trail)) == {"main": 1, "fib": 21891}
"""

import collections
import contextlib
import dataclasses
import functools
import json
import os
import re
import shlex
import signal
import subprocess
import tempfile
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
BUILD = ROOT / os.environ.get("TICKTRAIL_BUILD", "build")
TICKTRAIL = BUILD / "bin" / "ticktrail"
PROGRAMS = ROOT / "tests" / "programs"

COMPILERS = ["gcc", "clang"]
LEVELS = ["-O0", "-O2"]
# "flags" is $(ticktrail flags COMPILER), "plain" is -finstrument-functions alone, and "none" builds
# without hooks. This list has the kinds that trace.
HOOKS = ["flags", "plain"]
TIMER_NOTICE = "sampling with CPU-time timers, since perf events are refused: "

_CXX = {"gcc": "g++", "clang": "clang++"}
_compiled = tempfile.TemporaryDirectory(prefix="ticktrail-programs-")


def need(found, what):
    """Returns `found`. Without it the test is skipped, or in CI fails."""
    if not found:
        (pytest.fail if os.environ.get("CI") == "true" else pytest.skip)(f"needs {what}")
    return found


def run(*command, status=0, timeout=60, env=None, input=None, **options):
    """Returns the CompletedProcess, with text output, and asserts its status unless that is None.

    A death by signal is the signal's number, negated. `env` adds to the environment. A timeout
    kills all that the command started in its process group.
    """
    command = [os.fsdecode(word) if isinstance(word, bytes) else str(word) for word in command]
    defaults = dict(stdin=subprocess.DEVNULL if input is None else subprocess.PIPE,
                    stdout=subprocess.PIPE, stderr=subprocess.PIPE, start_new_session=True,
                    encoding="utf-8", errors="surrogateescape")
    env = {**os.environ, **{name: str(value) for name, value in (env or {}).items()}}
    with subprocess.Popen(command, env=env, **{**defaults, **options}) as process:
        try:
            stdout, stderr = process.communicate(input, timeout)
        except BaseException:
            with contextlib.suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)
            process.kill()
            raise
    assert status in (None, process.returncode), \
        f"{shlex.join(command)} ended with {process.returncode}, not {status}:\n{stderr}"
    return subprocess.CompletedProcess(command, process.returncode, stdout, stderr)


@functools.lru_cache(maxsize=None)
def perf_refusal(*prefix):
    """What `record` says if perf events are refused to a command after these words, or None."""
    with tempfile.TemporaryDirectory() as folder:
        stderr = run(*prefix, TICKTRAIL, "record", "--sampler", "perf", "true", cwd=folder,
                     status=None).stderr
    return stderr if "perf events are refused" in stderr else None


def need_perf():
    if perf_refusal():
        pytest.skip(perf_refusal())


def without_timer_notice(stderr):
    """Leaves out the one line that `record` adds on a machine that refuses perf events."""
    rest = re.sub(f"ticktrail: {TIMER_NOTICE}.*\n", "", stderr or "", count=1)
    return rest if stderr and rest != stderr and perf_refusal() else stderr


def notices(profile):
    """Those of a JSON report, with the same line left out."""
    return [notice for notice in profile["notices"]
            if not (notice.startswith(TIMER_NOTICE) and perf_refusal())]


def ticktrail(*arguments, **options):
    """Runs one ticktrail command, with the options of run(). See without_timer_notice()."""
    result = run(TICKTRAIL, *arguments, **options)
    result.stderr = without_timer_notice(result.stderr)
    return result


@functools.lru_cache(maxsize=None)
def hook_flags(compiler, hooks="flags"):
    if hooks == "flags":
        return tuple(ticktrail("flags", compiler).stdout.split())
    return {"plain": ("-finstrument-functions",), "none": ()}[hooks]


def compile_program(*sources, compiler="gcc", level="-O2", hooks="flags", flags=(), name=None):
    """Returns the path of the program, which is built once in a run: copy it before changing it.

    Sources are relative to tests/programs. `flags` follow them, so they may name libraries.
    """
    paths = tuple(PROGRAMS / source for source in sources)
    return _compile(paths, compiler, level, hooks, tuple(map(str, flags)), name or paths[0].stem)


def compile_library(*sources, flags=(), name=None, **options):
    """The same for a shared library, named after its first source: plugin_a.so."""
    return compile_program(*sources, flags=("-shared", "-fPIC", *flags),
                           name=name or Path(sources[0]).stem + ".so", **options)


@functools.lru_cache(maxsize=None)
def _compile(sources, compiler, level, hooks, flags, name):
    output = Path(tempfile.mkdtemp(dir=_compiled.name)) / name
    driver = _CXX[compiler] if any(source.suffix == ".cpp" for source in sources) else compiler
    run(driver, level, "-g", "-pthread", f"-I{BUILD / 'include'}", *hook_flags(compiler, hooks),
        *sources, *flags, "-o", output, timeout=300)
    return output


@functools.lru_cache(maxsize=None)
def lua_sources():
    """The C files of Lua 5.4's interpreter, which the first use downloads into the build folder."""
    folder = BUILD / "lua"
    run(ROOT / "scripts" / "fetch-lua", folder, timeout=300)
    return tuple(path for path in sorted(folder.glob("src/*.c")) if path.name != "luac.c")


def compile_lua(flags=(), **options):
    return compile_program(*lua_sources(), flags=("-DLUA_USE_POSIX", *flags, "-lm"), name="lua",
                           **options)


@dataclasses.dataclass
class Recording:
    trail: Path
    returncode: int
    stdout: str
    stderr: str


def record(folder, *command, options=(), name="run.trail", **run_options):
    """Records the command, run in `folder`, into a trail there. `options` are record's own.

    `record` ends as the command did, so a crash needs, say, status=-signal.SIGSEGV.
    """
    trail = Path(folder) / name
    result = ticktrail("record", "-o", trail, *options, "--", *command,
                       **{"cwd": folder, **run_options})
    return Recording(trail, result.returncode, result.stdout, result.stderr)


def report(*arguments, **options):
    """The JSON report of these trails and options."""
    return json.loads(ticktrail("report", "--format", "json", *arguments, **options).stdout)


def lost_events(profile):
    """Without samples, which a recorder that is stopped or starved for 0.1 s may lose."""
    return profile["lost"] - profile["lost_by_cause"]["samples"]


def counts(profile, table="functions"):
    """Calls by name in one table of a JSON report. Rows of the same name are added up."""
    calls = collections.Counter()
    for row in profile[table]:
        calls[row["name"]] += row["calls"]
    return dict(calls)


def arcs(profile):
    """Calls by (caller, callee) in a JSON report."""
    calls = collections.Counter()
    for row in profile["arcs"]:
        calls[row["caller"], row["callee"]] += row["calls"]
    return dict(calls)
