"""record --only and --skip."""

import signal

import pytest

from harness import arcs, compile_program, counts, record, report, ticktrail
from test_hot import BUILDS, CALLS, libraries, scenes

SPIN = {"main": 1, "spin": 1, "middle": CALLS, "rare": 30, "leaf": CALLS + 30}


def kept(folder, *options, command=None):
    recording = record(folder, *(command or (scenes(), "spin")), options=options)
    assert "matches" not in recording.stderr
    return counts(report(recording.trail))


@pytest.mark.parametrize("options, names", [
    (("--skip", "leaf", "--skip", "mid*"), "main spin rare"),
    (("--only", "rare", "--only", "name:s?in"), "spin rare"),
    (("--only", "file:hot/scenes.c", "--skip", "[lm]*"), "spin rare"),
    (("--only", "programs/hot/", "--skip", "leaf", "--hot", "count"), "main spin middle rare"),
])
def test_patterns(tmp_path, options, names):
    assert kept(tmp_path, *options) == {name: SPIN[name] for name in names.split()}


@pytest.mark.parametrize("options, expected", [
    (("--skip", "libone.so", "--skip", "two"), {"main": 1, "run": 1}),
    (("--only", "lib:*two*", "--skip", "two"), {"run": 1}),
    (("--skip", "library.c"), {"main": 1}),
])
def test_libraries_and_their_sources(tmp_path, options, expected):
    assert kept(tmp_path, *options, command=(scenes(), "libraries", *libraries())) == expected


def test_cxx_names_need_no_parameters(tmp_path):
    program = compile_program("symbols/shapes.cpp")
    every = counts(report(record(tmp_path, program).trail))
    name = next(name for name in sorted(every) if "::" in name and "<" not in name and "(" in name
                and " " not in name.split("(")[0] and not name.startswith("("))
    plain = name.split("(")[0]
    assert kept(tmp_path, "--only", name, command=[program]) == {name: every[name]}
    assert kept(tmp_path, "--only", plain, command=[program]) == {
        other: calls for other, calls in every.items() if other.startswith(plain + "(")}


@pytest.mark.parametrize("build", BUILDS)
def test_skipped_functions_are_patched_out_and_pass_on_their_calls(tmp_path, build):
    recording = record(tmp_path, scenes(**BUILDS[build]),
                       options=("--skip", "leaf", "--skip", "middle"))
    assert recording.stdout == "patched\n"
    assert arcs(report(recording.trail)) == {("main", "spin"): 1, ("spin", "rare"): 60}


@pytest.mark.parametrize("variant", ["patched", "fixed"])
def test_skipped_functions_stop_making_events(tmp_path, compiler, variant):
    recording = record(tmp_path, scenes(compiler=compiler), "unattended", variant,
                       options=("--only", "rare"), status=-signal.SIGKILL)
    assert counts(report(recording.trail)) == {"rare": 90}


def test_a_stripped_file_can_be_skipped_too(tmp_path):
    recording = record(tmp_path, scenes(flags=("-s",)), "unattended",
                       options=("--skip", "lib:scenes"), status=-signal.SIGKILL)
    assert counts(report(recording.trail)) == {}


def test_a_list_as_people_save_it(tmp_path):
    (tmp_path / "list").write_bytes(
        b"\xef\xbb\xbfleaf\r\n\r\n# the rest\r\n  \t\r\n\tmiddle  # too short\rNAME: main")
    assert kept(tmp_path, "--skip", "@list") == {"spin": 1, "rare": 30}


def test_patterns_that_match_nothing_are_named(tmp_path):
    recording = record(tmp_path, scenes(), "spin", options=(
        "--only", "rare", "--only", "Rare", "--skip", "lib:libz.so", "--skip", "leaf"))
    notices = ["--only: no traced function that ran matches 'Rare'",
               "--skip: no traced function that ran matches 'lib:libz.so'"]
    assert [notice for notice in report(recording.trail)["notices"]
            if "matches" in notice] == notices
    assert all(notice in recording.stderr for notice in notices)


@pytest.mark.parametrize("content, argument, message", [
    (None, "@list", "cannot open the list 'list': No such file"),
    (None, "@.", "cannot read the list '.': Is a directory"),
    ("leaf\n".encode("utf-16"), "@list", "UTF-16. Save it as UTF-8"),
    (b"# nothing\n", "@list", "the list 'list' has no patterns"),
    (None, "lib:", "--only 'lib:' has no pattern"),
    (None, "", "--only '' has no pattern"),
])
def test_bad_patterns_stop_it_before_the_command_runs(tmp_path, content, argument, message):
    if content:
        (tmp_path / "list").write_bytes(content)
    result = ticktrail("record", "--only", argument, "echo", "ran", status=2, cwd=tmp_path)
    assert message in result.stderr
    assert result.stdout == ""
