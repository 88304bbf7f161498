"""What `report` counts, and how its three formats show it."""

import csv
import io
import json
import re
import signal

import pytest

from harness import PROGRAMS, ROOT, arcs, compile_program, counts, record, report, ticktrail

HOSTILE_NAMES = [b'say "hi", twice', b"two\nlines", b"\x1b[2J\x07", b"=cmd()", b"-1", b"'quoted",
                 b"@x", b"<b>&amp;", b"%s%n", b"bad \xff\xfe bytes", b"back\\slash",
                 "読み\u202eab".encode(), b"long " + b"x" * 100_000]


def trail_of(factory, source, *arguments, **options):
    return record(factory.mktemp("trail"), compile_program(source), *arguments, **options).trail


@pytest.fixture(scope="module")
def calls(tmp_path_factory):
    return trail_of(tmp_path_factory, "calls.c", 2, 1000)


@pytest.fixture(scope="module")
def steps(tmp_path_factory):
    return trail_of(tmp_path_factory, "report/scenes.c", "steps")


@pytest.fixture(scope="module")
def stuck(tmp_path_factory):
    return trail_of(tmp_path_factory, "report/scenes.c", "stuck", 50_000, status=-signal.SIGKILL)


@pytest.fixture(scope="module")
def hostile(tmp_path_factory):
    return trail_of(tmp_path_factory, "report/scenes.c", "names", *HOSTILE_NAMES)


@pytest.fixture(scope="module")
def templates(tmp_path_factory):
    return trail_of(tmp_path_factory, "report/templates.cpp")


def prose(*arguments):
    return " ".join(text(*arguments).split())


def text(*arguments, columns=100):
    return ticktrail("report", *arguments, env={"COLUMNS": columns}).stdout


def table(*arguments):
    output = ticktrail("report", "--format", "csv", *arguments).stdout
    return list(csv.DictReader(io.StringIO(output), strict=True))


def section(output, title):
    """The rows under a title and its headings, from the Calls column on."""
    headings, *rows = output.split(f"\n\n{title}\n")[1].splitlines()
    rows = rows if title == "Callers and callees" else rows[:(rows + [""]).index("")]
    end = headings.index("Calls") + len("Calls")
    return [row and row[:end].split()[-1] + re.sub(r"  +\S+:\d+$", "", row[end + 1:])
            for row in rows]


def paths(nodes):
    """Calls by the path from the root."""
    found = []
    for node in nodes:
        above = () if node["parent"] is None else found[node["parent"]][0]
        assert node["depth"] == len(above)
        found.append((above + (node["name"],), node["calls"]))
    assert len(dict(found)) == len(found)
    return {" ".join(path): calls for path, calls in found}


def test_json_has_the_promised_keys_and_exact_counts(calls):
    profile = report(calls)
    assert counts(profile) == {"main": 1, "worker": 2, "top": 2000, "mid": 2000, "leaf": 6000}
    assert arcs(profile) == {("worker", "top"): 2000, ("top", "mid"): 2000, ("top", "leaf"): 2000,
                             ("mid", "leaf"): 4000}
    for key in "ranges", "api_calls", "kernels", "copies", "waits":
        assert profile[key] == []
    assert profile["lost"] == 0 and profile["complete"] is True
    leaf = next(row for row in profile["functions"] if row["name"] == "leaf")
    assert leaf["total_ns"] == leaf["self_ns"] > 0
    assert "leaf(void)" in (PROGRAMS / "calls.c").read_text().splitlines()[leaf["line"] - 1]
    assert leaf["file"].endswith("calls.c") and leaf["module"].endswith("/calls")


def test_every_json_key_is_documented(stuck):
    def keys(value):
        if isinstance(value, dict):
            return set(value).union(*map(keys, value.values()))
        return set().union(*map(keys, value[:20])) if isinstance(value, list) else set()

    info = json.loads(ticktrail("info", "--format", "json", stuck).stdout)
    documented = set(re.findall(r"`(\w+)`", "".join(
        (ROOT / "docs" / page).read_text() for page in ("report.md", "resources.md"))))
    assert keys([report("--tree", "--stacks", "--limit", 5, stuck), info]) - documented == set()


def test_tree_adds_up(calls):
    nodes = report("--tree", calls)["tree"]
    assert paths(nodes) == {"main": 1, "worker": 2, "worker top": 2000, "worker top mid": 2000,
                            "worker top mid leaf": 4000, "worker top leaf": 2000}
    for index, node in enumerate(nodes):
        children_ns = sum(child["total_ns"] for child in nodes if child["parent"] == index)
        assert node["total_ns"] == node["self_ns"] + children_ns


