"""What every mode of `ticktrail inspect` shares, with a program that plays the plugin."""

import csv
import io
import json
import os
import random
import re
import shutil
import signal
import struct
import sys

import pytest

import harness
from harness import ticktrail
from inspection_player import Script, cubin, player, plugin

ROTATE = "_ZN4demo6rotateILi32EEEvPKfPfi"
ROTATE_NAME = "void demo::rotate<32>(float const*, float*, int)"
UNKNOWN_KIND = 127  # which no view reads


def inspected(recording, *options):
    return harness.report(recording.trail, *options)["inspect"]


def launches_of(recording):
    return [(launch["kernel"], launch["number"]) for launch in inspected(recording)["launches"]]


def line_of(source, label):
    lines = (harness.PROGRAMS / "inspect" / source).read_text().splitlines()
    [number] = [number for number, text in enumerate(lines, 1) if text.endswith(f"line: {label}")]
    return number


def five_launches():
    script = Script()
    for name in ROTATE, "count", ROTATE, ROTATE, "count":
        script.launch(name)
    return script


@pytest.mark.parametrize("options, message", [
    ("--instructions --memory", "--instructions and --memory cannot share a run: one needs CUPTI"),
    ("--races --stalls", "--stalls and --races cannot share a run: one needs CUPTI"),
    ("--stalls --instructions", "cannot share a run: counting"),
    ("--trace --races --memory", "--memory and --trace cannot share a run: each needs a patch"),
    ("--hang 1 --shake", "--hang and --shake cannot share a run"),
    ("--values", "--values needs --trace"),
    ("--races --kind shared", "--kind cannot be used with --races"),
    ("--hang 1 --offsets 0-16", "--offsets cannot be used with --hang"),
    ("--hang 0", "--hang must be 0.5 seconds or more"),
    ("--hang soon", "--hang"),
    ("--launch 0", "--launch takes numbers from 1"),
    ("--launch 3-1", "--launch takes numbers from 1"),
    ("--launch 1,", "--launch takes numbers from 1"),
    ("--launch=-1", "--launch takes numbers from 1"),
    ("--launch 99999999999999999999", "--launch takes numbers from 1"),
    ("--offsets 0x20-0x10", "--offsets takes one range"),
    ("--offsets 0x100000000", "--offsets takes one range"),
    ("--offsets 0-16 --offsets 64-", "--offsets takes one range, and was given twice"),
    ("--kind loads", "--kind takes global, shared"),
    ("--kernel=", "--kernel takes one line"),
    ("--pid 1", "unknown option --pid"),
])
def test_bad_options_are_refused_before_the_command_runs(tmp_path, options, message):
    result = ticktrail("inspect", *options.split(), "--", "touch", "ran", cwd=tmp_path, status=2)
    assert message in result.stderr
    assert not list(tmp_path.iterdir())


def test_offsets_may_be_copied_from_a_report(tmp_path):
    result = ticktrail("inspect", "--offsets", "+0x0100-+0x02f0", "printenv", "TICKTRAIL_INSPECT",
                       cwd=tmp_path)
    assert "offsets=256-752\n" in result.stdout


def test_it_ends_as_the_command_did_and_leaves_its_output_alone(tmp_path):
    result = ticktrail("inspect", "--", "sh", "-c", "echo out; exit 7", cwd=tmp_path, status=7)
    assert result.stdout == "out\n"
    assert re.search("nothing (was|is) inspected", result.stderr)
    assert harness.report(tmp_path / "sh.trail")["inspect"]["modes"] == ["memory"]
    assert "no command to inspect" in ticktrail("inspect", status=2).stderr
    ticktrail("inspect", "--", "./missing", cwd=tmp_path, status=127)


