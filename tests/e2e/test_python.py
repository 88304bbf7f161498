"""record --python, on every version of CPython that it supports."""

import collections
import functools
import json
import re
import shutil
import signal
from pathlib import Path

import pytest

import harness

PROGRAMS = harness.PROGRAMS / "python"
SCENES = PROGRAMS / "scenes.py"
VERSIONS = ["3.10", "3.11", "3.12", "3.13", "3.14", "3.14t"]
# One for each way in which the plugin hears of calls and threads.
MECHANISMS = ["3.10", "3.11", "3.14"]


@functools.lru_cache(maxsize=None)
def fetch(version):
    return harness.run(harness.ROOT / "scripts" / "fetch-python", harness.BUILD / "pythons",
                       version, timeout=900).stdout.strip()


def python(version):
    return harness.need(fetch(version), f"micromamba and a network, to fetch Python {version}")


def record(folder, *command, options=(), **more):
    return harness.record(folder, *command, options=["--python", *options], **more)


def play(folder, version, *scene, **options):
    return record(folder, python(version), "-S", SCENES, *scene, **options)


def native_library():
    return harness.compile_library("python/native.c",
                                   flags=["-D_GNU_SOURCE", f"-I{harness.ROOT / 'src'}"])


def notices(recording):
    return [line.removeprefix("ticktrail: ") for line in recording.stderr.splitlines()[:-1]]


def tree(trail, *options):
    """Each node of the call tree, with its path as a tuple."""
    nodes = harness.report("--tree", trail, *options)["tree"]
    for node in nodes:
        above = () if node["parent"] is None else nodes[node["parent"]]["path"]
        node["path"] = (*above, node["name"])
    return [node for node in nodes if node["kind"] != "stall"]


def paths_under(trail, root, *options):
    calls = collections.Counter()
    for node in tree(trail, *options):
        if root in node["path"][:-1]:
            calls["/".join(node["path"][node["path"].index(root) + 1:])] += node["calls"]
    return dict(calls)


def leaves(trail, *options):
    return harness.counts(harness.report(trail, *options)).get("leaf", 0)


@pytest.mark.parametrize("version", VERSIONS)
def test_counts_equal_cprofiles(tmp_path, version):
    interpreter = python(version)
    source = next(Path(interpreter).parents[1].glob("lib/python3.*/_pydecimal.py"))
    env = {"PYTHONHASHSEED": 1, "PYTHONDONTWRITEBYTECODE": 1}
    options = dict(env=env, cwd=PROGRAMS)
    plain = harness.run(interpreter, "-m", "under_cprofile", tmp_path / "counts.json",
                        "tokenize", source, **options)
    recording = record(tmp_path, interpreter, "-m", "tokenize", source, **options)
    assert recording.stdout == plain.stdout

    expected = collections.Counter()
    for code, calls in json.loads((tmp_path / "counts.json").read_text()):
        if not isinstance(code, str):
            expected[tuple(code)] += calls
        elif "_lsprof" not in code:
            name = re.fullmatch(r"<(?:method '|function |built-in method )(?:[\w.]+\.)?(\w+).*",
                                code)[1]
            expected[name, "<built-in>", 0] += calls
    found = collections.Counter()
    functions = {row["name_id"]: row for row in harness.report(recording.trail)["functions"]}
    for node in tree(recording.trail):
        if node["path"][0] == "_run_module_as_main":
            row = functions[node["name_id"]]
            found[row["name"].split(".")[-1], row["file"], row["line"]] += node["calls"]
    assert found == expected
    assert sum(found.values()) > 100000


@pytest.mark.parametrize("version", VERSIONS)
def test_the_tree_of_methods_generators_coroutines_and_exceptions(tmp_path, version):
    trail = play(tmp_path, version, "calls").trail
    assert paths_under(trail, "calls") == {
        "Shape.area": 1,
        "Shape.area/Shape.area.<locals>.inner": 1,
        "Shape.area/Shape.area.<locals>.inner/leaf": 1,
        "Stack.append": 1,
        "Stack.append/list.append": 1,
        "builtins.sorted": 1,
        "builtins.sorted/calls.<locals>.<lambda>": 2,
        "builtins.sorted/calls.<locals>.<lambda>/leaf": 2,
        "numbers": 3,
        "numbers/leaf": 1,
        "task": 2,
        "task/Pause.__await__": 2,
        "task/leaf": 1,
        "fail": 1,
        "fail/int.from_bytes": 1,
        "builtins.next": 1,
        "builtins.next/numbers": 1,
        "generator.throw": 1,
        "generator.throw/numbers": 1,
        "generator.throw/numbers/leaf": 1,
        "leaf": 2,
    }
    functions = harness.report(trail)["functions"]
    assert [(row["file"], row["line"]) for row in functions if row["name"] == "leaf"] == [
        (str(SCENES), SCENES.read_text().splitlines().index("def leaf():") + 1)]