def test_text_views(calls):
    output = text("--flat", "--tree", "--graph", "--sort", "name", calls)
    assert "Captured    10,003 function calls\nLost        nothing\n" in output
    assert "Threads     3 in 1 process\n" in output
    assert section(output, "Functions") == ["6,000 leaf", "1 main", "2,000 mid", "2,000 top",
                                            "2 worker"]
    assert section(output, "Call tree") == ["1 main", "2 worker", "2,000   top", "2,000     leaf",
                                            "2,000     mid", "4,000       leaf"]
    assert section(text("--graph", "--name", "top", "--sort", "name", calls),
                   "Callers and callees") == ["2,000    from worker", "2,000 top",
                                              "2,000   calls leaf", "2,000   calls mid"]


def test_overhead_is_a_share_of_thread_time(calls):
    overhead = report(calls)["overhead"]
    assert overhead["hooks"] == 2 * 10_003
    assert 0 < overhead["total_ns"] <= overhead["thread_ns"]
    assert re.search(r"^Overhead +about .* of thread time", text(calls), re.MULTILINE)


def test_recursion_counts_once_and_folds(tmp_path):
    trail = record(tmp_path, compile_program("fib.c"), 20).trail
    profile = report("--tree", trail)
    fib = next(row for row in profile["functions"] if row["name"] == "fib")
    assert fib["total_ns"] == profile["tree"][1]["total_ns"]
    assert fib["total_ns"] == fib["self_ns"] + profile["overhead"]["stall_ns"]
    assert section(text("--tree", trail), "Call tree") == ["1 main", "21,891   fib [20 deep]"]


def test_calls_before_a_fork_count_once(tmp_path):
    profile = report(record(tmp_path, compile_program("fork.c")).trail)
    assert counts(profile) == {"main": 1, "before": 1000, "in_parent": 2000, "in_child": 3000}
    assert arcs(profile)["main", "in_child"] == 3000


def test_several_files_add_up(calls, tmp_path):
    other = record(tmp_path, compile_program("calls.c"), 1, 7).trail
    profile = report(calls, other)
    assert {row["name"]: row["calls"] for row in profile["functions"]} == \
        {"main": 2, "worker": 3, "top": 2007, "mid": 2007, "leaf": 6021}
    assert [file["path"] for file in profile["files"]] == [str(calls), str(other)]


def test_a_full_tree_says_so_and_totals_stay_exact(tmp_path):
    trail = record(tmp_path, compile_program("report/scenes.c"), "bushy", 20).trail
    result = ticktrail("report", "--tree", "--limit", 50, "--format", "json", trail)
    profile = json.loads(result.stdout)
    assert counts(profile) == {"main": 1, "left": 2**19, "right": 2**19 - 1}
    assert arcs(profile) == arcs(report(trail))
    assert profile["tree_complete"] is False and len(profile["tree"]) == 50
    assert "full at 500,000 nodes" in result.stderr
    assert "full at 500,000 nodes" in text("--tree", trail)


def test_sort_and_limit(calls):
    def names(*options):
        return [row["name"] for row in report(*options, calls)["functions"]]

    assert names("--sort", "calls") == ["leaf", "mid", "top", "worker", "main"]
    assert names("--sort", "calls", "--limit", 2) == ["leaf", "mid"]
    for key in "self", "total":
        times = [row[f"{key}_ns"] for row in report("--sort", key, calls)["functions"]]
        assert times == sorted(times, reverse=True)
    assert "  and 3 more: --limit all shows them\n" in text("--limit", 2, calls)


def test_name_filter(calls):
    profile = report("--tree", "--name", "mi?", "--name", "main", calls)
    assert counts(profile) == {"main": 1, "mid": 2000}
    assert arcs(profile) == {("top", "mid"): 2000, ("mid", "leaf"): 4000}
    assert set(paths(profile["tree"])) == {"main", "worker", "worker top", "worker top mid",
                                           "worker top mid leaf"}
    assert "Nothing matches --name" in text("--name", "mi", calls)


def test_ranges_form_their_own_tree(steps):
    profile = report("--tree", steps)
    assert counts(profile, "ranges") == {"step": 4, "inner": 4, "late": 1}
    assert paths(profile["range_tree"]) == {"step": 4, "step inner": 4}
    assert paths(profile["tree"]) == {"main": 1, "main steps": 1, "main steps tick": 10,
                                      "main steps nap": 4}


