"""For the tests of sampling: a program that spends known CPU time, and users with fewer rights."""

import contextlib
import errno
import os
import signal
import subprocess

import pytest

import harness

USERS = ["as_is", "ordinary", "denied"]


def busy(hooks="none", **options):
    return harness.compile_program("sampling/busy.c", hooks=hooks, **options)


def prefix_for(user, cause=errno.EPERM):
    """The words that run a command as one of USERS. It skips if that user should have perf events,
    and this machine gives none."""
    restricted = harness.compile_program("sampling/restricted.c", hooks="none")
    if user == "denied":
        return (restricted, cause)
    prefix = (restricted, 0) if user == "ordinary" else ()
    if refusal := harness.perf_refusal(*prefix):
        pytest.skip(refusal)
    return prefix


def record_as(user, folder, *command, options=(), prefix=(), **more):
    trail = folder / "run.trail"
    result = harness.run(*prefix_for(user), *prefix, harness.TICKTRAIL, "record", "-o", trail,
                         *options, "--", *command, cwd=folder, **more)
    return harness.Recording(trail, result.returncode, result.stdout, result.stderr)


def sampled_ms(profile, name, weight="self_ns"):
    return sum(row[weight] for row in profile["samples"] if row["name"] == name) / 1e6


def about(ms):
    """The sampling clock also runs while a hypervisor has taken the CPU away."""
    return pytest.approx(ms, rel=0.2, abs=12)


class Driven:
    """A command that ends in programs/sampling/busy.c, which does a step at a time."""

    def __init__(self, *command, **options):
        self.process = subprocess.Popen(
            list(map(str, command)), stdin=subprocess.PIPE, stdout=subprocess.PIPE,
            stderr=subprocess.PIPE, text=True, process_group=0, **options)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        with contextlib.suppress(ProcessLookupError):
            os.killpg(self.process.pid, signal.SIGKILL)
        self.process.__exit__(None, None, None)

    def do(self, *steps):
        """Returns the last step's answer."""
        for step in steps:
            print(step, file=self.process.stdin, flush=True)
            answer = self.process.stdout.readline()
            assert answer.endswith("done\n")
        return answer[:-len("done\n")].strip()

    def finish(self, status=0):
        """Ends its input, and returns the rest of its stderr."""
        stderr = self.process.communicate(timeout=60)[1]
        assert self.process.returncode == status, stderr
        return stderr
