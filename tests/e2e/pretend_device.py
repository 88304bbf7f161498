"""Runs the real patching plugin with no GPU, under a program that plays the driver and the device.

    device = Device()
    device.module(1, cubin("kernels.cu"))
    launch = device.launch("count")
    device.event(launch, Event("global", flags=READS, size=4, addresses=range(0, 128, 4)))
    device.exits(launch)
    device.synchronize()
    recording = device.play(tmp_path, "--trace")
"""

import dataclasses
import math
import re
import struct
from pathlib import Path

import harness
from device_events import CUDA_ROOT
from inspection_player import PATH, Script

READS, WRITES, HAS_VALUES = 1, 2, 4
ALL_LANES = 2**32 - 1
_SOURCES = harness.ROOT / "src"
# The names of each kind's arguments, and whether it has addresses, in the order of their numbers.
KINDS = {name: (re.findall(r'"(\w+)"', args), has_addresses == "true")
         for name, has_addresses, args in re.findall(
             r'\] = \{ "(\w+)",\s+\w+,\s+(\w+),\s+\d,\s+\{(.*?)\}',
             (_SOURCES / "inspection" / "trace.h").read_text(), re.S)}


@dataclasses.dataclass
class Event:
    """`addresses` and `values` have an item for each of the lanes."""

    kind: str
    offset: int = 0
    block: int = 0
    warp: int = 0
    lanes: int = ALL_LANES
    flags: int = 0
    size: int = 0
    addresses: tuple = ()
    values: tuple = ()
    args: tuple = ()

    def shape(self):
        """The stride, the row's stride and its shift, as a patch finds them; or None."""
        offsets = [address - self.addresses[0] for address in self.addresses]
        for shift in range(5, 0, -1):
            stride, row = ((offsets[i:] or [0])[0] for i in (1, 1 << shift))
            if max(abs(stride), abs(row)) < 2**23 and offsets == [
                    rank % (1 << shift) * stride + (rank >> shift) * row
                    for rank in range(len(offsets))]:
                return stride, row, shift
        return None

    def words(self):
        """See src/plugins/patch/stream_wire.h."""
        shape = self.shape()
        stride, row, shift = shape or (0, 0, 0)
        flags = self.flags | HAS_VALUES * bool(self.values)
        return [self.lanes | self.offset // 16 << 32 | flags << 60,
                self.block | self.warp << 42 | list(KINDS).index(self.kind) << 47 | self.size << 53
                | shift << 59 | (not shape) << 62,
                self.addresses[0] if self.addresses else 0, stride % 2**24 | row % 2**24 << 24,
                *self.args, *(() if shape else self.addresses),
                *(value >> 8 * at & ALL_LANES for value in self.values
                  for at in range(0, self.size, 4))]


def _program():
    plugin = harness.BUILD / "lib" / "ticktrail" / "libticktrail-patch.so"
    harness.need(plugin.exists() and CUDA_ROOT, "the Compute Sanitizer API")
    cache = (harness.BUILD / "CMakeCache.txt").read_text()
    flags = ("-D_GNU_SOURCE", f"-I{_SOURCES}", f"-I{CUDA_ROOT / 'include'}",
             "-I" + re.search("^SANITIZER_INCLUDE_DIR:.*?=(.*)", cache, re.M)[1])
    name = "libsanitizer-public.so"
    double = harness.compile_library("inspect/sanitizer_double.c", hooks="none", name=name,
                                     flags=(*flags, f"-Wl,-soname,{name}"))
    return harness.compile_program("inspect/pretend_device.c", hooks="none",
                                   flags=(*flags, double, f"-Wl,-rpath,{double.parent}"))


class Device:
    """See tests/programs/inspect/pretend_device.c. A launch runs until its stream's next."""

    def __init__(self):
        self._script, self._sizes = Script(), []
        self.add = self._script.add

    def module(self, number, image):
        self.add("module", number, data=image)

    def launch(self, name, module=1, stream=1, grid=(1, 1, 1), block=(32, 1, 1), in_graph=False):
        self.add("launch", module, stream, int(in_graph), *grid, *block, data=name.encode())
        self._sizes.append((math.prod(grid), math.prod(block)))
        return len(self._sizes)

    def event(self, launch, event):
        words = event.words()
        self.add("event", launch, data=struct.pack(f"<{len(words)}Q", *words))

    def exits(self, launch):
        blocks, threads = self._sizes[launch - 1]
        for block in range(blocks):
            for first in range(0, threads, 32):
                self.event(launch, Event("exit", 0x100, block, first // 32,
                                         2**min(32, threads - first) - 1))

    def synchronize(self, stream=1):
        self.add("synchronize", stream)

    def play(self, folder, *options, env=None, status=0):
        trail, script = Path(folder) / "run.trail", Path(folder) / "run.script"
        script.write_bytes(self._script.text)
        with script.open("rb") as stdin:
            result = harness.ticktrail("inspect", "-o", trail, *options, "--", _program(),
                                       cwd=folder, stdin=stdin, status=status,
                                       env={"PATH": PATH, **(env or {})})
        return harness.Recording(trail, result.returncode, result.stdout, result.stderr)