def test_device_work(tmp_path):
    program = compile_program("export/pretend_gpu.c", hooks="none", flags=[f"-I{ROOT / 'src'}"])
    trail = record(tmp_path, program).trail
    profile = report("--stacks", trail)
    assert counts(profile, "api_calls") == {"launch_one": 6, "launch_graph": 1}
    assert [(row["name"], row["bytes"]) for row in profile["copies"]] == [("upload", 4096)]
    assert profile["devices"][0]["busy_ns"] < sum(row["total_ns"] for row in profile["kernels"])
    assert [profile["repairs"][kind]["count"] for kind in ("swapped", "slid_forward", "unknown")] \
        == [1, 1, 1]
    assert [(stack["kind"], stack["number"], stack["frames"][0]["name"])
            for stack in profile["stacks"]] == [("stream", 7, "hung")]
    assert "vendor's own tracing is not included" in text(trail)

    strict = {"TICKTRAIL_STRICT_TIMES": 1}
    assert report("--raw-times", trail, env=strict)["repairs"]["swapped"]["count"] == 0
    for result in (ticktrail("report", "--strict-times", trail, status=1),
                   ticktrail("report", trail, env=strict, status=1)):
        assert result.stdout == "" and "pretend_gpu" in result.stderr


def test_stacks_say_where_a_program_was_stuck(stuck):
    stacks = report("--stacks", stuck)["stacks"]
    assert sorted((stack["kind"], [frame["name"] for frame in stack["frames"]])
                  for stack in stacks) == [
        ("pushed_ranges", ["epoch"]), ("started_ranges", ["request"]),
        *3 * [("thread", ["block"])], ("thread", 50_000 * ["pong", "ping"] + ["stuck", "main"])]
    output = text("--stacks", stuck)
    assert "Ended       killed by signal 9" in output
    assert re.search(r"pong .*\n.*ping .*\n +\[those 2, 50,000 times\]\n.*stuck .*\n.*main", output)
    assert re.search(r"and 2 more like it\n.*block", output)
    assert len(output.splitlines()) < 40
    assert "50,000 ping [50,000 unfinished]" in section(text(stuck), "Functions")


def test_stacks_at_the_end_of_a_window(steps):
    assert report("--stacks", steps)["stacks"] == []
    nap = report("--range", "step#2", steps)
    middle_ns = report("--range", "inner#2", steps)["to_ns"] // 2 + nap["to_ns"] // 2
    stacks = report("--stacks", "--to", f"{middle_ns}ns", steps)["stacks"]
    assert [[frame["name"] for frame in stack["frames"]] for stack in stacks] == \
        [["nap", "steps", "main"], ["step"]]


def test_a_deep_tree_stays_linear(stuck):
    nodes = report("--tree", stuck)["tree"]
    assert max(node["depth"] for node in nodes) == 100_001
    lines = text("--tree", "--limit", "all", stuck, columns=80).splitlines()
    assert 100_000 < len(lines) < 100_100
    assert max(len(line) for line in lines[10:]) <= 80


def test_csv_agrees_with_json(steps, stuck):
    profile = report("--tree", steps)
    assert [(row["kind"], row["name"], int(row["calls"]), int(row["self_ns"]))
            for row in table(steps)] == \
        [(kind, row["name"], row["calls"], row["self_ns"])
         for kind in ("function", "range") for row in profile[kind + "s"]]
    nodes = [dict(name=row["name"], calls=int(row["calls"]), depth=int(row["depth"]),
                  parent=int(row["parent"]) if row["parent"] else None)
             for row in table("--tree", steps)]
    assert paths(nodes) == {**paths(profile["tree"]), **paths(profile["range_tree"])}
    assert {(row["caller"], row["callee"]): int(row["calls"])
            for row in table("--graph", steps)} == arcs(profile)
    assert [(row["stack"], row["position"], row["name"])
            for row in table("--stacks", "--name", "block", stuck)] == \
        3 * [("thread", "0", "block")]


def test_hostile_names_stay_text_in_data(hostile):
    expected = sorted(name.decode(errors="backslashreplace") for name in HOSTILE_NAMES)
    assert sorted(counts(report(hostile), "ranges")) == expected
    cells = [row["name"] for row in table(hostile) if row["kind"] == "range"]
    assert not any(cell.startswith(tuple("=+-@")) for cell in cells)
    assert sorted(cell.removeprefix("'") for cell in cells) == expected


@pytest.mark.parametrize("columns", [80, 120])
def test_hostile_names_stay_text_on_a_terminal(hostile, columns):
    output = text("--flat", "--tree", "--graph", "--stacks", hostile, columns=columns)
    assert len(section(output, "Ranges")) == len(HOSTILE_NAMES)
    assert "two\\x0alines" in output
    for lines in output, ticktrail("info", hostile, env={"COLUMNS": columns}).stdout:
        assert lines.replace("\n", "").isprintable()
    assert max(map(len, output[output.index("\nFunctions\n"):].splitlines())) <= columns
    assert "x" * 100_000 in text("--full-names", hostile)


