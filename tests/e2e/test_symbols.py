"""Each call is credited to the right function, by its source name, file and line."""

import re
import shutil
from pathlib import Path

import pytest

from harness import (LEVELS, PROGRAMS, arcs, compile_library, compile_program, counts, record,
                     report, run)

SHAPES, CLONES, LIBRARY, USER = (PROGRAMS / "symbols" / name for name in (
    "shapes.cpp", "clones.c", "library.c", "library_user.c"))


def place(source, marker):
    """The file and line with the comment "at: MARKER"."""
    lines = source.read_text().splitlines()
    return str(source), next(number for number, line in enumerate(lines, 1)
                             if line.endswith(f"// at: {marker}"))


def places(profile, name):
    """Calls by file and line, for the functions of this name."""
    return {(row["file"], row["line"]): row["calls"]
            for row in profile["functions"] if row["name"] == name}


def profile_of(folder, program):
    recording = record(folder, program)
    assert recording.stdout == "ok\n"
    return report(recording.trail)


def stripped_copy(folder, path):
    run("strip", path, "-o", folder / path.name)
    return folder / path.name


@pytest.mark.parametrize("level", LEVELS)
def test_cpp_names_are_demangled_with_file_and_line(tmp_path, compiler, level):
    profile = profile_of(tmp_path, compile_program(SHAPES, compiler=compiler, level=level))
    closure = {"gcc": "{lambda(int)#1}", "clang": "$_0"}[compiler]
    markers = {
        "geometry::Circle::Circle(int)": "constructor",
        "geometry::Circle::area() const": "area",
        "int geometry::twice<int>(int)": "twice",
        "(anonymous namespace)::hidden(int)": "hidden",
        f"main::{closure}::operator()(int) const": "lambda",
        "f": "f",
    }
    assert counts(profile) == {"main": 1, **dict.fromkeys(markers, 3)}
    for name, marker in markers.items():
        assert places(profile, name) == {place(SHAPES, marker): 3}


def test_clones_and_pieces_belong_to_their_function(tmp_path):
    program = compile_program(CLONES)
    symbols = run("nm", program).stdout
    for clone in (r"scale\.(constprop|isra)", r"checked\.cold", r"log_slowly\.part\.0"):
        assert re.search(clone, symbols), "the compiler no longer makes what this test is about"
    profile = profile_of(tmp_path, program)
    assert counts(profile) == {"main": 1, "scale": 100, "checked": 100, "complain": 10,
                               "log_slowly": 100, "log_slowly.part.0": 50}
    assert arcs(profile)["checked", "complain"] == 10
    assert places(profile, "scale") == {place(CLONES, "scale"): 100}
    assert places(profile, "log_slowly.part.0") == {place(CLONES, "log_slowly"): 50}


def check_library_user(profile):
    assert arcs(profile) == {("main", "helper"): 10, ("main", "exported"): 10,
                             ("exported", "helper"): 20}
    assert places(profile, "exported") == {place(LIBRARY, "exported"): 10}
    assert places(profile, "helper") == {place(USER, "helper"): 10, place(LIBRARY, "helper"): 20}


@pytest.mark.parametrize("flags", [(), ("-no-pie",), ("-static",)], ids=str)
def test_static_functions_of_one_name_stay_apart(tmp_path, compiler, flags):
    program = compile_program(USER, LIBRARY, compiler=compiler, flags=flags)
    check_library_user(profile_of(tmp_path, program))


def test_names_survive_link_time_optimisation(tmp_path):
    program = compile_program(USER, LIBRARY, flags=["-flto"])
    assert "helper.lto_priv" in run("nm", program).stdout
    check_library_user(profile_of(tmp_path, program))


def test_a_shared_library_has_its_own_names(tmp_path, compiler):
    library = compile_library(LIBRARY, compiler=compiler)
    profile = profile_of(tmp_path, compile_program(USER, compiler=compiler, flags=[library]))
    check_library_user(profile)
    assert {(row["name"], Path(row["module"]).name) for row in profile["functions"]} == {
        ("main", "library_user"), ("helper", "library_user"),
        ("exported", "library.so"), ("helper", "library.so")}


def test_a_stripped_function_is_not_credited_to_its_exported_neighbour(tmp_path, compiler):
    library = stripped_copy(tmp_path, compile_library(LIBRARY, compiler=compiler))
    profile = profile_of(tmp_path, compile_program(USER, compiler=compiler, flags=[library]))
    calls = counts(profile)
    [unnamed] = [name for name in calls if re.fullmatch(r"library\.so\+0x[0-9a-f]+", name)]
    assert calls == {"main": 1, "helper": 10, "exported": 10, unnamed: 20}
    assert arcs(profile)["exported", unnamed] == 20


def test_a_stripped_program_keeps_its_tree_under_offsets(tmp_path, compiler):
    program = compile_program("calls.c", compiler=compiler)
    functions = re.findall(r"^(\w+) (\w+) T (\w+)$", run("nm", "-S", program).stdout, re.MULTILINE)

    def name_of(unnamed):
        offset = int(unnamed.removeprefix("calls+"), 16)
        return next(name for start, size, name in functions
                    if 0 <= offset - int(start, 16) < int(size, 16))

    profile = profile_of(tmp_path, stripped_copy(tmp_path, program))
    assert {(name_of(caller), name_of(callee)): calls
            for (caller, callee), calls in arcs(profile).items()} == {
        ("worker", "top"): 1000, ("top", "mid"): 1000, ("top", "leaf"): 1000, ("mid", "leaf"): 2000}


def test_a_trail_keeps_its_names_after_a_rebuild(tmp_path):
    program = shutil.copy(compile_program(USER, LIBRARY), tmp_path)
    trail = record(tmp_path, program).trail
    shutil.copy(compile_program(CLONES), program)
    check_library_user(report(trail))
