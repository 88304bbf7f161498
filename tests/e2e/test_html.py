"""The HTML report, as Chromium shows it."""

import contextlib
import json
import re
import shutil

import pytest

import harness
from browser import Browser, Page
from made_trail import MadeTrail, frame
from scripted_trail import MS, US, Script

FIXTURES = harness.ROOT / "tests" / "fixtures"
ROWS = "[...it.cells].map(cell => cell.innerText.replace(/\\s+/g, ' '))"
FRAMES = ".flame div"


@pytest.fixture(scope="module")
def tab(tmp_path_factory):
    with contextlib.closing(Browser(tmp_path_factory.mktemp("chromium"))) as browser:
        yield Page(browser)


@pytest.fixture
def show(tab, tmp_path):
    """Opens a trail's report. Whatever a test does to it, it may load nothing and log nothing."""
    path = tmp_path / "report.html"

    def show(*arguments):
        harness.ticktrail("export", *arguments, "-o", path)
        return tab.open(path.as_uri())

    yield show
    assert tab.requests() == [path.as_uri()]
    assert tab.complaints() == []


@pytest.fixture(scope="module")
def steps(tmp_path_factory):
    """240 ms: main has 20 of its own, load 60 in 3 calls, and solve 160, of which dot has 120."""
    script = Script()
    thread = script.main
    with thread.function("main"):
        thread.spend(20 * MS)
        for _ in range(3):
            with thread.function("load"):
                thread.spend(15 * MS)
                with thread.function("dot"):
                    thread.spend(5 * MS)
        with thread.function("solve"):
            thread.spend(40 * MS)
            for _ in range(1200):
                with thread.function("dot"):
                    thread.spend(100 * US)
    return script.write(tmp_path_factory.mktemp("steps"))


def ring(folder, size, hosts=("a",)):
    """Each rank solves for 10 ms, and the last for 50. Rank r then sends r + 1 KB to the next, in
    two messages, and all meet at a barrier."""
    folder.mkdir()
    for rank in range(size):
        script = Script(rank=rank, size=size, host=hosts[rank % len(hosts)])
        thread = script.main
        with thread.function("solve"):
            thread.spend((50 if rank == size - 1 else 10) * MS)
        for sequence in range(2):
            thread.call("MPI_Send", US)
            thread.message("send", "MPI_Send", (rank + 1) % size, sequence=sequence,
                           size=512 * (rank + 1))
        thread.call("MPI_Barrier", 50 * MS + 3 * US - thread.now)
        thread.message("collective of all", "MPI_Barrier", members=size)
        script.write(folder)
    return folder


def text_report(*arguments):
    return harness.ticktrail("report", *arguments, env={"COLUMNS": 10000}).stdout


def table(page, title, section="#tables"):
    page.click(f"{section} [role=tab]", title)
    if page.each(f"{section} .remark button", "!it.hidden") == [True]:
        page.click(f"{section} .remark button")
    return page.each(f"{section} tbody tr", ROWS)


def widths(page):
    """Each frame's name, left edge and width, in percent of the graph's."""
    return [tuple(each) for each in page.each(FRAMES, """[it.textContent,
        Math.round(100 * it.offsetLeft / it.parentNode.clientWidth),
        Math.round(100 * (it.offsetWidth + 1) / it.parentNode.clientWidth)]""")]


def text_of(page, selector):
    return " ".join(" ".join(page.each(selector, "it.innerText")).split())


def content_of(path):
    return json.loads(re.search(r'id="content">(.*?)</script>', path.read_text())[1])


def test_a_real_run_has_the_reports_numbers(show, tmp_path):
    trail = harness.record(tmp_path, harness.compile_program("calls.c"), 2, 20000).trail
    page = show(trail)
    summary, functions = text_report(trail).split("\n\n")[:2]
    assert text_of(page, ".summary dl") == " ".join(summary.split())
    expected = [re.match(r" *(\S+ \S+) +(\S+) +(\S+ \S+) +(\S+) +(.*)", line).groups()
                for line in functions.splitlines()[2:]]
    assert [(name, own, total, calls) for name, own, total, _, calls in table(page, "Functions")] \
        == [(" ".join(name.split()), f"{own} {share}", total, calls)
            for own, share, total, calls, name in expected]
    assert "Function calls 200,003 5 functions" in text_of(page, ".figures")


