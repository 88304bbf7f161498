"""What the sensors cost: each workload is recorded with and without them, in turn."""

import os
import sys
import tempfile
from pathlib import Path

from measure import TICKTRAIL, Command, best, machine, measure, print_table, progress

THREADS = """
import threading, time
done = threading.Event()
for _ in range(2000):
    threading.Thread(target=done.wait).start()
end = time.monotonic() + 3
while time.monotonic() < end:
    time.sleep(0.01)
done.set()
"""

# The command, and how often to run it.
WORKLOADS: dict[str, tuple[Command, int]] = {
    "true": (["true"], 200),
    "Idle for 5 s": (["sleep", "5"], 1),
    "1 s of CPU time": ([sys.executable, "-c", "import time\nwhile time.process_time() < 1: pass"],
                        3),
    "1,000 processes for 3 s": (["sh", "-c", "for i in $(seq 1000); do sleep 3 & done; wait"], 2),
    "2,000 threads for 3 s": ([sys.executable, "-c", THREADS], 2),
}


def compare(command: Command, runs: int) -> list[str]:
    variants: dict[Path, list[str]] = {Path("off.trail"): ["--no-sensors"], Path("on.trail"): []}
    rounds = [[measure([TICKTRAIL, "record", "-o", trail, *options, "--", *command])
               for trail, options in variants.items()] for _ in range(runs)]
    off, on = (best(costs) for costs in zip(*rounds))
    off_bytes, on_bytes = (trail.stat().st_size for trail in variants)
    return [f"{off.wall_s * 1e3:,.1f} → {on.wall_s * 1e3:,.1f} ms",
            f"{off.cpu_s * 1e3:,.1f} → {on.cpu_s * 1e3:,.1f} ms", f"{off_bytes:,} → {on_bytes:,}"]


def main() -> None:
    rows = []
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        for name, (command, runs) in WORKLOADS.items():
            progress(name)
            rows.append([name, *compare(command, runs)])
    print(f"Without and with sensors, on {machine()}\n")
    print_table(["Workload", "Wall time", "CPU time", "Bytes of trail"], rows)


if __name__ == "__main__":
    main()