@pytest.mark.parametrize("version", MECHANISMS)
def test_functions_from_before_tracing_have_qualified_names(tmp_path, version):
    trail = record(tmp_path, python(version), "-S", "-c", "import keyword").trail
    assert {"_ModuleLock.acquire", "PathFinder.find_spec"} <= {
        *harness.counts(harness.report(trail))}


@pytest.mark.parametrize("version, depth", [("3.10", 5000), ("3.11", 200000), ("3.14", 200000)])
def test_deep_recursion(tmp_path, version, depth):
    arcs = harness.arcs(harness.report(play(tmp_path, version, "deep", depth).trail))
    assert (arcs["descend", "descend"], arcs["descend", "leaf"]) == (depth, 1)


@pytest.mark.parametrize("version", MECHANISMS)
def test_code_at_a_reused_address_has_its_own_name(tmp_path, version):
    functions = harness.report(play(tmp_path, version, "reuse").trail)["functions"]
    assert {row["file"]: row["calls"] for row in functions if row["file"].startswith("made")} == {
        f"made{number}.py": 3 for number in range(100)}


@pytest.mark.parametrize("version", MECHANISMS)
def test_c_functions_and_launches_nest_with_python(tmp_path, version):
    trail = play(tmp_path, version, "native", native_library()).trail
    found = collections.Counter()
    for node in tree(trail):
        path = tuple(name.split(".")[-1] for name in node["path"])
        if path[-1] in ("leaf", "fakeLaunch"):
            found[path[path.index("native") + 1:] if "native" in path else path] += node["calls"]
    ways = [("calls_c", "call_back"),
            ("call_back", "<lambda>", *["descend"] * 901, "calls_c", "call_back"),
            *(("descend",) * depth for depth in range(1, 17))]
    assert found == {("run_thread", "in_c_thread", "leaf"): 1} | {
        (*way, "launches", last): 1 for way in ways for last in ("leaf", "fakeLaunch")}


@pytest.mark.parametrize("version", MECHANISMS)
def test_kernels_of_autograds_thread_are_charged_to_backward(tmp_path, version):
    trail = play(tmp_path, version, "trains", native_library()).trail
    charged = {row["name"].split(".")[-1]: row["total"]["kernels"]
               for row in harness.report("--gpu", trail)["gpu"]["functions"]}
    assert (charged["trains"], charged["backward"], charged["hook"]) == (6, 3, 3)


@pytest.mark.parametrize("version", VERSIONS)
def test_threads_have_their_calls_and_names(tmp_path, version):
    trail = play(tmp_path, version, "threads").trail
    names = {leaves(trail, "--thread", thread["tid"]): thread["name"]
             for thread in harness.report(trail)["threads"]}
    assert names == {0: "MainThread", 10: "wörker with a long name", 20: "renamed", 30: "python"}


@pytest.mark.parametrize("version", MECHANISMS)
@pytest.mark.parametrize("method", ["fork", "spawn", "forkserver"])
def test_multiprocessing(tmp_path, version, method):
    trail = play(tmp_path, version, "workers", method).trail
    pids = {process["pid"] for process in harness.report(trail)["threads"]}
    assert sorted(filter(None, (leaves(trail, "--thread", f"pid:{pid}") for pid in pids))) == [
        1, 10, 20]


@pytest.mark.parametrize("version", ["3.11", "3.14"])
@pytest.mark.parametrize("scene, status, last", [("exits", 3, "posix._exit"),
                                                 ("killed", -signal.SIGKILL, "posix.kill")])
def test_sudden_ends(tmp_path, version, scene, status, last):
    trail = play(tmp_path, version, scene, status=status).trail
    assert leaves(trail) == 5
    [stack] = harness.report("--stacks", trail)["stacks"]
    assert [frame["name"] for frame in stack["frames"]] == [last, scene, "<module>"]


