"""`cmake --install`, and what comes with it. tests/install/check.py has the packages."""

import os
import re
import shlex
import shutil
from pathlib import Path

import pytest

from harness import BUILD, PROGRAMS, ROOT, compile_program, counts, need, report, run, ticktrail

BASH_COMPLETION = Path("/usr/share/bash-completion/bash_completion")


def install(prefix, *options, **more):
    # Everything is in that component. Naming it spares the manifest of a real installation.
    run("cmake", "--install", BUILD, "--prefix", prefix, "--component", "Unspecified", *options,
        **more)
    return prefix


@pytest.fixture(scope="module")
def prefix(tmp_path_factory):
    """An installation that was stripped, and then moved."""
    folder = tmp_path_factory.mktemp("install")
    return install(folder / "first", "--strip").rename(folder / "moved")


def commands():
    listing = ticktrail("--help").stdout.split("Commands:\n")[1].split("\n\n")[0]
    return [line.split()[0] for line in listing.splitlines()]


def test_version_is_the_projects():
    version = re.search(r"project\(ticktrail VERSION (\S+)", (ROOT / "CMakeLists.txt").read_text())
    assert ticktrail("--version").stdout == f"ticktrail {version[1]}\n"
    assert "--version" in ticktrail("--help").stdout


def test_help_of_a_command():
    assert ticktrail("help", "report").stdout == ticktrail("report", "--help").stdout
    assert "unknown command 'repot'" in ticktrail("help", "repot", status=2).stderr


def test_every_plugin_is_installed(prefix):
    assert sorted(os.listdir(prefix / "lib/ticktrail")) == \
        sorted(os.listdir(BUILD / "lib/ticktrail"))


def test_view_serves_the_timeline(prefix, tmp_path):
    trail = ROOT / "tests/fixtures/gpu/mixed.trail"
    run(prefix / "bin/ticktrail", "view", trail, cwd=tmp_path,
        env={"BROWSER": PROGRAMS / "install/browser.py"})
    ticktrail("export", trail, "-o", tmp_path / "exported.pftrace")
    assert (tmp_path / "viewed.pftrace").read_bytes() == \
        (tmp_path / "exported.pftrace").read_bytes()


def test_destdir_stages_the_files(tmp_path):
    install("/opt/ticktrail", "--strip", env={"DESTDIR": tmp_path})
    sections = run("readelf", "--sections", "--wide",
                   tmp_path / "opt/ticktrail/lib/ticktrail/libticktrail-runtime.so").stdout
    assert ".symtab" in sections and ".debug_info" not in sections


def record_fib(prefix, folder, program, **options):
    return run(prefix / "bin/ticktrail", "record", "-o", "run.trail", "--", program, 10, cwd=folder,
               **options)


def pkg_config(prefix, *arguments):
    return shlex.split(run("pkg-config", *arguments,
                           env={"PKG_CONFIG_PATH": prefix / "share/pkgconfig"}).stdout)


def test_pkg_config_gives_the_commands_flags(prefix, tmp_path, compiler):
    flags = pkg_config(prefix, "--cflags", "--libs", f"ticktrail-{compiler}")
    expected = run(prefix / "bin/ticktrail", "flags", compiler).stdout.split()
    assert sorted(flag.replace("share/pkgconfig/../../", "") for flag in flags) == \
        sorted(flag for flag in expected if "unused-arguments" not in flag)
    run(compiler, "-O2", PROGRAMS / "fib.c", *flags, "-o", tmp_path / "fib")
    record_fib(prefix, tmp_path, "./fib")
    assert counts(report(tmp_path / "run.trail")) == {"main": 1, "fib": 177}


def test_pkg_config_for_markers_alone(prefix, tmp_path):
    assert ["ticktrail", *pkg_config(prefix, "--modversion", "ticktrail")] == \
        ticktrail("--version").stdout.split()
    run("gcc", "-static", "-pthread", PROGRAMS / "install/meet.c", "-o", tmp_path / "meet",
        *pkg_config(prefix, "--cflags", "--libs", "ticktrail"))
    record_fib(prefix, tmp_path, "./meet")
    profile = report(tmp_path / "run.trail")
    assert (counts(profile), counts(profile, "ranges")) == ({}, {"spinning": 1})