def test_a_run_on_an_h100_has_the_findings_and_kernels_of_the_report(show):
    trail = FIXTURES / "gpu" / "torch_small.trail"
    page, profile, text = show(trail), harness.report("--gpu", trail), text_report("--gpu", trail)
    findings = page.each(".findings li", "[...it.querySelectorAll('.stake, p')].map("
                                         "part => part.textContent)")
    assert "estimated, without GPU tracing" in text_of(page, ".figures")
    assert len(findings) == len(profile["gpu"]["findings"]) == 2
    for (stake, sentence, rest), finding in zip(findings, profile["gpu"]["findings"]):
        share, remedy = rest.split(". ")
        assert f"{stake:12}{sentence[:-1]} ({share}). {remedy}\n" in text
        assert (sentence, remedy) == (finding["text"] + ".", finding["remedy"])
    causes = page.each(".causes li", "it.innerText.replace(/\\s+/g, ' ')")
    assert causes == [" ".join(line.split()) for line in
                      text.split("idle while working\n")[1].splitlines()[:8]]
    for title, key in ("Kernels", "kernels"), ("Copies", "copies"), ("API calls", "api_calls"):
        assert [int(row[3]) for row in table(page, title)] == [row["calls"] for row in profile[key]]


def test_the_flame_graph_zooms(show, steps):
    page = show(steps)
    whole = [("all", 0, 100), ("main", 0, 100), ("solve", 0, 67), ("dot", 0, 50), ("load", 67, 25),
             ("dot", 67, 6)]
    assert widths(page) == whole
    page.click(FRAMES, "load")
    assert widths(page) == [("all", 0, 100), ("main", 0, 100), ("load", 0, 100), ("dot", 0, 25)]
    assert text_of(page, ".details") == \
        "load app.c:7 Total 60.0 ms 25.0% Self 45.0 ms 18.8% Calls 3"
    page.click("#flame-graph button", "Reset zoom")
    assert widths(page) == whole


def test_the_flame_graph_is_searched(show, steps):
    page = show(steps)
    for keys, names, tally in [("DOT", ["dot", "dot"], "2 frames: 135 ms, 56.2%"),
                               ("o", ["solve", "dot", "load", "dot"], "4 frames: 220 ms, 91.7%"),
                               ("(", [], "No match")]:
        page.evaluate("document.querySelector('#flame-graph input').value = '';"
                      "document.activeElement.blur()")
        page.press("/", *keys)
        assert page.each(".flame .match") == names
        assert text_of(page, "#flame-graph [role=status]") == tally
    page.click("#tables td button", "load")
    assert page.each(".flame .match") == ["load"]


def test_all_can_be_done_by_keyboard(show, steps):
    page = show(steps)
    page.press("/", *"dot", "Enter")
    assert [name for name, _, _ in widths(page)] == ["all", "main", "solve", "dot"]
    page.press("Enter")
    assert [name for name, _, _ in widths(page)] == ["all", "main", "load", "dot"]
    page.press("Tab", "Tab", "Escape", "ArrowDown", "ArrowDown", "ArrowRight")
    assert text_of(page, ".details code") == text_of(page, ":focus") == "load"
    page.press("ArrowLeft", "Enter")
    assert widths(page)[2:] == [("solve", 0, 100), ("dot", 0, 75)]
    page.press("Tab", "Tab", "Tab", "Enter")
    assert page.each("tbody .symbol") == ["dot", "load", "main", "solve"]


def test_escape_leaves_a_match_that_the_search_zoomed_to(show, steps):
    page = show(steps)
    whole = widths(page)
    page.press("/", *"dot", "Enter", "Escape")
    assert widths(page) == whole
    assert page.each(":focus", "[it.type, it.value]") == [["search", ""]]