@pytest.mark.parametrize("version", ["3.10", "3.11", "3.12", "3.14"])
@pytest.mark.parametrize("scene", [["profiles"], ["hooks", "setprofile"], ["hooks", "settrace"]],
                         ids=lambda scene: scene[-1])
def test_the_programs_own_tools_win(tmp_path, version, scene):
    recording = play(tmp_path, version, *scene)
    assert recording.stdout == "20\n"
    gives_way = version in ("3.10", "3.11") and "settrace" not in scene
    assert leaves(recording.trail) == (301 if gives_way else 321)
    [notice] = notices(recording)
    assert ("While that is on" if gives_way else "times include its cost") in notice
    assert harness.report(recording.trail)["notices"] == [notice]


@pytest.mark.parametrize("version", VERSIONS)
def test_the_programs_own_hook_hears_what_it_would(tmp_path, version):
    plain = harness.run(python(version), "-S", SCENES, "listens")
    recording = play(tmp_path, version, "listens")
    assert recording.stdout == plain.stdout == "call return c_call\n" * 2
    assert leaves(recording.trail) == (20 if version in ("3.10", "3.11") else 22)


@pytest.mark.parametrize("options, expected", [
    (["--only", "calls", "--only", "leaf"], {"leaf": 8}),
    (["--only", "file:scenes.py", "--skip", "name:*.*", "--skip", "leaf"],
     {"numbers": 5, "task": 2, "fail": 1}),
])
def test_only_and_skip(tmp_path, options, expected):
    recording = play(tmp_path, "3.14", "calls", options=options)
    assert (paths_under(recording.trail, "calls"), notices(recording)) == (expected, [])


@pytest.mark.parametrize("version", ["3.10", "3.14"])
def test_calls_are_kept_or_counted_as_lost(tmp_path, version):
    whole = harness.report(play(tmp_path, version, "floods", 0).trail)
    cut = harness.report(play(tmp_path, version, "floods", signal.SIGSTOP.value,
                              options=["--on-full", "drop"]).trail)
    assert harness.lost_events(whole) == 0 < cut["lost_by_cause"]["ring_full"]
    assert (sum(harness.counts(cut).values()) + cut["lost_by_cause"]["ring_full"] ==
            sum(harness.counts(whole).values()))


@pytest.mark.parametrize("version", MECHANISMS)
def test_tracing_stops_with_the_recording(tmp_path, version):
    recording = play(tmp_path, version, "outlasts", options=["--duration", "200ms"])
    assert recording.stdout == "untraced\n"


@pytest.mark.parametrize("version", VERSIONS)
def test_the_program_sees_no_difference(tmp_path, version):
    (tmp_path / "sitecustomize.py").write_text("print('customized')")
    command = [python(version), "-X", "dev", SCENES, "surroundings"]
    options = dict(env={"PYTHONPATH": tmp_path}, status=1, cwd=tmp_path)
    plain = harness.run(*command, **options)
    recording = record(tmp_path, *command, **options)
    assert plain.stdout.startswith("customized\n") and "TypeError" in plain.stderr
    assert recording.stdout == plain.stdout
    assert recording.stderr.splitlines()[:-1] == plain.stderr.splitlines()


@pytest.mark.parametrize("version", MECHANISMS)
def test_ways_to_start(tmp_path, version):
    harness.run(python(version), "-m", "venv", "--without-pip", tmp_path / "venv")
    shutil.copy(SCENES, tmp_path)
    recording = record(tmp_path, "sh", "-ec", """
        . venv/bin/activate
        python -I scenes.py work 1
        python -S -E -m scenes work 10
        python -c 'import scenes; scenes.work(100)'
        echo 'import scenes; scenes.work(1000)' | python
        PYTHONMALLOC=malloc_debug exec python -X tracemalloc scenes.py work 10000""")
    assert (leaves(recording.trail), notices(recording)) == (11111, [])


@pytest.mark.parametrize("version", MECHANISMS)
def test_an_embedded_interpreter_is_traced_until_it_is_finalized(tmp_path, version):
    home = Path(python(version)).parents[1]
    program = harness.compile_program("python/embeds.c", flags=[
        f"-L{home}/lib", f"-Wl,-rpath,{home}/lib", f"-lpython{version}"])
    recording = record(tmp_path, program, env={"PYTHONHOME": home})
    arcs = harness.arcs(harness.report(recording.trail))
    assert recording.stdout == "ran\n" * 2
    assert (arcs["main", "run"], arcs["run", "<module>"], arcs["<module>", "leaf"]) == (2, 1, 1)


