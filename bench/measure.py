"""Runs commands, measures them, and prints the results beside their targets."""

import dataclasses
import json
import os
import shlex
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import Any, Sequence, Union

ROOT = Path(__file__).resolve().parents[1]
BUILD = ROOT / os.environ.get("TICKTRAIL_BUILD", "build")
TICKTRAIL = BUILD / "bin" / "ticktrail"
PROGRAMS = ROOT / "tests" / "programs"
MB = 1 << 20

Command = Sequence[Union[str, Path]]


@dataclasses.dataclass
class Cost:
    wall_s: float
    cpu_s: float  # of the command and all that it waited for
    peak_bytes: int = 0


def progress(message: str) -> None:
    print(message, file=sys.stderr, flush=True)


def output_of(command: Command) -> str:
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout


def measure(command: Command, stdout: Union[str, Path] = os.devnull) -> Cost:
    with open(stdout, "wb") as output, tempfile.TemporaryFile() as errors:
        start = time.perf_counter()
        process = subprocess.Popen(command, stdin=subprocess.DEVNULL, stdout=output, stderr=errors)
        _, status, usage = os.wait4(process.pid, 0)
        wall_s = time.perf_counter() - start
        process.returncode = os.waitstatus_to_exitcode(status)
        if process.returncode:
            errors.seek(0)
            sys.exit(f"{shlex.join(map(str, command))} ended with {process.returncode}:\n"
                     + errors.read().decode(errors="replace"))
    return Cost(wall_s, usage.ru_utime + usage.ru_stime)


def measure_with_memory(command: Command, stdout: Union[str, Path] = os.devnull) -> Cost:
    """Also the peak resident size of the command's largest process."""
    # Through GNU time, because a direct child would inherit this interpreter's own peak.
    with tempfile.NamedTemporaryFile("r") as peak_kb:
        cost = measure(["/usr/bin/time", "-f", "%M", "-o", peak_kb.name, *command], stdout)
        return dataclasses.replace(cost, peak_bytes=int(peak_kb.read()) * 1024)


def best(costs: Sequence[Cost]) -> Cost:
    """The least times, since noise only adds to them, and the most memory."""
    return Cost(min(cost.wall_s for cost in costs), min(cost.cpu_s for cost in costs),
                max(cost.peak_bytes for cost in costs))


def ticktrail_flags() -> list[str]:
    return output_of([TICKTRAIL, "flags", "gcc"]).split()


def calls_in(report_json: str) -> dict[str, int]:
    """Calls by function. A trail that lost any is no basis for a figure."""
    report: dict[str, Any] = json.loads(report_json)
    if report["lost"] or not report["complete"]:
        sys.exit(f"The trail lost {report['lost']} events (complete: {report['complete']}).")
    calls: dict[str, int] = {}
    for row in report["functions"]:
        calls[row["name"]] = calls.get(row["name"], 0) + row["calls"]
    return calls


def machine() -> str:
    with open("/proc/cpuinfo") as info:
        model = next(line for line in info if line.startswith("model name")).split(":")[1].strip()
    compiler = output_of(["gcc", "-dumpfullversion"]).strip()
    return f"{model}, {len(os.sched_getaffinity(0))} cores, gcc {compiler} at -O2"


def at_most(value: float, limit: float, unit: str) -> list[str]:
    """The last three cells of a row: the value, its target and the verdict."""
    return [f"{value:.2f}{unit}", f"≤ {limit:.3g}{unit}", "yes" if value <= limit else "NO"]


def at_least(value: float, limit: float, unit: str) -> list[str]:
    return [f"{value:.2f}{unit}", f"≥ {limit:.3g}{unit}", "yes" if value >= limit else "NO"]


def print_table(header: Sequence[str], rows: Sequence[Sequence[str]]) -> None:
    """In Markdown, to be read as it is or pasted into the docs."""
    widths = [max(map(len, column)) for column in zip(header, *rows)]
    for row in (header, ["-" * width for width in widths], *rows):
        print("| " + " | ".join(cell.ljust(width) for cell, width in zip(row, widths)) + " |")


def median_ratio(costs: Sequence[Cost], bases: Sequence[Cost]) -> float:
    """Of wall times in the same round, so that a machine whose speed drifts affects both alike."""
    return statistics.median(cost.wall_s / base.wall_s for cost, base in zip(costs, bases))
