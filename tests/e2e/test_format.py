"""Trails of every format version open, and files that claim absurd sizes are refused."""

import struct
import zlib

import pytest

import harness
from harness import counts, report, ticktrail
from recording import IS_SANITIZED, limit, paths, stacks

VERSION_1 = harness.ROOT / "tests/fixtures/format-1/everything.trail"


def test_version_1():
    profile = report(VERSION_1)
    assert profile["complete"] and profile["lost"] == 0
    file, = profile["files"]
    assert (file["format_version"], file["exit_status"]) == (1, 3)
    assert counts(profile) == {"main": 1, "step": 8, "jumper": 8, "leaf": 412, "task": 1,
                               "diver": 1, "descend": 400, "in_child": 1}
    assert paths(VERSION_1)["diver/" + "descend/" * 400 + "leaf"] == 4
    assert counts(profile, "ranges") == {"step": 8, "request": 8}
    assert counts(profile, "marks") == {"mark": 8} and counts(profile, "counters") == {"level": 8}
    assert counts(profile, "kernels") == {"node": 5, "scale(float*)": 1, "other": 1}
    assert [(copy["name"], copy["bytes"]) for copy in profile["copies"]] == [("Memcpy HtoD", 4096)]
    assert [each["name"] for each in profile["processes"] if each["untraced"]] == ["true"]
    assert stacks(VERSION_1) == [("coroutine", ["task"])] * 2 + [("thread", ["main"])]


def varint(number):
    return bytes([number]) if number < 128 else bytes([number & 127 | 128]) + varint(number >> 7)


def column(contents, claimed_size=None):
    """A zstd frame of one stored block."""
    size = struct.pack("<Q", len(contents) if claimed_size is None else claimed_size)
    block = (len(contents) << 3 | 1).to_bytes(3, "little") + contents
    return b"\x28\xb5\x2f\xfd\xe0" + size + block


def with_chunk(kind, payload, flags=0, thread=0, claimed_size=None):
    """The fixture with one more chunk before its last, made as docs/trail-format.md says."""
    trail = VERSION_1.read_bytes()
    body, last = trail[:trail.rindex(trail[16:20])], trail[trail.rindex(trail[16:20]):]

    def sealed(header):
        return header + struct.pack("<I", zlib.crc32(header))

    number, = struct.unpack_from("<H", last, 6)
    size = len(payload) if claimed_size is None else claimed_size
    header = (trail[16:20] + struct.pack("<BBHIIII", kind, flags, number, thread, 0, size, 0)
              + last[24:56] + struct.pack("<I", zlib.crc32(payload)))
    renumbered = last[:6] + struct.pack("<H", number + 1) + last[8:60]
    return body + sealed(header) + payload + sealed(renumbered) + last[64:]


def entry(kind, body):
    return varint(kind) + varint(len(body)) + body


DEEP_KEYFRAME = b"\0\0\0" + varint(1 << 31)
ABSURD = {
    "payload": with_chunk(0, b"", claimed_size=0xffffffff),
    "column": with_chunk(0, column(b"", claimed_size=1 << 40)),
    "entry": with_chunk(0, column(varint(1) + varint(1 << 62))),
    "name id": with_chunk(0, column(entry(1, varint(0xfffffff0) + b"\1a\0\0\0\0\0"))),
    "depth": with_chunk(1, column(b"") * 2 + column(varint(len(DEEP_KEYFRAME)) + DEEP_KEYFRAME),
                        flags=2, thread=0xfffffff0),
}


@pytest.mark.parametrize("what", ABSURD)
def test_absurd_size_is_refused_under_a_memory_cap(tmp_path, what):
    trail = tmp_path / "absurd.trail"
    trail.write_bytes(ABSURD[what])
    cap = None if IS_SANITIZED else limit("AS", 64 << 20)  # a sanitizer reserves terabytes
    assert "damaged" in ticktrail("report", trail, preexec_fn=cap).stderr
    assert counts(report(trail, preexec_fn=cap)) == counts(report(VERSION_1))


@pytest.mark.parametrize("extended", [
    with_chunk(200, b"anything"), with_chunk(0, column(entry(200, b"anything")))],
    ids=["chunk", "entry"])
def test_unknown_kinds_are_skipped(tmp_path, extended):
    (tmp_path / "later.trail").write_bytes(extended)
    profile = report(tmp_path / "later.trail")
    assert profile["complete"] and profile["functions"] == report(VERSION_1)["functions"]
