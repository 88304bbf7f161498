"""MPI calls and their messages, under Open MPI and MPICH."""

import collections
import re
import shutil
import signal
from pathlib import Path

import pytest

import harness
from mpi import MPICH, MPIS, OPEN_MPI, events

each_mpi = pytest.mark.parametrize("mpi", MPIS, ids=str)
RING_CALLS = {"MPI_Init": 1, "MPI_Send": 3, "MPI_Recv": 3, "MPI_Allreduce": 3, "MPI_Barrier": 1,
              "MPI_Finalize": 1}


def api_calls(trail):
    profile = harness.report(trail)
    assert profile["complete"] and not harness.lost_events(profile)
    return harness.counts(profile, "api_calls")


def outline(messages):
    return collections.Counter((m["role"], m["peer"], m["tag"], m["bytes"]) for m in messages)


def matched_messages(trails, may_swap=lambda tag: False):
    """Each rank's, having checked that every message and collective has all its parts, alike.

    `may_swap` names tags whose wildcard receives are completed out of order: see docs/mpi.md.
    """
    by_rank = [events(trail, "message") for trail in trails]
    ends = {"send": {}, "receive": {}}
    collectives = collections.defaultdict(list)
    for rank, messages in enumerate(by_rank):
        for m in messages:
            assert m["start"] <= m["wait_start"] <= m["end"]
            if m["role"] == "collective":
                collectives[m["communicator"], m["sequence"]].append(m)
                continue
            pair = (rank, m["peer"]) if m["role"] == "send" else (m["peer"], rank)
            key = (m["communicator"], *pair, m["tag"], m["sequence"])
            assert key not in ends[m["role"]]
            ends[m["role"]][key] = m["bytes"]
    assert ends["send"].keys() == ends["receive"].keys()
    sent, received = (collections.Counter((key[:-1] if may_swap(key[3]) else key, size)
                                          for key, size in end.items()) for end in ends.values())
    assert sent == received
    for parts in collectives.values():
        assert {(m["name"], m["members"]) for m in parts} == {(parts[0]["name"], len(parts))}
    return by_rank


def check_account(job, folder, **options):
    """The trails have just what the program says that it did. See account.h."""
    by_rank = matched_messages(job.trails, **options)
    for rank, messages in enumerate(by_rank):
        lines = [line.split() for line in (folder / f"account.{rank}").read_text().splitlines()]
        assert api_calls(job.trails[rank]) == collections.Counter(
            words[1] for words in lines if words[0] == "call")
        assert outline(messages) == collections.Counter(
            (words[0], *map(int, words[1:])) for words in lines if words[0] != "call")
    return by_rank


def shown(trail, name):
    return [{**call["args"], **call["results"]} for call in events(trail, "call")
            if call["name"] == name]


def without_launcher(mpi, folder):
    """The environment of one rank."""
    return {**dict(setting.split("=") for setting in mpi.settings),
            "OMPI_MCA_ess_singleton_isolated": 1, "OMPI_MCA_btl": "self", "TMPDIR": folder}


def alone(mpi, folder, *command, **options):
    return harness.record(folder, *command, **options, env=without_launcher(mpi, folder))


def scene(mpi, folder, name, **options):
    return alone(mpi, folder, mpi.compile("mpi/alone.c", hooks="flags"), name, **options)


@each_mpi
def test_every_point_to_point_form_has_exact_calls_and_messages(mpi, tmp_path):
    job = mpi.record(tmp_path, mpi.compile("mpi/point_to_point.c"))
    messages = check_account(job, tmp_path, may_swap=lambda tag: tag == 11)[1]
    trail = job.trails[1]
    assert shown(trail, "MPI_Ssend") == [
        {"destination": 2, "tag": 1, "communicator": "world", "bytes": 16}]
    assert shown(trail, "MPI_Recv")[:3] == [
        {"source": "any", "tag": "any", "communicator": "world", "received_bytes": 30,
         "received_from": 0, "received_tag": 4},
        {"source": 0, "tag": 8, "communicator": "world", "received_bytes": 62},
        {"source": "none", "tag": 9, "communicator": "world"}]
    assert shown(trail, "MPI_Sendrecv")[0] == {
        "destination": 2, "tag": 5, "source": 0, "receive_tag": 5, "communicator": "world",
        "bytes": 96, "received_bytes": 96}
    assert [bool(call.get("error")) for call in shown(trail, "MPI_Send")[-4:]] == [
        False, True, True, False]

    # A message runs from the start of the call that began it to the end of the one that ended it.
    calls = events(trail, "call")
    first = next(m for m in messages if m["name"] == "MPI_Issend")
    assert first["start"] == next(c["start"] for c in calls if c["name"] == "MPI_Issend")
    assert (first["wait_start"], first["end"]) == next(
        (c["start"], c["end"]) for c in calls if c["name"] == "MPI_Wait")