def test_a_missing_plugin_or_another_tool_gets_one_line_and_the_program_runs(tmp_path):
    for folder in "bin", "lib":
        shutil.copytree(harness.BUILD / folder, tmp_path / folder,
                        ignore=shutil.ignore_patterns("*-patch.so", "*-counters.so"))
    for mode, env, cause in [("--races", {}, "built without NVIDIA's Compute Sanitizer API"),
                             ("--stalls", {}, "built without NVIDIA's CUPTI"),
                             ("--races", {"CUDA_INJECTION64_PATH": "x.so"}, "already names x.so")]:
        result = harness.run(tmp_path / "bin/ticktrail", "inspect", mode, "echo", "ran", env=env,
                             cwd=tmp_path)
        assert result.stdout == "ran\n"
        notice, _closing_line = result.stderr.splitlines()
        assert notice.endswith(cause)


def test_a_plugin_that_cannot_start_has_the_only_word(tmp_path):
    script = Script()
    for _ in range(2):
        script.add("notice", data=b"kernels run uninspected")
    stderr = script.play(tmp_path).stderr
    assert (stderr.count("kernels run uninspected"), stderr.count("nothing was")) == (1, 0)


def test_under_record_the_plugin_stays_idle(tmp_path):
    assert harness.record(tmp_path, player()).stdout == "not inspected\n"


@pytest.mark.parametrize("pattern", [ROTATE, ROTATE_NAME, "demo::rotate<32>", "rotate<32>",
                                     "demo::rotate", "rotate", "*rot*", "_ZN4demo*"])
def test_a_kernel_is_selected_by_any_of_its_names(tmp_path, pattern):
    recording = five_launches().play(tmp_path, "--kernel", pattern)
    assert launches_of(recording) == [(ROTATE_NAME, 1), (ROTATE_NAME, 2), (ROTATE_NAME, 3)]
    assert inspected(recording)["kernels"] == [
        {"name": ROTATE_NAME, "mangled_name": ROTATE, "launches": 3, "inspected": 3},
        {"name": "count", "mangled_name": "count", "launches": 2, "inspected": 0}]


@pytest.mark.parametrize("options, expected", [
    ("--launch 3", [(ROTATE_NAME, 3)]),
    ("--launch 2-", [(ROTATE_NAME, 2), (ROTATE_NAME, 3), ("count", 2)]),
    ("--launch 1,3 --kernel rotate", [(ROTATE_NAME, 1), (ROTATE_NAME, 3)]),
    ("--launch 7 --launch 1 --kernel none --kernel count", [("count", 1)]),
])
def test_launches_are_numbered_for_each_kernel(tmp_path, options, expected):
    assert launches_of(five_launches().play(tmp_path, *options.split())) == expected


@pytest.mark.parametrize("options, message", [
    ("--kernel rot", f"--kernel matches none of: {ROTATE_NAME} (3 launches); count (2 launches)"),
    ("--kernel count --launch 3", "--launch selects no launch of: count (2 launches)"),
])
def test_a_selection_that_matches_nothing_lists_the_kernels(tmp_path, options, message):
    recording = five_launches().play(tmp_path, *options.split())
    assert f"ticktrail: nothing was inspected: {message}\n" in recording.stderr
    assert re.search(r"\n +2 +0  count\n", ticktrail("report", recording.trail).stdout)


def test_a_launch_keeps_its_shape_and_its_host_stack(tmp_path):
    script = Script()
    script.launch("count", grid=(2, 3, 4), block=(5, 6, 7), in_graph=True)
    recording = script.play(tmp_path)
    assert recording.stdout == "played\n"
    [launch] = inspected(recording)["launches"]
    assert (launch["grid"], launch["block"], launch["from_graph"]) == ([2, 3, 4], [5, 6, 7], True)
    assert launch["pid"] == launch["tid"]
    assert [frame["name"] for frame in launch["stack"][:3]] == ["launch_kernel", "play", "main"]
    line = line_of("player.c", "launch")
    assert launch["stack"][0]["line"] == line
    text = ticktrail("report", recording.trail).stdout
    assert "grid 2x3x4, block 5x6x7" in text and f"launch_kernel  player.c:{line}\n" in text
    assert recording.stderr.endswith(text)
    assert "Kernels" not in script.play(tmp_path, "--no-report").stderr


