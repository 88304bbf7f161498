"""Usage: pretend_race.py PLAYER CAUSE...

Plays a kernel `race` with 40 delay points under --shake. It fails when the points at all the CAUSE
offsets are delayed with seed 3. Other causes: "always", "crash" (it reports nothing when it fails)
and "sleep" (it waits for a signal with seed 2).
"""

import os
import struct
import subprocess
import sys
import time

SHAKE = 64
player, *causes = sys.argv[1:]
settings = dict(line.split("=", 1) for line in os.environ["TICKTRAIL_INSPECT"].splitlines())
seed, listed = int(settings["delay-seed"]), settings["delay-points"]
points = (set(range(0, 640, 16)) if listed == "all" else
          {int(offset, 16) for offset in listed.split(":")[1].split(",")})
offsets = {int(cause, 16) for cause in causes if cause.startswith("0x")}
fails = "always" in causes or (seed == 3 and bool(offsets) and offsets <= points)

reached = b"".join(struct.pack("<II", offset, offset // 16 % 5) for offset in sorted(points))
script = b"launch 0 1 1 1 32 1 1 0 0 4\nrace"
if not (fails and "crash" in causes):
    script += b"emit %d 1 1 0 0 0 0 0 0 %d\n%b" % (SHAKE, len(reached), reached)
subprocess.run([player], input=script, check=True, stdout=subprocess.DEVNULL)
print("failed" if fails else "passed", flush=True)
if "sleep" in causes and seed == 2:
    time.sleep(60)
if fails and "crash" in causes:
    os.kill(os.getpid(), 9)
sys.exit(7 if fails else 0)
