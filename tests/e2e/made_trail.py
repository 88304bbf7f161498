"""Writes a trail of chosen samples, from docs/trail-format.md alone. Its ticks are nanoseconds."""

import struct
import zlib

ORIGIN = 10**9
MS = 10**6
PID = 100
CUT, IN_KERNEL, UNFINISHED = 1, 2, 4


def _number(value):
    return bytes([value]) if value < 128 else bytes([value & 127 | 128]) + _number(value >> 7)


def _fields(*values):
    return b"".join(_number(value) if isinstance(value, int) else
                    (value.encode() if isinstance(value, str) else value) + b"\0"
                    for value in values)


def _zstd_frame(data):
    """With its size, and in blocks that are not compressed."""
    blocks = [data[at:at + 65536] for at in range(0, max(len(data), 1), 65536)]
    return struct.pack("<IBI", 0xFD2FB528, 0xA0, len(data)) + b"".join(
        (len(block) << 3 | (i == len(blocks) - 1)).to_bytes(3, "little") + block
        for i, block in enumerate(blocks))


def frame(name, line=0, file="app.c", module="/bin/app", inlined=False):
    return name, module, file if line else "", line, inlined


class MadeTrail:
    """Times count from the trail's start. Thread i has the tid PID + i. A frame may be a name."""

    def __init__(self, length_ns, threads=("app",)):
        self.length_ns, self.threads = length_ns, threads
        self.names, self.records = {}, []

    def _name(self, kind, text, module=""):
        return self.names.setdefault((kind, text, module), len(self.names))

    def _add(self, kind, flags, thread, start, end, running, queued, thing, frames, count=1):
        stack = [frame(each) if not isinstance(each, tuple) else each for each in frames]
        stack = [(self._name(1, name, module), self._name(0, file), line << 1 | inlined)
                 for name, module, file, line, inlined in stack]
        self.records.append(((kind, flags, thread, count, running, queued, thing),
                             ORIGIN + start, ORIGIN + end, stack))

    def sample(self, at, *frames, thread=0, flags=0, period=MS):
        self._add(0, flags, thread, at, at, period, 0, 0, frames)

    def wait(self, start, end, *frames, thread=0, flags=0, on=0, count=1):
        self._add(1, flags, thread, start, end, 0, 0, on, frames, count)

    def stretch(self, start, end, running=0, queued=0, thread=0):
        self._add(2, 0, thread, start, end, running, queued, 0, ())

    def _sample_chunks(self):
        for first in range(0, len(self.records), 1000):
            records = self.records[first:first + 1000]
            columns, last = [bytearray() for _ in range(3)], 0
            for fields, start, end, stack in records:
                step = start - last
                columns[0] += _fields(*fields)
                columns[1] += _fields(2 * step if step >= 0 else -2 * step - 1, end - start)
                if fields[0] != 2:
                    columns[2] += _fields(0, len(stack), *(n for each in stack for n in each))
                last = end
            yield (4, 0, len(records), min(record[1] for record in records),
                   max(record[2] for record in records), columns)

    def write(self, path):
        end = ORIGIN + self.length_ns
        entries = [(0, 0, "app", "host", 0, ORIGIN, ORIGIN, 0, 0, 0),
                   (2, 0, "app", "app", ORIGIN, end, PID, 1, 0),
                   *((3, i, name, ORIGIN, 0, PID + i) for i, name in enumerate(self.threads)),
                   *((1, i, kind, text, module, "", "", 0)
                     for (kind, text, module), i in self.names.items())]

        def catalog(entries):
            return [b"".join(_fields(kind, len(_fields(*rest))) + _fields(*rest)
                             for kind, *rest in entries)]

        chunks = [(0, 0, 0, ORIGIN, ORIGIN, catalog(entries)), *self._sample_chunks(),
                  (0, 1, 0, end, end, catalog([(8, 0, 1, 1, 0)]))]
        with open(path, "wb") as file:
            file.write(b"\x89TRAIL\r\n" + struct.pack("<II", 1, 0))
            for number, (kind, flags, count, first, last, columns) in enumerate(chunks):
                payload = b"".join(_zstd_frame(bytes(column)) for column in columns)
                header = struct.pack("<IBBHIIIIQQQQI", 0x6B68C3F7, kind, flags, number, 0, 0,
                                     len(payload), count, first, last, last, last,
                                     zlib.crc32(payload))
                file.write(header + struct.pack("<I", zlib.crc32(header)) + payload)
        return path