def test_tables_sort_and_filter(show, steps):
    page = show(steps)
    assert table(page, "Functions")[0] == \
        ["dot app.c:7", "135 ms 56.2%", "135 ms", "112 us", "1,203"]
    for column, order in [("Self", "main solve load dot"), ("Total", "main solve dot load"),
                          ("Total", "load dot solve main"), ("Name", "dot load main solve"),
                          ("Calls", "dot load solve main")]:
        page.click("th button", column)
        assert text_of(page, "tbody .symbol") == order
    assert page.each("th[aria-sort=descending]") == ["Calls"]
    page.click("#tables input")
    page.press("L")
    assert text_of(page, "tbody .symbol") == "load solve"


def test_a_window_is_reported_alone(show, steps):
    page = show(steps, "--from", "20ms", "--to", "40ms")
    assert [row[:2] for row in table(page, "Functions")] == [
        ["load app.c:7", "15.0 ms 75.0%"], ["dot app.c:7", "5.00 ms 25.0%"],
        ["main app.c:7", "0 ns 0.0%"]]
    assert text_of(page, ".figures").startswith("Window 20.0 ms")


def test_samples_and_cpu_activity(show, tmp_path):
    made = MadeTrail(240 * MS, threads=("app", "helper"))
    for i in range(120):
        made.sample(i * MS, "main", frame("hash", 5, inlined=True) if i % 4 else "parse")
    made.stretch(0, 120 * MS, running=120 * MS)
    made.stretch(60 * MS, 240 * MS, running=45 * MS, queued=90 * MS, thread=1)
    made.wait(120 * MS, 200 * MS, "main", "pthread_join")
    page = show(made.write(tmp_path / "made.trail"))
    assert widths(page)[1:] == [("main", 0, 100), ("hash", 0, 75), ("parse", 75, 25)]
    assert table(page, "Samples")[0] == \
        ["hash [inlined] app", "90.0 ms 75.0%", "90.0 ms 75.0%", "90"]
    assert table(page, "Lines")[0][0] == "hash app.c:5"
    assert table(page, "Waits") == [["main app", "80.0 ms 100.0%", "80.0 ms", "1", "pthread_join",
                                     "100"]]
    assert table(page, "Threads")[1] == ["helper", "45.0 ms 27.3%", "90.0 ms", "45.0 ms", "0",
                                         "101", "100"]
    assert page.each(".findings p strong") == ["Hot spot", "Too few CPUs"]

    page.evaluate("document.querySelector('.activity').focus()")
    for keys, moment, levels in [
            ([], "Means of the whole time", ["0.69", "0.38", "50%", "19%"]),
            (["Home", "ArrowRight"], "At 1.00 ms", ["1.00", "0.00", "100%", "0%"]),
            (["End"], "At 239 ms", ["0.25", "0.50", "0%", "25%"])]:
        page.press(*keys)
        assert (text_of(page, ".activity [role=status]"), page.each(".side b")) == (moment, levels)


def test_gpu_activity(show, tmp_path):
    script = Script(call=0, latency=0, between=0, wake=0)
    script.main.spend(60 * MS)
    script.main.launch("scale", 120 * MS)
    script.main.copy("HtoD", 30 * MS, 1 << 20, "host", "device")
    script.main.spend(30 * MS)
    page = show(script.write(tmp_path))
    assert text_of(page, ".chart:first-child .side") == "GPU 0 kernels 50% copies 13%"
    filled = "[30, 61, 179, 181, 209, 211].map(x => it.isPointInFill(new DOMPoint(x, 0.5)))"
    assert page.each(".plot path", filled) == [[False, True, True, False, False, False],
                                               [False, False, False, True, True, False]]