def test_with_python_the_stack_is_that_of_the_script(tmp_path):
    (tmp_path / "step.py").write_text(f"""
import ctypes
plugin = ctypes.CDLL("{plugin()}")
def step():
    launch = (ctypes.c_uint32 * 16)(plugin.inspect_announce_function(0, b"softmax"))
    plugin.inspect_announce_launch(launch)
plugin.inspect_init()
step()
""")
    ticktrail("inspect", "--python", "-o", "run.trail", sys.executable, "step.py", cwd=tmp_path)
    [launch] = harness.report(tmp_path / "run.trail")["inspect"]["launches"]
    assert [(frame["name"], frame["line"]) for frame in launch["stack"]] == \
        [("step", 4), ("<module>", 1)]


def listing(recording):
    output = harness.run(harness.BUILD / "tests" / "list_inspection", recording.trail).stdout
    return [json.loads(line) for line in output.splitlines()]


def test_listings_have_sass_kinds_and_lines_with_their_callers(tmp_path):
    script = Script()
    code = script.code(cubin("kernels.cu"))
    script.launch(ROTATE, code)
    script.launch("count", code)
    script.function(f"${ROTATE}$_Z6squaref", code)
    rows = listing(script.play(tmp_path))

    def only(function, opcode):
        [row] = [row for row in rows
                 if row["function"].startswith(function) and row["opcode"].startswith(opcode)]
        return row

    load = only(ROTATE_NAME, "LDG")
    assert (load["kind"], load["line"]) == ("global", line_of("kernels.cu", "inlined load"))
    assert load["source"].startswith("return from[index];")
    assert [caller["line"] for caller in load["inlined_at"]] == \
        [line_of("kernels.cu", "call of fetch")]
    assert [only(ROTATE_NAME, opcode)["kind"] for opcode in ("STS", "BAR", "CALL", "FMUL")] == \
        ["shared", "barrier", "call", "other"]
    # The toolkit's header, from which it is inlined, is left out.
    atomic = only("count", "RED")
    assert (atomic["line"], atomic["inlined_at"]) == (line_of("kernels.cu", "atomic"), [])
    # A function within its kernel's section counts from its own start.
    assert only("$", "FMUL")["line"] == line_of("kernels.cu", "square")
    assert only("$", "FMUL")["offset"] < 0x40 < only(ROTATE_NAME, "FMUL")["offset"]

    kernel = [row for row in rows if row["function"] == ROTATE_NAME]
    assert [row["offset"] for row in kernel] == list(range(0, 16 * len(kernel), 16))
    [loop] = [row for row in kernel if re.match(r"@\S+ BRA", row["sass"])]
    assert int(loop["sass"].split()[-1], 16) < load["offset"] < loop["offset"]


@pytest.mark.parametrize("name", ["日本/201/a b.cu", "é/ü日.cu"])
def test_sources_may_have_any_name_a_bom_and_crlf(tmp_path, name):
    source = tmp_path / name
    source.parent.mkdir(parents=True)
    source.write_bytes(b'\xef\xbb\xbfextern "C" __global__ void k(int *p) { *p = 1; }\r\n')
    script = Script()
    script.launch("k", script.code(cubin(source)))
    assert {(row["file"], row["source"]) for row in listing(script.play(tmp_path))} == \
        {(str(source), 'extern "C" __global__ void k(int *p) { *p = 1; }')}


def test_a_long_source_line_is_cut_between_characters(tmp_path):
    start = 'extern "C" __global__ void k(int *p) { *p = 1; } // '
    (tmp_path / "long.cu").write_bytes((start + "日" * 100).encode())
    script = Script()
    script.launch("k", script.code(cubin(tmp_path / "long.cu")))
    assert {row["source"] for row in listing(script.play(tmp_path))} == {start + "日" * 49}


def test_without_lineinfo_it_says_that_offsets_stand_for_lines(tmp_path):
    script = Script()
    script.launch("count", script.code(cubin("kernels.cu", lineinfo=False)))
    recording = script.play(tmp_path)
    assert "count: built without -lineinfo" in recording.stderr
    assert {row["line"] for row in listing(recording)} == {None}


def fake_nvdisasm(folder, script):
    (folder / "nvdisasm").write_text(f"#!/bin/sh\n{script}\n")
    (folder / "nvdisasm").chmod(0o755)
    return {"PATH": folder}


