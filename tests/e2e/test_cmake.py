"""A user's CMake project, through ticktrail's functions and through Gprof.cmake."""

import json
import os
import re
import shlex
import shutil

import pytest

from gprof import gprof, graph_counts
from harness import BUILD, PROGRAMS, ROOT, counts, hook_flags, report, run

CXX = {"gcc": "g++", "clang": "clang++"}
APP_CALLS = {"main": 1, "app_step": 7}
CHILD_CALLS = {"main": 1, "child_step(int)": 11}
# An outer `make test` must not lend its jobs, its generator or its flags.
PLAIN = {"MAKEFLAGS": "", "CMAKE_GENERATOR": "Ninja", "CMAKE_BUILD_TYPE": "", "CFLAGS": "",
         "CXXFLAGS": "", "LC_ALL": "C"}

pytestmark = pytest.mark.skipif(
    "TICKTRAIL_SANITIZE:BOOL=ON" in (BUILD / "CMakeCache.txt").read_text(),
    reason="these test builds, and the commands that they run have sanitized tests of their own")


def configure(source, tree, *options, status=0):
    return run("cmake", "-S", source, "-B", tree, *options, env=PLAIN, status=status, timeout=300)


def build(tree, *targets, status=0):
    return run("cmake", "--build", tree, "--parallel", os.cpu_count(), "--target", *targets,
               env=PLAIN, status=status, timeout=900)


def configure_sample(tmp_path, compiler, *options):
    source = shutil.copytree(PROGRAMS / "cmake", tmp_path / "my project")
    tree = tmp_path / "my build"
    configure(source, tree, "-DCODE_PROFILING=ON", f"-DCMAKE_C_COMPILER={compiler}",
              f"-DCMAKE_CXX_COMPILER={CXX[compiler]}", *options)
    return tree


def assert_each_process_has_its_report(tree):
    folder = tree / "profiling" / "ticktrail-reports" / "app"
    calls = {}
    for text in folder.glob("report.*.txt"):
        pid = text.name.split(".")[1]
        names = set(re.findall(r"\w+_step", text.read_text()))
        calls[names.pop()] = counts(report(folder / "app.trail", "--thread", f"pid:{pid}"))
        assert not names
    assert calls == {"app_step": APP_CALLS, "child_step": CHILD_CALLS}
    assert len(list(folder.glob("report.*.txt"))) == 2
    for name in "report.txt", "report.html":
        assert set(re.findall(r"(?:app|child)_step", (folder / name).read_text())) == set(calls)
    assert (folder / "timeline.pftrace").stat().st_size > 0
    assert_gprof_results(tree, "app")


def assert_gprof_results(tree, name):
    folder = tree / "profiling" / "gprof-reports" / name
    _, *parts = re.split(r"^==== (gmon\.\d+): (.*)\n", (folder / "gmon.txt").read_text(),
                         flags=re.M)
    assert sorted(parts[::3]) == sorted(path.name for path in folder.glob("gmon.[0-9]*"))
    calls = {}
    for file, executable, text in zip(parts[::3], parts[1::3], parts[2::3]):
        calls[executable] = graph_counts(gprof(executable, folder / file))
        assert graph_counts(text.split("This table describes the call tree")[0]) == \
            calls[executable]
    assert len(parts) == 6
    assert calls == {str(tree / "app"): APP_CALLS, str(tree / "child"): CHILD_CALLS}


@pytest.fixture(scope="module")
def moved_prefix(tmp_path_factory):
    folder = tmp_path_factory.mktemp("installed")
    run("cmake", "--install", BUILD, "--prefix", folder / "first", "--component", "Unspecified")
    return (folder / "first").rename(folder / "moved here")


def test_an_installation_with_gcc_and_make(tmp_path, moved_prefix):
    tree = configure_sample(tmp_path, "gcc", "-G", "Unix Makefiles", "-DCMAKE_BUILD_TYPE=Release",
                            f"-DCMAKE_PREFIX_PATH={moved_prefix}", "-DWITH_FAILURE=ON")
    build(tree, "profile-all", "gprof-app")
    assert_each_process_has_its_report(tree)
    assert_arguments_arrive(tree)

    assert "Error 3" in build(tree, "gprof-failing", status=2).stderr
    assert_gprof_results(tree, "failing")


