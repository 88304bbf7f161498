"""Records ranks as a launcher would start them, but one at a time and with no launcher."""

import os
import struct

import harness

CHUNK_SUMMARY = 8


def place(rank, size, job="1"):
    """What Open MPI tells a rank."""
    return {"OMPI_COMM_WORLD_RANK": rank, "OMPI_COMM_WORLD_SIZE": size, "PMIX_NAMESPACE": job}


def as_worker(rank, size):
    """The shell's words for what torchrun tells one."""
    return f"RANK={rank} LOCAL_RANK={rank} WORLD_SIZE={size}"


def record_rank(folder, rank, size, *command, job="1", name="run", **options):
    return harness.record(folder, *command, name=name, env=place(rank, size, job), **options)


def trail_of(run, rank):
    [trail] = run.rglob(f"rank-{rank}.trail")
    return trail


def across(profile, name, measure="calls", table="functions"):
    """One name's spread, from a JSON report."""
    [row] = [row for row in profile["job"][table] if row["name"] == name]
    return row[measure]


def ranks_of(profile):
    return [row["rank"] for row in profile["job"]["ranks"]]


def last_chunk(trail):
    """Its offset and kind."""
    data, offset = trail.read_bytes(), 16
    while (following := offset + 64 + struct.unpack_from("<I", data, offset + 16)[0]) < len(data):
        offset = following
    return offset, data[offset + 4]


def remove_summary(trail):
    offset, kind = last_chunk(trail)
    assert kind == CHUNK_SUMMARY
    os.truncate(trail, offset)