def test_code_that_cannot_be_listed_gets_one_line_and_keeps_its_launches(tmp_path):
    script = Script()
    code = script.code(cubin("kernels.cu"))
    script.launch("count", code)
    script.launch(ROTATE, code)
    script.launch("count", script.code(random.Random(1).randbytes(600_000)))
    script.launch("absent", code)
    recording = script.play(tmp_path, env=fake_nvdisasm(tmp_path, "echo too new >&2; exit 1"))
    notices = [text for text in harness.report(recording.trail)["notices"] if "SASS" in text]
    assert sorted(text.split(": ")[-1] for text in notices) == \
        ["they were not found in the code that the driver gave", "too new"]
    assert (len(launches_of(recording)), listing(recording)) == (4, [])


def test_without_nvdisasm_there_is_one_line(tmp_path):
    checks = json.loads(ticktrail("doctor", "--format", "json", env={"PATH": ""}).stdout)["checks"]
    if {check["name"]: check["status"] for check in checks}["nvdisasm"] == "ok":
        pytest.skip("the CUDA toolkit has nvdisasm, which is always found")
    script = Script()
    for name in "a", "b":
        script.launch(name, script.code(name.encode()))
    recording = script.play(tmp_path, "--no-report", env={"PATH": ""})
    assert recording.stderr.count("only offsets: nvdisasm was not found") == 1


def test_a_slow_nvdisasm_stalls_no_records_and_is_no_child_of_the_command(tmp_path):
    script = Script()
    launch = script.launch("count", script.code(cubin("kernels.cu")))
    script.emit(UNKNOWN_KIND, launch, bytes(100_000), times=200)
    script.add("shell", data=b"echo >drained")
    env = fake_nvdisasm(tmp_path, f"until [ -e {tmp_path}/drained ]; do /bin/sleep 0.05; done; "
                                  "/bin/sleep 0.8")
    recording = script.play(tmp_path, "--linger", "500ms", env=env)
    assert "still running" not in recording.stderr
    assert inspected(recording)["records"] == 200


def test_a_signal_ends_the_wait_for_nvdisasm(tmp_path):
    script = Script()
    script.add("shell", data=b"echo $PPID >pid")
    script.launch("count", script.code(cubin("kernels.cu")))
    script.add("shell", data=b"until [ -e started ]; do /bin/sleep 0.02; done")
    env = fake_nvdisasm(tmp_path, "echo >started; read pid <pid; "
                                  "while [ -e /proc/$pid ]; do /bin/sleep 0.02; done; "
                                  "/bin/sleep 0.2; kill $PPID; exec /bin/sleep 100")
    recording = script.play(tmp_path, env=env)
    assert "nvdisasm was interrupted" in recording.stderr
    assert launches_of(recording) == [("count", 1)]


def test_records_come_back_whole_and_in_order(tmp_path):
    generator = random.Random(6)
    script = Script()
    launches = [0, script.launch("a"), script.launch("b")]
    sizes = [0, 1, 1007, 1008, 1009, 65536, 256 << 10] + generator.choices(range(100_000), k=150)
    records = [(generator.choice(launches), generator.randbytes(size)) for size in sizes]
    for launch, payload in records:
        script.emit(UNKNOWN_KIND, launch, payload)
    script.emit(UNKNOWN_KIND, 0, bytes((256 << 10) + 1))
    trail = script.play(tmp_path).trail
    output = harness.run(harness.BUILD / "tests" / "list_inspection", "--records", trail).stdout
    assert os.fsencode(output) == b"".join(b"%d %s\n" % (launch, payload.hex().encode())
                                           for launch, payload in records)
    assert harness.report(trail)["lost"] == 1


