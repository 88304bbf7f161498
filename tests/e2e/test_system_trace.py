"""A timeline and a Perfetto system trace in one file.

Neither Debian nor conda-forge has Perfetto's recorder, so the system trace is written here: with
the packets that `traced` writes, and the ids and kernel clock readings of a real run.
"""

import collections
import time

import pytest

import harness
import perfetto

Nap = collections.namedtuple("Nap", "tid before asleep awake after")
# Of the clock pairs by which a trail's ticks become nanoseconds.
CLOCK_ERROR_NS = 500_000
SERVICE, PROBES = 1, 2
REALTIME, MONOTONIC, BOOTTIME = 1, 3, 6
RUNNABLE, SLEEPING = 0, 1
THREAD_FLAGS, FORK_FLAGS = 0x3d0f00, 0x1200000
PARENT = 77


def varint(value):
    return bytes([value]) if value < 128 else bytes([value & 127 | 128]) + varint(value >> 7)


def message(*fields):
    """Of (number, value) pairs. The numbers are those of Perfetto's protos/perfetto/trace/."""
    return b"".join(varint(number << 3) + varint(value) if isinstance(value, int) else
                    varint(number << 3 | 2) + varint(len(value)) + value
                    for number, value in fields)


def packet(sequence, *fields):
    return message((1, message(*fields, (3, 0), (10, sequence))))


def switch(at, old, state, new):
    comms = [b"naps" if tid else b"swapper/0" for tid in (old, new)]
    return at, old, 4, message((1, comms[0]), (2, old), (3, 120), (4, state), (5, comms[1]),
                               (6, new), (7, 120))


def new_task(at, parent, tid, flags):
    return at, parent, 235, message((1, tid), (2, b"naps"), (3, flags), (4, 0))


def system_trace(start, birth, end, main, worker, sees_birth, is_streamed):
    events = [switch(main.before, 0, RUNNABLE, main.tid)]
    if sees_birth:
        events.insert(0, new_task(birth, PARENT, main.tid, FORK_FLAGS))
    for nap in main, worker:
        if nap is worker:
            events += [new_task(main.after, main.tid, worker.tid, THREAD_FLAGS)] * sees_birth
            events.append(switch(worker.before, main.tid, SLEEPING, worker.tid))
        events += [switch(nap.asleep, nap.tid, SLEEPING, 0),
                   switch(nap.awake, 0, RUNNABLE, nap.tid)]
    events.append(switch(worker.after, worker.tid, SLEEPING, 0))

    clocks = [(BOOTTIME, start), (MONOTONIC, start - 10**9), (REALTIME, start + 10**18)]
    packets = [
        packet(SERVICE, (6, message(*((1, message((1, clock), (2, at))) for clock, at in clocks),
                                    (2, BOOTTIME)))),
        packet(SERVICE, (33, message((8, 1), (13, 10)) if is_streamed else message((3, 1000)))),
        packet(SERVICE, (8, start), (69, message((2, 1)))),
    ]
    for at, tid, number, body in events:
        event = message((1, at), (2, tid), (number, body))
        packets.append(packet(PROBES, (1, message((1, 0), (2, event)))))
        if is_streamed:
            # After each two flushes and a read, Perfetto parses all that it has so far.
            packets += [packet(SERVICE, (8, at), (69, message((kind, 1)))) for kind in (3, 3, 4)]
    tree = message((1, message((1, main.tid), (2, PARENT), (3, b"./naps"))),
                   (2, message((1, worker.tid), (3, main.tid))), (3, worker.after))
    return b"".join([*packets, packet(PROBES + 1, (8, worker.after), (2, tree)),
                     packet(SERVICE, (8, end), (69, message((5, 1))))])


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    program = harness.compile_program("export/naps.c")
    start = time.clock_gettime_ns(time.CLOCK_BOOTTIME)
    recording = harness.record(tmp_path_factory.mktemp("naps"), program)
    naps = [Nap(*map(int, line.split())) for line in recording.stdout.splitlines()]
    end = time.clock_gettime_ns(time.CLOCK_BOOTTIME)
    timeline = perfetto.export(recording.trail)
    [[(started,)]] = perfetto.query(
        timeline, f"select start_ts from process where pid = {naps[0].tid}")
    return timeline, harness.report(recording.trail), (start, started - 1000, end), naps


@pytest.mark.parametrize("sees_birth, is_streamed", [(False, True), (True, False)])
def test_a_joined_file_loads_and_lines_up(run, tmp_path, sees_birth, is_streamed):
    timeline, profile, times, naps = run
    joined = tmp_path / "both.pftrace"
    joined.write_bytes(timeline.read_bytes() + system_trace(*times, *naps, sees_birth, is_streamed))
    counts, calls, sleeps = perfetto.query(
        joined, perfetto.COUNTS,
        f"select ts, ts + dur, upid, utid from {perfetto.SLICES} "
        "where name = 'nap' and category = 'function' order by ts",
        "select ts, ts + dur, upid, utid from thread_state join thread using (utid) "
        "where state = 'S' and dur > 0 order by ts")
    perfetto.assert_counts(counts, profile)
    assert [sleep[:2] for sleep in sleeps] == [(nap.asleep, nap.awake) for nap in naps]
    for nap, (call_start, call_end, *_) in zip(naps, calls, strict=True):
        assert nap.before - CLOCK_ERROR_NS <= call_start <= nap.asleep + CLOCK_ERROR_NS
        assert nap.awake - CLOCK_ERROR_NS <= call_end <= nap.after + CLOCK_ERROR_NS
    assert len({row[2] for row in calls + sleeps}) == 1, "one process"
    assert calls[0][3] == sleeps[0][3], "one main thread"
    # At a task_newtask Perfetto starts a thread, even if it has one with that id.
    assert sees_birth or calls[1][3] == sleeps[1][3]