@each_mpi
def test_collectives_and_communicators_agree_across_ranks(mpi, tmp_path):
    job = mpi.record(tmp_path, mpi.compile("mpi/collectives.c"))
    by_rank = check_account(job, tmp_path)
    # The world, 4 selves, 2 copies, 2 halves and their copies, 6 pairs, and 4 more of all.
    assert len({m["communicator"] for messages in by_rank for m in messages}) == 21
    assert {m["name"] for m in by_rank[0] if m["needs_all"]} == {
        "MPI_Barrier", "MPI_Ibarrier", "MPI_Allreduce", "MPI_Iallreduce", "MPI_Allgather",
        "MPI_Alltoall", "MPI_Reduce_scatter_block"}
    assert shown(job.trails[0], "MPI_Reduce") == [{"root": 2, "communicator": "world", "bytes": 8}]


@each_mpi
@pytest.mark.parametrize("binding", ["mpif.h", "mpi", "mpi_f08"])
def test_fortran_has_exact_calls_and_messages(mpi, binding, tmp_path):
    flags = ({"mpif.h": "-fallow-argument-mismatch", "mpi": "-DF90", "mpi_f08": "-DF08"}[binding],)
    job = mpi.record(tmp_path, mpi.compile("mpi/ring.F90", hooks="flags", flags=flags))
    assert job.stdout == "4\n"
    for rank, messages in enumerate(matched_messages(job.trails)):
        name, role = ("MPI_Send", "send") if rank < 2 else ("MPI_Recv", "receive")
        assert api_calls(job.trails[rank]) == {
            "MPI_Init": 1, "MPI_Irecv": 3, "MPI_Isend": 3, "MPI_Waitall": 3, "MPI_Comm_split": 1,
            name: 1, "MPI_Allreduce": 1, "MPI_Barrier": 1, "MPI_Finalize": 1}
        assert outline(messages) == collections.Counter([
            *(("send", (rank + 1) % 4, 1, size) for size in (4, 8, 12)),
            *(("receive", (rank - 1) % 4, 1, size) for size in (4, 8, 12)),
            (role, rank ^ 2, 2, 20), *(("collective", -1, 0, size) for size in (0, 4, 0))])
    calls = harness.counts(harness.report(job.trails[0]))
    assert calls["main"] == 1 and sum(calls.values()) == 2


@each_mpi
def test_threads_that_call_at_once(mpi, tmp_path):
    recording = alone(mpi, tmp_path, mpi.compile("mpi/threads.c"))
    recording.trails = [recording.trail]
    assert len(check_account(recording, tmp_path)[0]) == 16000


def test_communicator_that_another_thread_frees_during_a_call(tmp_path):
    # glibc then overwrites all memory that is freed.
    job = OPEN_MPI.record(
        tmp_path, OPEN_MPI.compile("mpi/frees_in_use.c"), ranks=2,
        env={"GLIBC_TUNABLES": "glibc.malloc.perturb=165:glibc.malloc.tcache_count=0"})
    check_account(job, tmp_path)


@each_mpi
def test_failed_calls_return_and_raise_what_they_do_untraced(mpi, tmp_path):
    program = mpi.compile("mpi/mistakes.c")
    recording = alone(mpi, tmp_path, program)
    assert recording.stdout == harness.run(program, env=without_launcher(mpi, tmp_path)).stdout
    assert recording.stdout.count("handled 1") > 20
    messages = events(recording.trail, "message")
    assert sorted((m["role"], m["sequence"]) for m in messages[:-1]) == [
        (role, sequence) for role in ("receive", "send") for sequence in range(36)]
    # A collective that was refused takes no number, since other ranks may never have called it.
    assert (messages[-1]["name"], messages[-1]["sequence"]) == ("MPI_Barrier", 0)