def test_a_program_without_hooks_is_told_what_to_do(tmp_path):
    trail = record(tmp_path, compile_program("fib.c", hooks="none"), 5).trail
    advice = "was built without tracing hooks. To trace C and C++ functions, rebuild it with " \
             "$(ticktrail flags)."
    assert advice in " ".join(text(trail).split())
    result = ticktrail("report", "--format", "json", trail)
    assert json.loads(result.stdout)["functions"] == [] and advice in result.stderr


def test_an_untraced_program_is_not_told_to_rebuild(tmp_path):
    trail = record(tmp_path, "env", "-i", compile_program("fib.c"), 5).trail
    output = prose(trail)
    assert "cleared environment" in output and f"ticktrail info {trail}" in output
    assert "rebuild" not in output.lower()
    assert "unknown  [untraced]" in ticktrail("info", trail).stdout


def test_a_late_trail_gives_the_length_of_the_run(tmp_path):
    trail = record(tmp_path, "sleep", 1.1, options=["--keep-last", "100ms"]).trail
    [file] = report(trail)["files"]
    assert file["skipped_ns"] + file["duration_ns"] >= 1_100_000_000 > file["duration_ns"]
    output = prose(trail)
    assert re.search(r"after [\d.]+ s, of which the trail holds only the last [\d.]+ ms", output)
    assert "rebuild" not in output and "can be read" not in output


def test_a_delay_is_not_the_length_of_a_shorter_run(tmp_path):
    trail = record(tmp_path, "true", options=["--delay", "1h"]).trail
    assert report(trail)["files"][0]["skipped_ns"] < 60_000_000_000
    assert "rebuild" not in prose(trail)


def test_a_full_trail_is_counted_exactly(tmp_path):
    trail = record(tmp_path, compile_program("calls.c"), 2, 500_000,
                   options=["--max-size", "500K"]).trail
    result = ticktrail("info", "--format", "json", trail)
    assert json.loads(result.stdout)["events"] == sum(counts(report(trail)).values())
    assert re.search("reached its size limit: .* whole", result.stderr)


@pytest.mark.parametrize("options", [[], ["--raw-times"]], ids=str)
def test_a_hung_kernel_takes_the_blame(options):
    trail = ROOT / "tests" / "fixtures" / "gpu" / "hung.trail"
    profile = report("--stacks", *options, trail)
    assert "slow" in profile["kernels"][0]["name"]
    [frames] = [stack["frames"] for stack in profile["stacks"] if stack["kind"] == "stream"]
    assert [frame["open_ns"] > 0 for frame in frames] == [True, False, False]
    assert "tracing hooks" not in prose(trail)
    assert "--graph is for function calls" in prose("--graph", trail)


def test_marks_and_counters_are_listed(templates):
    assert section(text("--name", "done", templates), "Marks") == ["3 done"]
    assert section(text(templates), "Counters") == ["1 lists"]
    assert [(row["kind"], row["name"], row["calls"]) for row in table(templates)[-2:]] == \
        [("mark", "done", "3"), ("counter", "lists", "1")]


@pytest.mark.parametrize("pattern", ["twice<int>", "app::twice<int>"])
def test_a_name_matches_with_its_template_arguments(templates, pattern):
    assert counts(report("--name", pattern, templates)) == {"int app::twice<int>(int)": 3}


@pytest.mark.parametrize("columns", [80, 120])
def test_places_stand_in_one_column(templates, columns):
    functions = text(templates, columns=columns).partition("\nSamples\n")[0]
    places = list(re.finditer(r"^(.*  )\S+:\d+$", functions, re.MULTILINE))
    assert len(places) > 3 and len({len(place[1]) for place in places}) == 1


def test_the_window_line_can_be_reused(steps):
    start, end = re.search(r"Window .* from (\S+) to (\S+)",
                           text("--range", "inner#2", steps)).groups()
    first, again = report("--range", "inner#2", steps), report("--from", start, "--to", end, steps)
    assert (first["from_ns"], first["to_ns"]) == (again["from_ns"], again["to_ns"])


def test_a_gap_explains_unfinished_calls(tmp_path):
    trail = record(tmp_path, compile_program("calls.c"), 1, 1_000_000).trail
    whole = trail.read_bytes()
    # A gap that happens to begin between two rounds leaves no call unfinished.
    explained = 0
    for tenth in range(1, 10):
        damaged = bytearray(whole)
        damaged[len(whole) * tenth // 10] ^= 1
        trail.write_bytes(damaged)
        is_explained = "open at a gap in the events count as unfinished" in prose(trail)
        assert is_explained == any(row["unfinished"] for row in report(trail)["functions"])
        explained += is_explained
    assert explained


def test_a_full_output_is_an_error(calls):
    with open("/dev/full", "w") as full:
        result = ticktrail("report", calls, stdout=full, status=1)
    assert "cannot write to standard output" in result.stderr