def assert_arguments_arrive(tree):
    assert (tree / "work here" / "arguments").read_text().splitlines() == \
        ["two words", "", "a;b", "it's \"$HOME\" *", "--help", "COMMAND"]
    assert (tree / "work here" / "output").exists()
    assert [path.name for path in (tree / "my reports" / "odd").iterdir()] == ["odd.trail"]


def test_the_build_tree_with_clang_and_ninja(tmp_path):
    tree = configure_sample(tmp_path, "clang", f"-Dticktrail_DIR={BUILD}")
    build(tree, "profile-all", "do-all-gprof")
    assert_each_process_has_its_report(tree)
    assert_arguments_arrive(tree)

    others = [tree / "gmon.out", tree / "profiling/ticktrail-reports/app/report.old.txt",
              tree / "profiling/gprof-reports/app/gmon.sum",
              tree / "profiling/gprof-reports/gmon.1"]
    for path in others:
        path.write_text("the user's")
    trail_of_other = (tree / "my reports/odd/odd.trail").read_bytes()
    build(tree, "profile-app", "gprof-app")
    assert [path.read_text() for path in others] == ["the user's"] * len(others)
    assert (tree / "my reports/odd/odd.trail").read_bytes() == trail_of_other
    others[1].unlink()
    assert_each_process_has_its_report(tree)


def test_fetched_it_builds_with_the_parents_compiler_and_none_of_its_flags(tmp_path):
    source = tmp_path / "ticktrail source"
    source.symlink_to(ROOT)
    quicker = ("-DCMAKE_BUILD_TYPE=None;-DOPENCL_INCLUDE_DIR=OFF;-DHIP_INCLUDE_DIR=OFF;"
               "-DCMAKE_DISABLE_FIND_PACKAGE_CUDAToolkit=ON")
    tree = configure_sample(tmp_path, "clang", "-DFROM=FetchContent", "-DCMAKE_C_FLAGS=-std=c99 "
                            "-D_POSIX_C_SOURCE=200809L", f"-DTICKTRAIL_SOURCE={source}",
                            f"-DTICKTRAIL_CMAKE_ARGS={quicker}")
    build(tree, "profile-app", "gprof-app")
    assert_each_process_has_its_report(tree)
    cache = (tree / "_deps/ticktrail-build/build/CMakeCache.txt").read_text()
    assert re.search(r"^CMAKE_C_COMPILER:\w+=.*clang$", cache, re.M) and "c99" not in cache


def compile_commands(tree):
    rows = json.loads((tree / "compile_commands.json").read_text())
    return {os.path.basename(row["file"]): shlex.split(row["command"]) for row in rows}


def test_as_a_subproject_it_leaves_the_parent_alone(tmp_path):
    tree = configure_sample(tmp_path, "gcc", "-DFROM=add_subdirectory", "-DCODE_PROFILING=OFF",
                            f"-DTICKTRAIL_SOURCE={ROOT}", "-DCMAKE_EXPORT_COMPILE_COMMANDS=ON")
    assert "CMAKE_BUILD_TYPE:STRING=\n" in (tree / "CMakeCache.txt").read_text()
    commands = compile_commands(tree)
    assert set(commands) == {"app.c", "steps.c", "child.cpp"}
    assert commands["steps.c"][1:-4] == commands["child.cpp"][1:-4] == \
        ["-Werror", "-Wall", "-pedantic"]
    build(tree, "all")
    assert not list(tree.glob("ticktrail/build/*"))
    assert "Total Tests: 0" in run("ctest", "-N", cwd=tree).stdout
    run("cmake", "--install", tree, "--prefix", tmp_path / "prefix")
    assert not (tmp_path / "prefix").exists()


@pytest.fixture(scope="module")
def small_project(tmp_path_factory):
    """Configures lines of CMake, in one tree so that the compiler is examined once."""
    source = tmp_path_factory.mktemp("small")
    (source / "main.c").write_text("int main(void) { return 0; }\n")
    (source / "inner").mkdir()

    def configure_lines(lines, *options, status=0, tree="tree", inner=""):
        (source / "inner" / "CMakeLists.txt").write_text(inner)
        (source / "CMakeLists.txt").write_text(
            "cmake_minimum_required(VERSION 3.10)\nproject(small C)\n"
            "add_executable(app main.c)\nadd_library(lib STATIC main.c)\n" + lines)
        result = configure(source, source / tree, f"-DCMAKE_PREFIX_PATH={BUILD}",
                           "-DCMAKE_C_COMPILER=gcc", "-DCMAKE_EXPORT_COMPILE_COMMANDS=ON", *options,
                           status=status)
        return source / tree, " ".join(result.stderr.split())

    return configure_lines