def test_exception_from_an_error_handler_reaches_the_program(tmp_path):
    recording = alone(MPICH, tmp_path, MPICH.compile("mpi/throws.cpp", flags=("-lstdc++",)))
    assert recording.stdout == "caught\n"
    assert api_calls(recording.trail) == {
        "MPI_Init": 1, "MPI_Send": 1, "MPI_Barrier": 1, "MPI_Finalize": 1}


@pytest.mark.parametrize("mpi, flags", [
    (OPEN_MPI, ("-no-pie", "-fno-pie")), (OPEN_MPI, ("-pg",)),
    (MPICH, ("-fno-plt", "-Wl,-z,now,-z,relro,--hash-style=sysv"))], ids=str)
def test_ways_to_link(mpi, flags, tmp_path):
    job = mpi.record(tmp_path, mpi.compile("mpi/ring.c", flags=flags), ranks=2)
    assert job.stdout == "sum 1\n"
    assert [api_calls(trail) for trail in job.trails] == [RING_CALLS] * 2
    assert [len(messages) for messages in matched_messages(job.trails)] == [10, 10]


@each_mpi
def test_library_that_is_opened_locally(mpi, tmp_path):
    library = mpi.compile("mpi/ring.c", flags=("-shared", "-fPIC"), name="ring.so")
    opener = harness.compile_program("mpi/opens.c", hooks="none")
    job = mpi.record(tmp_path, opener, library, ranks=2)
    assert sorted(job.stdout.splitlines()) == ["no MPI", "no MPI", "sum 1"]
    assert [api_calls(trail) for trail in job.trails] == [RING_CALLS] * 2


@pytest.mark.parametrize("mpi, is_preloaded", [(OPEN_MPI, False), (MPICH, True)], ids=str)
def test_programs_own_tool_still_sees_each_call(mpi, is_preloaded, tmp_path):
    if is_preloaded:
        tool = mpi.compile("mpi/tool.c", flags=("-shared", "-fPIC"), name="tool.so")
        command = ["sh", "-c", f'LD_PRELOAD="$LD_PRELOAD:{tool}" exec "$0"',
                   mpi.compile("mpi/ring.c")]
    else:
        command = [mpi.compile("mpi/ring.c", "mpi/tool.c")]
    job = mpi.record(tmp_path, *command, ranks=2)
    assert sorted(job.stdout.splitlines()) == ["sum 1", *["the tool saw 3 sends"] * 2]
    assert [api_calls(trail) for trail in job.trails] == [RING_CALLS] * 2


@each_mpi
def test_tool_that_starts_mpi_through_dlsym_hides_only_that_call(mpi, tmp_path):
    job = mpi.record(tmp_path, mpi.compile("mpi/ring.c", "mpi/tool_by_dlsym.c",
                                           flags=("-D_GNU_SOURCE",)), ranks=2)
    assert job.stdout == "sum 1\n"
    assert [{"MPI_Init": 1, **api_calls(trail)} for trail in job.trails] == [RING_CALLS] * 2
    assert [len(messages) for messages in matched_messages(job.trails)] == [10, 10]
    assert harness.notices(harness.report(job.trails[0])) == []


@each_mpi
def test_other_ranks_need_no_ticktrail(mpi, tmp_path):
    script = f'[ ${mpi.rank_variable} != 1 ] || set -- "$0" record -o one -- "$@"; exec "$@"'
    mpi.run("sh", "-c", script, harness.TICKTRAIL, mpi.compile("mpi/collectives.c"), cwd=tmp_path)
    [trail] = tmp_path.rglob("*.trail")
    assert len(events(trail, "message")) == len(
        re.findall("^(send|receive|collective)", (tmp_path / "account.1").read_text(), re.M))


def test_program_without_mpi_neither_sees_it_nor_loads_the_plugin(tmp_path):
    opener = harness.compile_program("mpi/opens.c", hooks="none")
    assert harness.record(tmp_path, opener).stdout == "no MPI\n"
    assert "libticktrail-mpi" not in harness.record(tmp_path, "cat", "/proc/self/maps").stdout


