"""Copies a trail as another host would have recorded it. Only its readings of clocks change."""

import ctypes
import struct
import zlib

from made_trail import _fields, _zstd_frame

_FILE_HEADER_SIZE = 16
_HEADER = struct.Struct("<IBBHIIIIQQQQII")
_KIND, _PAYLOAD_SIZE, _CLOCK_NS = 1, 6, 11
_CATALOG = _RUN = 0


def _unpack(frame):
    zstd = ctypes.CDLL("libzstd.so.1")
    size = zstd.ZSTD_getFrameContentSize(frame, ctypes.c_size_t(len(frame)))
    plain = ctypes.create_string_buffer(size)
    assert zstd.ZSTD_decompress(plain, ctypes.c_size_t(size), frame,
                                ctypes.c_size_t(len(frame))) == size
    return plain.raw


def _take_number(data):
    size = next(i for i, byte in enumerate(data) if byte < 128) + 1
    return sum((byte & 127) << 7 * i for i, byte in enumerate(data[:size])), data[size:]


def _change_run(entry, host, boot_clock, wall_ahead):
    id, entry = _take_number(entry)
    command, _, entry = entry.split(b"\0", 2)
    unix_ns, entry = _take_number(entry)
    ticks, entry = _take_number(entry)
    boot_ns, entry = _take_number(entry)
    return _fields(id, command, host, unix_ns + wall_ahead, ticks, boot_clock(boot_ns)) + entry


def _change_catalog(catalog, *how):
    changed = b""
    while catalog:
        kind, catalog = _take_number(catalog)
        size, catalog = _take_number(catalog)
        entry, catalog = catalog[:size], catalog[size:]
        entry = _change_run(entry, *how) if kind == _RUN else entry
        changed += _fields(kind, len(entry)) + entry
    return changed


def skew(trail, copy, host, boot_clock=lambda ns: ns, wall_ahead=0):
    """`boot_clock` turns a true reading into that host's, and its date is `wall_ahead` ns fast."""
    data = trail.read_bytes()
    pieces, at = [data[:_FILE_HEADER_SIZE]], _FILE_HEADER_SIZE
    while at < len(data):
        fields = list(_HEADER.unpack_from(data, at))
        at += _HEADER.size + fields[_PAYLOAD_SIZE]
        payload = data[at - fields[_PAYLOAD_SIZE]:at]
        if fields[_KIND] == _CATALOG and payload:
            payload = _zstd_frame(_change_catalog(_unpack(payload), host, boot_clock, wall_ahead))
        fields[_PAYLOAD_SIZE] = len(payload)
        fields[_CLOCK_NS:] = boot_clock(fields[_CLOCK_NS]), zlib.crc32(payload), 0
        header = _HEADER.pack(*fields)[:-4]
        pieces += header, struct.pack("<I", zlib.crc32(header)), payload
    copy.write_bytes(b"".join(pieces))
    return copy