FOUND = 2 * "find_package(ticktrail REQUIRED)\ninclude(Gprof)\n"  # as in two folders


@pytest.mark.parametrize("switch", ["ON", "OFF"])
@pytest.mark.parametrize("call, message", [
    ("ticktrail_instrument(absent)", 'the target "absent" does not exist'),
    ("target_code_profiling(absent)", 'the target "absent" does not exist'),
    ("ticktrail_add_profile(absent)", 'the target "absent" does not exist'),
    ("swift_add_gprof(lib)", 'the target "lib" must be an executable'),
    ("ticktrail_add_profile(lib)", 'the target "lib" must be an executable'),
    ("ticktrail_instrument(app lib)", 'unknown argument "lib"'),
    ("ticktrail_instrument(ticktrail::ticktrail)", "compiles nothing"),
    ("ticktrail_add_profile(app GENERATE_REPORTS)", 'unknown argument "GENERATE_REPORTS"'),
    ("swift_add_gprof(app OFF)", 'unknown argument "OFF"'),
    ("swift_add_gprof(app NAME)", "NAME needs a value"),
    ("ticktrail_add_profile(app NAME ..)", "cannot name a target"),
    ("ticktrail_add_profile(app NAME all)", "cannot name a target")])
def test_mistakes_are_errors_at_configure_time(small_project, call, message, switch):
    _, stderr = small_project(FOUND + call, f"-DCODE_PROFILING={switch}", status=1)
    assert f"{call.split('(')[0]}: " in stderr and message in stderr


def run_targets(tree):
    listed = run("ninja", "-C", tree, "-t", "targets", "all").stdout
    return set(re.findall(r"^((?:profile|gprof|do-all)-[\w-]+):", listed, re.M))


def test_the_flags_are_those_of_the_command(tmp_path, compiler):
    tree = configure_sample(tmp_path, compiler, f"-DCMAKE_PREFIX_PATH={BUILD}",
                            "-DCMAKE_EXPORT_COMPILE_COMMANDS=ON")
    added = [word for word in compile_commands(tree)["steps.c"] if re.match("-[gfm]", word)]
    assert added == [word for word in hook_flags(compiler) if re.match("-[gfm]", word)]


def test_subprojects_and_cross_builds_get_flags_and_no_run_targets(small_project):
    calls = "ticktrail_add_profile(app)\nswift_add_gprof(app)\n"
    tree, _ = small_project(FOUND + calls, "-DCODE_PROFILING=ON")
    assert run_targets(tree) == {"profile-app", "profile-all", "gprof-app", "do-all-gprof"}
    for options, more in ((), dict(inner="project(inner C)\n" + calls)), \
                         (("-DCMAKE_SYSTEM_NAME=Linux",), dict(inner=calls, tree="cross")):
        tree, _ = small_project(FOUND + "add_subdirectory(inner)", "-DCODE_PROFILING=ON", *options,
                                **more)
        assert run_targets(tree) == set()
        build(tree, "app")
        assert "__return__" in run("nm", tree / "app").stdout


def test_without_the_option_a_run_says_that_it_has_no_hooks(small_project):
    tree, _ = small_project(FOUND + "ticktrail_instrument(app)\nticktrail_add_profile(app)",
                            "-DCODE_PROFILING=OFF")
    assert "without tracing hooks: CODE_PROFILING is off" in build(tree, "profile-app").stdout
    assert counts(report(tree / "profiling/ticktrail-reports/app/app.trail")) == {}


def test_a_copy_of_gprof_cmake_needs_ticktrail_only_for_profiling(small_project, tmp_path):
    shutil.copy(ROOT / "cmake" / "Gprof.cmake", tmp_path)
    lines = f'list(APPEND CMAKE_MODULE_PATH "{tmp_path}")\ninclude(Gprof)\nswift_add_gprof(app)'
    tree, _ = small_project(lines, "-DCODE_PROFILING=ON")
    assert run_targets(tree) == {"gprof-app", "do-all-gprof"}
    absent = "set(CMAKE_DISABLE_FIND_PACKAGE_ticktrail ON)\n"
    tree, _ = small_project(absent + lines, "-DCODE_PROFILING=OFF")
    assert run_targets(tree) == set()
    _, stderr = small_project(absent + lines, "-DCODE_PROFILING=ON", status=1)
    assert "CODE_PROFILING needs ticktrail" in stderr