def test_a_job_has_its_slow_rank_its_spreads_and_its_matrix(show, tmp_path):
    page = show(ring(tmp_path / "run", 4))
    assert "Ranks 4 150.0% imbalance" in text_of(page, ".figures")
    assert page.each(".findings li p:first-child")[:2] == [
        "Slow rank: rank 3 on a kept the others waiting for 120 ms in all, "
        "100.0% of that in solve.",
        "Imbalance: rank 3 has 50.0 ms of time outside MPI, and the mean is 20.0 ms."]
    assert table(page, "Load", "#ranks")[:2] == [
        ["rank 3", "50.0 ms 100.0%", "50.0 ms", "3.00 us", "4.00 KB", "0 B", "a"],
        ["rank 0", "10.0 ms 20.0%", "50.0 ms", "40.0 ms", "1.00 KB", "0 B", "a"]]
    assert table(page, "Functions", "#ranks") == \
        [["solve app.c:7", "50.0 ms", "20.0 ms", "10.0 ms", "150.0%", "3"]]
    assert page.each(".matrix tr", ROWS) == [["", "0", "1", "2", "3"],
                                             ["0", "", "1.00 KB", "", ""],
                                             ["1", "", "", "2.00 KB", ""],
                                             ["2", "", "", "", "3.00 KB"],
                                             ["3", "4.00 KB", "", "", ""]]
    assert text_of(page, "#messages [role=status]") == "In all: 10.0 KB in 8 messages"
    page.click(".matrix td", "3.00 KB")
    assert text_of(page, "#messages [role=status]") == \
        "From rank 2 to rank 3: 3.00 KB in 2 messages, 30.0% of all bytes"


def test_a_large_job_shares_cells_and_names_what_it_lacks(show, tmp_path):
    folder = ring(tmp_path / "run", 65, hosts=("a", "<b>"))
    (folder / "rank-5.trail").unlink()
    page = show(folder)
    assert text_of(page, ".warning").startswith("There is no trail of rank 5.")
    assert page.each(".facts span")[:-1] == ["64 trails"]
    assert (len(page.each(".matrix td")), len(page.each(".matrix .sent"))) == (33 * 33, 64)
    page.evaluate("document.querySelector('.matrix').focus()")
    for keys, text in [(["ArrowDown", "ArrowRight"], "From ranks 0-1 to ranks 2-3: 2.00 KB in 2"),
                       (["ArrowLeft", *["ArrowDown"] * 33], "From rank 64 to ranks 0-1: 65.0 KB")]:
        page.press(*keys)
        assert text_of(page, "#messages [role=status]").startswith(text)
    assert [(row[0], row[-1]) for row in table(page, "Load", "#ranks")[:3]] == \
        [("rank 64", "a"), ("rank 0", "a"), ("rank 1", "<b>")]
    page.click("#ranks th button", "Rank")
    assert page.each("#ranks td:first-child") == [f"rank {rank}" for rank in range(65) if rank != 5]


def test_the_gpus_of_a_job_are_told_apart_by_rank(show):
    page = show(FIXTURES / "nccl-stand-in")
    assert page.each(".device h3", "it.firstChild.textContent") == page.each(".side h3")[1:] == \
        [f"GPU 0 of rank {rank}" for rank in range(4)]


def test_it_follows_the_systems_colours_until_told_otherwise(show, steps):
    page = show(steps)

    def is_dark():
        colour = page.evaluate("getComputedStyle(document.body).backgroundColor")
        return max(map(int, re.findall(r"\d+", colour))) < 64

    page.prefer("dark")
    assert is_dark()
    page.prefer("light")
    assert not is_dark()
    page.click("#theme")
    assert is_dark()


def test_names_stay_text(show, tmp_path):
    names = {"</script><img src=x>": "</script><img src=x>", "<!--<script>": "<!--<script>",
             "a\"b'&amp;{{content}}": "a\"b'&amp;{{content}}", "a\nb\x1b[2J": "a\\x0ab\\x1b[2J",
             b"bad\xff": "bad\\xff", "z" * 100_000: "z" * 30 + "..." + "z" * 27}
    made = MadeTrail(MS, threads=("<b>thread</b>",))
    for i, name in enumerate(names):
        made.sample(i, name, period=MS - i)
    made.stretch(0, MS, running=MS)
    page = show(made.write(tmp_path / "<i>.trail"))
    assert page.each("tbody .symbol") == page.each(FRAMES)[1:] == list(names.values())
    assert table(page, "Threads")[0][0] == "<b>thread</b>"
    assert text_of(page, ".facts span:first-child") == str(tmp_path / "<i>.trail")
    assert page.each("img, script", "it.type") == ["application/json", "module"]


