"""What --instructions and --stalls should find in the programs of tests/gpu/programs/inspect.

The GPU tests check new trails with these, and CI those in tests/fixtures/inspect.
"""

import collections

import harness


def functions(trail, *options):
    """The trail's one mode, by each function's plain name."""
    found = harness.report(*options, trail)["inspect"]
    [mode] = found["modes"]
    assert found["damaged_records"] == 0
    return {row["function"].split("(")[0]: row for row in found[mode]["functions"]}


def label(row):
    """That of the comment "line: LABEL" on the row's line, or None."""
    return (row["source"] or "").partition(" line: ")[2] or None


def figures(row):
    return row["executed"], row["active_lanes"], row["enabled_lanes"]


def by_opcode(function, key):
    sums = collections.Counter()
    for row in function["opcodes"]:
        sums[row["opcode"].split(".")[0]] += row[key]
    return sums


def check_sums(function, keys):
    for table in "opcodes", "lines", "instructions":
        for key in keys:
            assert sum(row[key] for row in function[table]) == function["total"][key]


def check_counts(function):
    check_sums(function, ["executed", "active_lanes", "enabled_lanes"])


def check_vector_add(trail):
    """Of 1,000 elements: 32 warps, and 24 threads that leave at the first EXIT."""
    [add] = functions(trail).values()
    check_counts(add)
    rows = add["instructions"]
    assert [row["offset"] for row in rows] == list(range(0, 16 * len(rows), 16))
    early, last = [i for i, row in enumerate(rows) if row["opcode"] == "EXIT"]
    assert list(map(figures, rows)) == \
        [(32, 1024, 1024)] * early + [(32, 1024, 24)] + [(32, 1000, 1000)] * (last - early)
    assert [label(row) for row in rows if row["opcode"] in ("LDG.E", "FADD", "STG.E")] == \
        ["add"] * 4


def check_transposes(trail, launches, kernels=("naive", "padded")):
    """Of 256 by 256, in which no thread branches."""
    found = functions(trail)
    assert sorted(found) == [f"transpose_{kernel}" for kernel in kernels]
    threads = 256 * 256 * launches
    for kernel in kernels:
        function = found[f"transpose_{kernel}"]
        check_counts(function)
        assert function["launches"] == launches
        assert set(map(figures, function["instructions"])) == {(threads // 32, threads, threads)}
        places = [(row["opcode"].split(".")[0], label(row)) for row in function["instructions"]]
        assert [place for place in places if place[0] in ("LDG", "STS", "BAR", "LDS", "STG")] == [
            ("LDG", f"{kernel} in"), ("STS", f"{kernel} in"), ("BAR", f"{kernel} barrier"),
            ("LDS", f"{kernel} out"), ("STG", f"{kernel} out")]


def check_chase(trail):
    [chase] = functions(trail).values()
    check_sums(chase, ["samples", "sampled_here"])
    total = chase["total"]["samples"]
    worst = chase["lines"][0]
    assert label(worst) == "load" and worst["reasons"]["long_scoreboard"] > 0.9 * total > 1000
    assert max(chase["instructions"], key=lambda row: row["samples"])["opcode"].startswith("LDG")
    assert label(max(chase["lines"], key=lambda row: row["sampled_here"])) == "use"
    # The line after the loop runs once, but follows the loop's branch.
    assert sum(row["samples"] for row in chase["instructions"] if row["opcode"] == "STG.E") < 10


def check_transpose_stalls(trail):
    found = functions(trail)
    for kernel in "naive", "padded":
        function = found[f"transpose_{kernel}"]
        check_sums(function, ["samples", "sampled_here"])
        for reason, place in ("long_scoreboard", "in"), ("barrier", "barrier"):
            worst = max(function["lines"], key=lambda row: row["reasons"].get(reason, 0))
            assert label(worst) == f"{kernel} {place}"
        assert [row["opcode"] for row in function["instructions"] if "drain" in row["reasons"]] == \
            ["EXIT"]
    naive, padded = (found[f"transpose_{kernel}"]["total"]["reasons"]
                     for kernel in ("naive", "padded"))
    assert naive["short_scoreboard"] > 2 * padded["short_scoreboard"]