def test_a_prefix_with_a_space(tmp_path):
    prefix = install(tmp_path / "my tools")
    assert "Move it to a path with no space" in run(prefix / "bin/ticktrail", "flags",
                                                    status=1).stderr
    run("gcc", "-O2", PROGRAMS / "fib.c", "-o", tmp_path / "fib",
        *pkg_config(prefix, "--cflags", "--libs", "ticktrail-gcc"))
    record_fib(prefix, tmp_path, "./fib")
    assert counts(report(tmp_path / "run.trail")) == {"main": 1, "fib": 177}


def test_a_prefix_with_a_colon(tmp_path):
    prefix = install(tmp_path / "a:b")
    result = record_fib(prefix, tmp_path, compile_program("fib.c"), status=125)
    assert f"cannot preload from {prefix}/lib/ticktrail. Move ticktrail" in result.stderr


def test_a_link_to_the_command_finds_its_files(prefix, tmp_path):
    (tmp_path / "bin").mkdir()
    (tmp_path / "bin/ticktrail").symlink_to(prefix / "bin/ticktrail")
    record_fib(tmp_path, tmp_path, compile_program("fib.c"))
    assert counts(report(tmp_path / "run.trail")) == {"main": 1, "fib": 177}


def test_man_pages_have_every_word_of_the_help(prefix):
    need(shutil.which("man") and (prefix / "share/man").exists(), "man or help2man")
    for command in [[], *([name] for name in commands())]:
        page = prefix / "share/man/man1" / ("-".join(["ticktrail", *command]) + ".1")
        shown = run("man", "--warnings", "--local-file", page,
                    env={"MANWIDTH": 300, "LC_ALL": "C", "MANOPT": ""})
        assert shown.stderr == ""
        words = set(ticktrail(*command, "--help").stdout.split())
        assert words - set(shown.stdout.split()) <= {"Usage:", "Options:", "Example:", "Examples:"}


def complete(prefix, folder, line):
    """What bash offers at the end of `ticktrail LINE`."""
    need(BASH_COMPLETION.exists(), "bash-completion")
    words = ["ticktrail", *re.findall(r"=|[^ =]+", line), *([""] if line[-1:] in " " else [])]
    script = """. "$1"; . "$2"; COMP_LINE=$3; COMP_POINT=${#3}; shift 3
                COMP_WORDS=("$@"); COMP_CWORD=$(($# - 1))
                compopt() { :; }
                _ticktrail ticktrail; printf '%s\\n' "${COMPREPLY[@]}" """
    result = run("bash", "-c", script, "bash", BASH_COMPLETION,
                 prefix / "share/bash-completion/completions/ticktrail", f"ticktrail {line}",
                 *words, cwd=folder, env={"PATH": f"{prefix}/bin:/usr/bin:/bin"})
    assert result.stderr == ""
    return set(result.stdout.splitlines()) - {""}


def test_completion_offers_every_command_and_option(prefix, tmp_path):
    assert complete(prefix, tmp_path, "") == set(commands())
    for command in commands():
        text = ticktrail(command, "--help").stdout
        listed = re.findall(r"^ {2,6}(?:-\w, )?(--[\w-]+)", text, re.MULTILINE)
        assert complete(prefix, tmp_path, f"{command} --") == {"--help", *listed}


@pytest.mark.parametrize("line, expected", [
    ("re", {"record", "report"}),
    ("--v", {"--version"}),
    ("flags c", {"clang"}),
    ("record --sampler ", {"auto", "perf", "timer", "off"}),
    ("record --hot=c", {"count"}),
    ("record --delay 1s --no-t", {"--no-tsc"}),
    ("record --only=f --no-t", {"--no-tsc"}),
    ("record --debug-dir ", {"folder"}),
    ("record --delay ", set()),
    ("record -o a", {"app.trail"}),
    ("record -o x.trail -- ticktrai", {"ticktrail"}),
    ("record --no-tsc ticktrai", {"ticktrail"}),
    ("record -- ticktrail doc", {"doctor"}),
    ("report a", {"app.trail"}),
    ("report --format ", {"text", "json", "csv"}),
    ("report --sort ", {"self", "total", "calls", "name"}),
    ("export app.trail --to per", {"perfetto"}),
    ("diff a", {"app.trail"}),
    ("doctor ", set()),
    ("nonsense ", set()),
])
def test_completion_of_values(prefix, tmp_path, line, expected):
    (tmp_path / "app.trail").touch()
    (tmp_path / "folder").mkdir()
    assert complete(prefix, tmp_path, line) == expected
