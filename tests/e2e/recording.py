"""For the tests of recording: call trees as paths, and a program that is driven step by step."""

import collections
import contextlib
import os
import resource
import signal
import subprocess
import time
from pathlib import Path

import harness

IS_SANITIZED = "TICKTRAIL_SANITIZE:BOOL=ON" in (harness.BUILD / "CMakeCache.txt").read_text()


def paths(*arguments, table="tree"):
    """Calls by path, such as "main/attempt/inner", without C++ parameters.

    It leaves out waits for the recorder, and the C library's inline functions that only
    -finstrument-functions sees.
    """
    nodes = harness.report("--tree", *arguments)[table]
    names, calls = [], collections.Counter()
    for node in nodes:
        above = "" if node["parent"] is None else names[node["parent"]] + "/"
        names.append(above + node["name"].split("(")[0])
        if node["kind"] != "stall" and node["name"] not in ("atoi", "atol"):
            calls[names[-1]] += node["calls"]
    return dict(calls)


def paths_by_process(trail):
    """paths() of each pid that has threads, in the order in which they started."""
    profile = harness.report(trail)
    with_threads = {thread["pid"] for thread in profile["threads"]}
    processes = sorted(profile["processes"], key=lambda process: process["start_ns"])
    pids = dict.fromkeys(process["pid"] for process in processes if process["pid"] in with_threads)
    return [paths(trail, "--thread", f"pid:{pid}") for pid in pids]


def stacks(trail):
    """What was open at the end: a sorted list of (kind, names from the outermost)."""
    return sorted((stack["kind"], [frame["name"] for frame in reversed(stack["frames"])])
                  for stack in harness.report("--stacks", trail)["stacks"])


def limit(name, value):
    """A preexec_fn that sets a resource limit."""
    return lambda: resource.setrlimit(getattr(resource, f"RLIMIT_{name}"), (value, value))


def wait_until(condition, timeout=30):
    deadline = time.monotonic() + timeout
    while not condition():
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.02)


def state_of(pid):
    """The letter that ps shows, or None if the process has gone."""
    with contextlib.suppress(FileNotFoundError, ProcessLookupError):
        return Path(f"/proc/{pid}/stat").read_text().rpartition(") ")[2][0]


def steps_program():
    return harness.compile_program("record/steps.c")


class Steps:
    """Records programs/record/steps.c, in a process group of its own."""

    def __init__(self, folder, *options):
        self.trail = Path(folder) / "run.trail"
        self.recorder = subprocess.Popen(
            [harness.TICKTRAIL, "record", "-o", self.trail, *options, "--", steps_program()],
            stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True,
            cwd=folder, process_group=0)
        self.pid = int(self.do("pid"))

    def __enter__(self):
        return self

    def __exit__(self, *_):
        with contextlib.suppress(ProcessLookupError):
            os.killpg(self.recorder.pid, signal.SIGKILL)
        with contextlib.suppress(BrokenPipeError):
            self.recorder.__exit__(None, None, None)

    def send(self, step):
        print(step, file=self.recorder.stdin, flush=True)

    def answer(self):
        line = self.recorder.stdout.readline()
        assert line.endswith("done\n")
        return line[:-len("done\n")].strip()

    def do(self, *steps):
        """Returns the last step's answer."""
        for step in steps:
            self.send(step)
            answer = self.answer()
        return answer

    def finish(self, status=0):
        """Ends the program's input, and returns all that was printed on stderr."""
        stderr = self.recorder.communicate(timeout=60)[1]
        assert self.recorder.returncode == status, stderr
        return harness.without_timer_notice(stderr)

    def counts(self):
        return harness.counts(harness.report(self.trail))