def test_the_policy_lets_no_other_script_run(tab, steps, tmp_path):
    path = tmp_path / "report.html"
    harness.ticktrail("export", steps, "-o", path)
    path.write_text(path.read_text().replace("<body>", "<body><script>ran = true</script>"))
    tab.open(path.as_uri())
    assert (tab.evaluate("typeof ran"), len(tab.each(FRAMES))) == ("undefined", 6)


@pytest.mark.parametrize("filler", ["<", "\u0301"])
def test_its_size_is_bounded_whatever_the_names(show, tmp_path, filler):
    made = MadeTrail(MS)
    for i in range(400):
        names = [f"{filler}{i}.{level}" + filler * 800 for level in range(10)]
        made.sample(i, *names, period=MS + i)
    page = show(made.write(tmp_path / "many.trail"))
    assert (tmp_path / "report.html").stat().st_size < 5_000_000
    content = content_of(tmp_path / "report.html")
    [flame], samples = content["flames"], content["tables"][0]
    assert len(flame["nodes"]) + flame["hidden"] == 4000
    assert len(samples["rows"]) + samples["hidden"] == 4000
    assert len(samples["rows"]) < 2000, "the first attempt was too large"
    assert samples["rows"][0][1:] == [MS + 399, MS + 399, 1]
    assert f"no room for {samples['hidden']:,} lesser rows" in text_of(page, "#tables .remark")
    assert text_of(page, ".details") == "all Total 400 ms 100.0%"


def test_a_late_path_among_a_million_is_found_and_exact(tmp_path):
    program = harness.compile_program("export/late_phase.c", level="-O0")
    trail = harness.record(tmp_path, program, options=["--sampler", "off"]).trail
    harness.ticktrail("export", trail, "-o", tmp_path / "report.html")
    content = content_of(tmp_path / "report.html")
    flat = {row["name"]: row for row in harness.report(trail)["functions"]}
    [flame] = content["flames"]
    nodes = {(content["names"][name]["text"], depth): (total, calls)
             for name, depth, total, _, calls, _ in flame["nodes"]}
    assert flame["cut"]
    for name, depth, calls in ("main", 0, 1), ("late", 1, 1), ("rest", 2, 4):
        assert nodes[name, depth] == (flat[name]["total_ns"], calls)
    assert nodes["left", 1][1] == 10


def test_a_deep_stack_is_shown_a_part_at_a_time(show, tmp_path):
    made = MadeTrail(MS)
    made.sample(0, *["ping", "pong"] * 2000, "bottom")
    page = show(made.write(tmp_path / "deep.trail"))
    assert len(page.each(FRAMES)) == 301
    page.press("/", *"bottom")
    assert page.each(".flame .conceals") == ["pong"]
    page.press("Enter")
    assert page.each(FRAMES)[-2:] == ["pong", "bottom"]


def test_untimed_functions_have_their_counts(show, tmp_path):
    program = harness.compile_program("calls.c", hooks="none", flags=["-pg"])
    page = show(harness.record(tmp_path, program, 1, 1000).trail)
    assert [row[:2] for row in table(page, "Untimed functions")][0] == \
        ["leaf [counted] calls.c:14", "3,000"]


def test_a_cut_trail_and_an_empty_one_say_so(show, tmp_path):
    trail = shutil.copy(FIXTURES / "gpu" / "mixed.trail", tmp_path)
    with open(trail, "r+b") as file:
        file.truncate(file.seek(0, 2) - 10)
    assert text_of(show(trail), ".warning").startswith("The trail is cut short or damaged.")
    page = show(MadeTrail(0).write(tmp_path / "empty.trail"))
    assert page.each("nav a") == ["Summary"]
    assert "has no function calls" in text_of(page, ".summary .remark")