def test_a_saved_trail_has_everything_while_the_program_still_runs(tmp_path):
    script = Script()
    launch = script.launch("count", script.code(cubin("kernels.cu")))
    script.emit(UNKNOWN_KIND, launch, b"last words")
    script.add("save")
    script.add("shell", data=b"cp run.trail copy.trail; echo going on >&2")
    script.add("kill")
    recording = script.play(tmp_path, "--hang", "1", status=-signal.SIGKILL)
    copy = harness.report(tmp_path / "copy.trail")["inspect"]
    assert (copy["records"], copy["launches"][0]["has_lines"]) == (1, True)
    # The user hears of a hang at once, and only once.
    assert recording.stderr.count("Launched from") == 1
    assert recording.stderr.index("Launched from") < recording.stderr.index("going on")


def test_the_size_limit_keeps_the_listings_and_the_program_runs_on(tmp_path):
    script = Script()
    launch = script.launch("count", script.code(cubin("kernels.cu")))
    generator = random.Random(2)
    for _ in range(1000):
        script.emit(UNKNOWN_KIND, launch, generator.randbytes(10_000))
    recording = script.play(tmp_path, "--max-size", "1M")
    assert recording.stdout == "played\n" and "has reached --max-size" in recording.stderr
    assert 800_000 < recording.trail.stat().st_size <= 1 << 20
    assert inspected(recording)["launches"][0]["has_lines"]


def test_processes_and_files_add_up(tmp_path):
    (tmp_path / "script").write_bytes(five_launches().text)
    ticktrail("inspect", "-o", "two.trail", "sh", "-c", '"$0" <script & "$0" <script; wait',
              player(), cwd=tmp_path)
    inspect = inspected(five_launches().play(tmp_path), tmp_path / "two.trail")
    assert [(kernel["launches"], kernel["inspected"]) for kernel in inspect["kernels"]] == \
        [(9, 9), (6, 6)]
    assert len({launch["pid"] for launch in inspect["launches"]}) == 3


def test_trails_of_several_modes_give_each_view_as_its_own_trail_does(tmp_path):
    fixtures = harness.ROOT / "tests" / "fixtures" / "inspect"
    trails = {path.stem.split("-")[0]: path for path in map(fixtures.joinpath, [
        "memory-transposes.trail", "trace-transpose.trail", "races-fixed.trail",
        "instructions-add.trail", "hang-spin.trail", "shake.trail"])}
    narrow = five_launches().play(tmp_path, "--kind", "call")
    together = inspected(narrow, *trails.values())
    together_last = harness.report(narrow.trail, *trails.values())["inspect"]

    def without_indexes(view):
        return re.sub(r'"launch": \d+', "", json.dumps(view))

    for mode, trail in trails.items():
        alone = without_indexes(harness.report(trail)["inspect"][mode])
        assert without_indexes(together[mode]) == without_indexes(together_last[mode]) == alone
    lines = ticktrail("export", trails["memory"], trails["trace"], "--to=ndjson", "-o-").stdout
    assert lines.count('"warp_launch"') == lines.count('"warp_launch_end"') == 1


def test_report_filters_by_name_and_refuses_what_does_not_apply(tmp_path):
    recording = five_launches().play(tmp_path)
    assert len(inspected(recording, "--name", "count")["launches"]) == 2
    assert "no inspected kernel matches" in ticktrail("report", "--name=x", recording.trail).stdout
    for options, message in [(["--mode", "races"], "is not from ticktrail inspect --races"),
                             (["--to", "1ms"], "no times or threads to select")]:
        assert message in ticktrail("report", *options, recording.trail, status=1).stderr
    ticktrail("report", "--mode", "fast", recording.trail, status=2)


def test_the_time_to_list_every_kernels_memory_follows_their_number(tmp_path):
    script, memory_record = Script(), 32
    for function in range(1, 20_001):
        script.emit(memory_record, script.launch(f"k{function}"), b"".join(
            struct.pack("<II4Q", function, 16 * i, 1, 1, 1, 2 + i) for i in range(10)))
    text = ticktrail("report", "--limit", "all", script.play(tmp_path).trail, timeout=20).stdout
    last = text.split("\nk20000\n")[1].splitlines()[1:]
    assert [int(row.split()[3]) for row in last] == list(range(11, 1, -1))