def test_unknown_mpi_is_left_alone_and_named(tmp_path):
    library = harness.compile_library("mpi/unknown.c", hooks="none", name="libmpi_other.so")
    program = harness.compile_program("mpi/unknown.c", hooks="none", flags=("-DUSER", library))
    recording = harness.record(tmp_path, program)
    assert recording.stdout == "42 2.5\n"
    assert api_calls(recording.trail) == {}
    assert harness.notices(harness.report(recording.trail)) == [
        f"MPI calls are not recorded, since this has neither Open MPI's ABI nor MPICH's: {library}"]


@each_mpi
def test_call_that_never_returned_shows_what_it_waited_for(mpi, tmp_path):
    trail = scene(mpi, tmp_path, "stuck_in_receive", status=-signal.SIGKILL).trail
    assert shown(trail, "MPI_Recv") == [{"source": "any", "tag": 5, "communicator": "world"}]
    assert outline(events(trail, "awaited")) == {("receive", -1, 5, 0): 1}

    # The flight recorder has forgotten the call's start.
    trail = scene(mpi, tmp_path, "stuck_in_wait", status=-signal.SIGKILL,
                  options=["--keep-last", "100ms"]).trail
    assert [(m["name"], m["peer"], m["tag"]) for m in events(trail, "awaited")] == [
        ("MPI_Irecv", 0, 7), ("MPI_Issend", 0, 6)]
    assert events(trail, "message") == []


@each_mpi
def test_message_that_was_too_long_keeps_its_place(mpi, tmp_path):
    recording = scene(mpi, tmp_path, "truncates")
    assert recording.stdout == "1\n"
    assert sorted((m["role"], m["sequence"]) for m in events(recording.trail, "message")) == [
        ("receive", 0), ("receive", 1), ("send", 0), ("send", 1)]


@pytest.mark.parametrize("name, sizes", [("pauses", [0, 3]), ("forks", [0, 1])])
def test_numbers_go_on_across_a_pause_and_a_fork(name, sizes, tmp_path):
    messages = events(scene(MPICH, tmp_path, name).trail, "message")
    assert [(m["role"], m["sequence"], m["bytes"]) for m in messages] == [
        (role, size, size) for size in sizes for role in ("send", "receive")]


@pytest.mark.parametrize("name, options", [("floods", ["--max-size", "30KB"]),
                                           ("outruns", ["--on-full", "drop"])], ids=str)
def test_numbers_stay_right_when_messages_are_left_out(name, options, tmp_path):
    trail = scene(MPICH, tmp_path, name, options=options).trail
    messages = events(trail, "message")
    assert messages and all(m["bytes"] == m["sequence"] % 256 for m in messages)
    profile = harness.report(trail)
    assert harness.lost_events(profile) if name == "outruns" else not profile["complete"]


def test_calls_from_a_callback_nest(tmp_path):
    trail = scene(MPICH, tmp_path, "calls_back").trail
    depths = {call["name"]: call["depth"] for call in events(trail, "call")}
    assert depths == {"main": 1, "MPI_Init": 2, "calls_back": 2, "MPI_Comm_dup": 3,
                      "MPI_Comm_free": 3, "on_delete": 4, "MPI_Barrier": 5, "MPI_Finalize": 2}
    assert [m["name"] for m in events(trail, "message")] == ["MPI_Comm_dup", "MPI_Barrier"]


def test_mpi4py_gives_the_same_result(tmp_path):
    harness.need(Path("/usr/lib/python3/dist-packages/mpi4py").exists(), "python3-mpi4py")
    command = ["/usr/bin/python3", harness.PROGRAMS / "mpi" / "objects.py"]
    job = OPEN_MPI.record(tmp_path, *command)
    assert job.stdout == OPEN_MPI.run(*command).stdout == (
        "[{'from': 3}, {'from': 0}, {'from': 1}, {'from': 2}] 12.0\n")
    for rank, messages in enumerate(matched_messages(job.trails)):
        assert outline(m for m in messages if m["name"] == "MPI_Sendrecv_replace") == {
            ("send", (rank + 1) % 4, 2, 128): 1, ("receive", (rank - 1) % 4, 2, 128): 1}