def test_the_systems_own_python(tmp_path):
    version = harness.run("/usr/bin/python3", "-V").stdout.split()[1].rpartition(".")[0]
    if version not in VERSIONS:
        pytest.skip(f"the system has Python {version}")
    assert leaves(record(tmp_path, "/usr/bin/python3", SCENES, "threads").trail) == 60


def test_without_the_option_nothing_is_traced(tmp_path):
    trail = harness.record(tmp_path, python("3.14"), SCENES, "work", 1).trail
    assert harness.counts(harness.report(trail)) == {}


@pytest.mark.parametrize("options", [[], ["--sampler", "auto"], ["--sample-rate", "2000"]])
def test_samples_are_taken_on_request(tmp_path, options):
    profile = harness.report(play(tmp_path, "3.14", "work", 500000, options=options).trail)
    assert harness.counts(profile)["leaf"] == 500000
    assert bool(profile["samples"]) == bool(options)


@pytest.mark.parametrize("version", ["2.7.18", "3.9.25", "3.15.0a1", "4.10.0"])
def test_another_python_runs_and_gets_one_line(tmp_path, version):
    program = harness.compile_program("python/other_version.c", hooks="none", flags=["-rdynamic"])
    recording = record(tmp_path, "sh", "-ec", '"$0"; "$0"', program, env={"VERSION": version})
    assert notices(recording) == [f"--python needs Python 3.10 to 3.14, so it leaves out {version}"]


def test_a_command_with_no_python_gets_one_line(tmp_path):
    assert notices(record(tmp_path, "true")) == [
        "--python traced nothing: the command ran no CPython interpreter"]


def fake_torch(folder, release, *flags):
    """The environment in which `import torch` finds it."""
    library = harness.compile_library("python/fake_torch.c", hooks="none", flags=[
        "-Wl,-soname,libtorch_cpu.so,--no-as-needed", *flags])
    (folder / "torch").mkdir()
    (folder / "torch" / "__init__.py").write_text(
        f"import ctypes; ctypes.CDLL('{library}'); __version__ = '{release}'")
    return {"PYTHONPATH": folder}


@pytest.mark.parametrize("release, flags, is_observed", [
    *((release, ["-lstdc++"], True) for release in ["2.0.1", "2.11.0+cu130", "2.13.0a0+git1"]),
    *((release, ["-lstdc++"], False) for release in ["1.13.1", "2.14.0.dev1", "3.0.0", "2", "x"]),
    ("2.11.0", [], False),
    ("2.11.0", ["-lstdc++", "-fvisibility=hidden"], False),
    ("2.11.0", ["-lstdc++", "-Wl,-soname,libtorch_other.so"], False),
])
def test_only_a_known_pytorch_is_observed(tmp_path, release, flags, is_observed):
    recording = record(tmp_path, python("3.14"), "-S", "-c", "import torch",
                       env=fake_torch(tmp_path, release, *flags))
    assert (recording.stdout, notices(recording)) == (("observed\n", []) if is_observed else ("", [
        f"--python leaves out the operators of this PyTorch {release}: it knows only the usual "
        "builds of 2.0 to 2.13"]))


@pytest.mark.parametrize("version", MECHANISMS)
@pytest.mark.parametrize("release", ["2.9.1", "2.10.0a0+b558c98"])
def test_an_old_pytorchs_profiler_hears_of_no_call_that_began_before_it(tmp_path, version, release):
    env = fake_torch(tmp_path, release)
    recording = play(tmp_path, version, "with_torch", env=env)
    plain = harness.run(python(version), "-S", SCENES, "with_torch", env=env)
    assert recording.stdout == plain.stdout and plain.stdout.startswith("return call return")
    assert leaves(recording.trail) == 1


def test_pytorch_operators(tmp_path):
    recording = record(tmp_path, python("torch"), PROGRAMS / "operators.py", timeout=300)
    assert recording.stdout == "3 False\n"
    profile = harness.report(recording.trail)
    ranges = harness.counts(profile, "ranges")
    expected = {"aten::mm": 150, "MmBackward0": 50, "aten::tanh": 1, "aten::sigmoid": 4}
    assert {name: ranges[name] for name in expected} == expected
    assert len(ranges) < 50
    assert harness.counts(profile)["Tensor.backward"] == 50
