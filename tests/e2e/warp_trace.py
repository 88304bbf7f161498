"""Reads and checks what `inspect --trace` exports."""

import collections
import json
import struct

import harness


def warp_lines(trail, *options):
    """The NDJSON export's launches, each with its "events" and whether it is "complete"."""
    text = harness.ticktrail("export", trail, "--to", "ndjson", "-o", "-", *options).stdout
    launches = {}
    for line in map(json.loads, text.splitlines()):
        if line["type"] == "warp_launch":
            launches[line["launch"]] = {**line, "events": []}
        elif line["type"] == "warp_event":
            launches[line["launch"]]["events"].append(line)
        elif line["type"] == "warp_launch_end":
            launches[line["launch"]]["complete"] = line["complete"]
    return list(launches.values())


def by_warp(launch):
    assert launch["complete"]
    warps = collections.defaultdict(list)
    for event in launch["events"]:
        warps[(*event["block"], event["warp"])].append(event)
    return warps


def check_transpose(launch, side, source, target, inward):
    """Of tests/gpu/programs/inspect/transpose.cu, whose kernel loads on the line `inward`."""
    pitch, warps = 32 + ("padded" in launch["kernel"]), by_warp(launch)
    tile = warps[0, 0, 0, 0][1]["addresses"][0]
    barrier, outward = inward + 1, inward + 2

    def lanes(start, index):
        return [start + 4 * index(x) for x in range(32)]

    assert len(warps) == side * side // 32
    for (column, row, _, y), events in warps.items():
        left, top = 32 * column, 32 * row
        assert [event["event"] for event in events[5:]] == ["exit"]
        assert [(each["event"], each["line"], each.get("addresses")) for each in events[:5]] == [
            ("global_load", inward, lanes(source, lambda x: (top + y) * side + left + x)),
            ("shared_store", inward, lanes(tile, lambda x: y * pitch + x)),
            ("barrier", barrier, None),
            ("shared_load", outward, lanes(tile, lambda x: x * pitch + y)),
            ("global_store", outward, lanes(target, lambda x: (left + y) * side + top + x))]
        assert events[4]["values"] == [
            "0x" + struct.pack(">f", (top + x) * side + left + y).hex() for x in range(32)]