def hpcc_results(folder):
    text = (folder / "hpccoutf.txt").read_text()
    (folder / "hpccoutf.txt").unlink()
    keys = r"Success|HPL_[AXB]norm\w*|HPL_RnormI|PTRANS_residual|\w*_Errors|MPIFFT_N"
    return dict(re.findall(rf"^({keys})=(.*)", text, re.M))


def test_hpcc_gives_the_same_results(tmp_path):
    harness.need(shutil.which("hpcc"), "hpcc")
    # HPL's input, a value to a line: one matrix of 64 rows, in blocks of 16, on a grid of 1 by 2.
    values = "- - - 8 1 64 1 16 0 1 1 2 16.0 1 2 1 4 1 2 1 1 1 1 1 1 2 64 0 0 1 8 - 0 64 0 16"
    (tmp_path / "hpccinf.txt").write_text(values.replace(" ", "\n") + "\n")
    OPEN_MPI.run("hpcc", ranks=2, cwd=tmp_path, timeout=300)
    expected = hpcc_results(tmp_path)
    job = OPEN_MPI.record(tmp_path, "hpcc", ranks=2, timeout=300)
    assert expected["Success"] == "1" and "HPL_RnormI" in expected
    assert hpcc_results(tmp_path) == expected
    by_rank = matched_messages(job.trails, may_swap=lambda tag: True)
    assert all(len(messages) > 1000 for messages in by_rank)


@each_mpi
def test_declared_abi_is_the_real_one(mpi, tmp_path):
    program = mpi.compile("mpi/abi.c", flags=(f"-I{harness.ROOT / 'src'}",))
    assert alone(mpi, tmp_path, program).stdout == "as declared\n"


# What each letter of function_list.h stands for, as a type and the headers' names for it.
ROLES = {
    "b": r"void\* (send|recv)buf", "nN": r"COUNT \w*count", "vV": r"COUNT\* \w*counts",
    "tT": r"MPI_Datatype \w*type", "wW": r"MPI_Datatype\* \w*types", "d": "int dest",
    "s": "int source", "g": "int (send)?tag", "G": "int (recv)?tag", "r": "int root",
    "c": r"MPI_Comm \w+", "k": "int (in)?count", "C": r"MPI_Comm\* \w+", "q": r"MPI_Request\* \w+",
    "m": r"MPI_Message\* message", "x": r"MPI_Status\* status",
    "X": r"MPI_Status\* array_of_statuses", "f": r"int\* flag", "o": r"int\* outcount",
    "i": r"int\* (inde?x|array_of_indices)", ".": r"(?!double |float ).*"}


@each_mpi
def test_listed_parameters_are_the_real_ones(mpi):
    header = harness.run(mpi.tool("mpicc"), "-E", "-P", harness.PROGRAMS / "mpi" / "tool.c").stdout
    header = header[:header.index("static int send_count")]
    declared = dict(re.findall(r"\bint\s+MPI_(\w+)\s*\(([^)]*)\)", header))
    listing = (harness.ROOT / "src" / "plugins" / "mpi" / "function_list.h").read_text()
    rows = re.findall(r'^(ONE|TWO)\((\w+), \w+, "(.*)"\)', listing, re.M)
    assert len(rows) > 100
    for forms, name, roles in rows:
        if mpi is MPICH:  # Debian's Open MPI predates MPI 4
            assert name in declared and (name + "_c" in declared) == (forms == "TWO")
        for suffix, count in ("", "int"), ("_c", "MPI_Count"):
            parameters = declared.get(name + suffix, "").replace("const ", "").split(",")
            if name + suffix not in declared or (parameters, roles) == (["void"], ""):
                continue
            assert len(parameters) == len(roles), name
            for parameter, role in zip(parameters, roles):
                kind, label = re.findall(r"\w+", parameter)[:2]
                found = f"{kind}{'*' * (parameter.count('*') + parameter.count('['))} {label}"
                pattern = next(text for letters, text in ROLES.items() if role in letters)
                assert re.fullmatch(pattern.replace("COUNT", count), found), (name, role, found)