def test_names_stay_text(tmp_path):
    name = "=cmd\x1b[31m\",\n\udcff"
    script = Script()
    script.launch(name)
    script.add("notice", data=os.fsencode(name))
    recording = script.play(tmp_path)
    assert "\x1b" not in recording.stderr + script.play(tmp_path, "--kernel=x", name="x").stderr
    assert launches_of(recording) == [(name.replace("\udcff", "\\xff"), 1)]
    table = ticktrail("report", "--format", "csv", recording.trail).stdout
    assert len({len(row) for row in csv.reader(io.StringIO(table))}) == 1


@pytest.mark.parametrize("mode", ["--races", "--trace", "--memory", "--instructions", "--stalls",
                                  "--hang=1", "--shake-replay=pattern"])
def test_names_and_source_text_stay_text_in_every_view(tmp_path, mode):
    source = tmp_path / "=a,b.cu"
    source.write_bytes(b'extern "C" __global__ void k(int *p) { *p = 1; } // \x1b[2J"\xff\r\n')
    (tmp_path / "pattern").write_text("seed 1\ndelay 1us\npoint all")
    script = Script()
    launches = [script.launch("k", script.code(cubin(source))), script.launch("=k\x1b\",\udcff")]
    for function, launch in enumerate(launches, 1):
        counts = struct.pack("<4IQ", function, 1, 16, 0, 5)
        for kind, payload in [
                (16, counts), (24, counts), (32, struct.pack("<II4Q", function, 16, 1, 1, 1, 1)),
                (40, bytes([7, function, 16, 0, 1, 4, 0, 0, *[8] * 31, 0])), (48, bytes(16)),
                (49, struct.pack("<3I6BH6I", *[0] * 5, 1, *[0] * 4, function, 16, *[0] * 4)),
                (64, struct.pack("<II", 16, 0))]:
            script.emit(kind, launch, payload)
    recording = script.play(tmp_path, mode)
    assert inspected(recording)["damaged_records"] == 0
    text = ticktrail("report", "--full-names", recording.trail).stdout
    assert mode == "--races" or '// \\x1b[2J"\\xff\n' in text
    assert not set(text + recording.stderr) & set("\x1b\udcff")
    table = ticktrail("report", "--format", "csv", recording.trail).stdout
    rows = list(csv.reader(io.StringIO(table)))
    assert len({len(row) for row in rows}) == 1 and "'=k\x1b\",\\xff" in rows[1] + rows[-1]
    for line in ticktrail("export", recording.trail, "--to=ndjson", "-o-").stdout.splitlines():
        json.loads(line.encode())


def test_every_other_command_reads_the_trail(tmp_path):
    trail = five_launches().play(tmp_path, "--launch", "1").trail
    assert "Inspected   2 of 5 launches, with --memory\n" in ticktrail("info", trail).stdout
    info = json.loads(ticktrail("info", "--format", "json", trail).stdout)
    assert (info["complete"], info["inspect"]["inspected_launches"]) == (True, 2)
    assert "Captured" in ticktrail("report", "--tree", trail).stdout
    for extension in "pftrace", "html", "sqlite", "csv", "ndjson":
        ticktrail("export", trail, "-o", tmp_path / f"out.{extension}")
    for extension in "pb.gz", "folded", "gmon":
        result = ticktrail("export", trail, "-o", tmp_path / f"out.{extension}", status=None)
        assert result.returncode in (0, 1) and result.stderr.startswith("ticktrail: ")


def test_any_prefix_or_damage_gives_a_report(tmp_path):
    script = Script()
    launch = script.launch("count", script.code(cubin("kernels.cu")))
    script.emit(UNKNOWN_KIND, launch, b"payload")
    whole = script.play(tmp_path).trail.read_bytes()
    chunks = [match.start() for match in re.finditer(b"\xf7\xc3\x68\x6b", whole)]
    for start in chunks[1:]:
        for damaged in whole[:start + 70], whole[:start + 70] + b"?!" + whole[start + 72:]:
            (tmp_path / "damaged.trail").write_bytes(damaged)
            result = ticktrail("info", "--format", "json", tmp_path / "damaged.trail")
            assert not json.loads(result.stdout)["complete"]
            ticktrail("report", tmp_path / "damaged.trail")
