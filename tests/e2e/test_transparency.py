"""The loader, signals, the terminal and pipes work as they do without ticktrail."""

import ctypes
import os
import pty
import re
import select
import shutil
import signal
import subprocess

import pytest

import harness
from harness import TICKTRAIL, compile_program, counts, record, report, run
from recording import IS_SANITIZED, Steps, paths, state_of, steps_program, wait_until


def odd_surroundings():
    signal.signal(signal.SIGCHLD, signal.SIG_IGN)
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGUSR1])
    os.umask(0o077)
    os.close(0)
    os.close(2)


def every_signal_ignored():
    """That includes glibc's own two, which posix_spawn() leaves ignored and sigaction() refuses."""
    rt_sigaction, ignore = 13, (ctypes.c_ulong * 4)(int(signal.SIG_IGN))
    # ASan takes these in a sanitized ticktrail, before that can see how they were set.
    taken = {signal.SIGBUS, signal.SIGFPE, signal.SIGSEGV} if IS_SANITIZED else set()
    for number in set(range(1, signal.NSIG)) - taken:
        ctypes.CDLL(None).syscall(rt_sigaction, number, ignore, None, 8)


def with_timers_handler(status):
    """Only /proc shows it: signal 33 is caught, and so not ignored."""
    def change(match):
        mask = int(match[2], 16) & ~(1 << 32) | (match[1] == "SigCgt") << 32
        return f"{match[1]}:\t{mask:016x}"
    return re.sub(r"(SigCgt|SigIgn):\t(\w+)", change, status)


@pytest.mark.parametrize("sampler", ["perf", "timer", "off"])
@pytest.mark.parametrize("prepare", [None, odd_surroundings, every_signal_ignored])
def test_descriptors_signals_and_threads(tmp_path, prepare, sampler):
    program = compile_program("record/surroundings.c")
    expected = run(program, preexec_fn=prepare).stdout
    recording = record(tmp_path, program, options=("--sampler", sampler), preexec_fn=prepare,
                       status=None)
    if sampler == "perf" and recording.returncode == 125:
        pytest.skip("this machine refuses perf events")
    if sampler == "timer":
        expected = with_timers_handler(expected)
    assert (recording.returncode, recording.stdout) == (0, expected)
    assert report(recording.trail)["complete"]


def test_dlopen_searches_the_programs_runpath(tmp_path):
    folder = harness.compile_library("plugin_a.c").parent
    program = compile_program("record/surroundings.c", flags=[f"-Wl,-rpath,{folder}"])
    assert paths(record(tmp_path, program, "plugin_a.so").trail) == {"main": 1, "main/work_a": 1}


@pytest.mark.parametrize("flags", [[], ["-nostartfiles"]], ids=str)
def test_traced_library_in_an_untraced_program(tmp_path, flags):
    program = compile_program("record/surroundings.c", hooks="none")
    library = harness.compile_library("plugin_a.c", flags=flags)
    assert paths(record(tmp_path, program, library).trail) == {"work_a": 1}


def test_started_through_the_loader(tmp_path):
    trail = record(tmp_path, "/lib64/ld-linux-x86-64.so.2", compile_program("static_link.c")).trail
    assert paths(trail) == {"main": 1, "main/leaf": 1000}


@pytest.mark.skipif(IS_SANITIZED, reason="a sanitized ticktrail refuses a preload itself")
def test_own_preload(tmp_path):
    library = harness.compile_library("record/own_preload.c")
    recording = record(tmp_path, compile_program("static_link.c"), env={"LD_PRELOAD": library})
    assert recording.stdout == "[ok]\n"
    assert paths(recording.trail) == {"main": 1, "main/leaf": 1000, "main/puts": 1}


@pytest.mark.parametrize("sanitizer", ["address", "thread", "undefined"])
@pytest.mark.parametrize("source", ["longjmp.c", "fork.c", "many_threads.c"])
def test_sanitized_program(tmp_path, compiler, sanitizer, source):
    program = compile_program(source, compiler=compiler, flags=[f"-fsanitize={sanitizer}"])
    # Older sanitizers cannot start under all of a new kernel's address randomization.
    recording = record(tmp_path, "setarch", "-R", program)
    assert recording.stdout == "ok\n"
    assert recording.stderr.count("\n") == 1 + ("CPU-time timers" in recording.stderr)
    expected = paths(record(tmp_path, compile_program(source), name="plain.trail").trail)
    assert {path: calls for path, calls in paths(recording.trail).items()
            if "_sub_" not in path and "san." not in path} == expected


def test_address_sanitizer_still_finds_faults(tmp_path, compiler):
    program = compile_program("record/overflow.c", compiler=compiler, flags=["-fsanitize=address"])
    recording = record(tmp_path, "setarch", "-R", program, status=42,
                       env={"ASAN_OPTIONS": "exitcode=42"})
    assert "heap-buffer-overflow" in recording.stderr
    assert counts(report(recording.trail))["overrun"] == 1


@pytest.mark.parametrize("linker", ["bfd", "gold"])
@pytest.mark.parametrize("static", [[], ["-static"]], ids=str)
def test_flags_given_twice_and_in_separate_steps(tmp_path, compiler, linker, static):
    flags = harness.hook_flags(compiler)
    run(compiler, "-Werror", "-O2", *flags, "-c", harness.PROGRAMS / "static_link.c", cwd=tmp_path)
    run(compiler, "-Werror", f"-fuse-ld={linker}", *static, *flags, "static_link.o", *flags,
        "-Wl,--gc-sections", cwd=tmp_path)
    assert run("./a.out", cwd=tmp_path).stdout == "ok\n"
    assert not (tmp_path / "gmon.out").exists()
    assert paths(record(tmp_path, "./a.out").trail) == {"main": 1, "main/leaf": 1000}


def test_runtime_calls_little_of_the_c_library():
    """Anything more could use vector registers, set errno, or be the program's own version."""
    listing = run("nm", "-Du", harness.BUILD / "lib/ticktrail/libticktrail-runtime.so").stdout
    used = {line.split()[1].split("@")[0] for line in listing.splitlines() if " U " in line}
    assert used - {"__environ", "__tls_get_addr"} == {
        "__errno_location", "__libc_stack_end", "__register_atfork", "dl_iterate_phdr", "dladdr",
        "dlerror", "dlsym", "dlvsym", "environ", "getauxval", "pthread_key_create",
        "pthread_setspecific"}


def test_an_older_loader_does_not_give_older_functions(tmp_path):
    program = compile_program("record/old_dlsym.c", hooks="none", flags=["-rdynamic"])
    script = tmp_path / "no-interpreter"
    script.write_text("true\n")
    script.chmod(0o755)
    assert run(program, script).stdout == "ok\n"
    assert record(tmp_path, program, script, options=("--waits", "locks")).stdout == "ok\n"


def test_installed_under_a_path_with_a_space(tmp_path):
    for part in "bin", "lib":
        shutil.copytree(harness.BUILD / part, tmp_path / "my tools" / part)
    moved = tmp_path / "my tools/bin/ticktrail"
    run(moved, "record", "--", compile_program("static_link.c"), cwd=tmp_path)
    assert paths(tmp_path / "static_link.trail") == {"main": 1, "main/leaf": 1000}
    assert "a shell would split" in run(moved, "flags", status=1).stderr


@pytest.mark.parametrize("to_group", [False, True])
@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGHUP, signal.SIGUSR2,
                                    signal.SIGRTMIN + 1])
def test_each_signal_arrives_once(tmp_path, number, to_group):
    with Steps(tmp_path) as steps:
        steps.do(f"catch {number}", f"catch {signal.SIGRTMAX}")
        for sent in range(1, 4):
            (os.killpg if to_group else os.kill)(steps.recorder.pid, number)
            # Once this later one has been passed on, so has any copy of the first.
            os.kill(steps.recorder.pid, signal.SIGRTMAX)
            wait_until(lambda: steps.do(f"caught {signal.SIGRTMAX}") == str(sent))
            assert steps.do(f"caught {number}") == str(sent)
        steps.finish()


def test_fatal_signal_to_the_recorder_ends_both(tmp_path):
    with Steps(tmp_path) as steps:
        steps.do("leaf 5")
        steps.recorder.terminate()
        assert steps.recorder.wait(30) == -signal.SIGTERM
        assert steps.counts() == {"main": 1, "leaf": 5} and report(steps.trail)["complete"]


@pytest.mark.parametrize("continues", ["recorder", "program"])
def test_a_stop_shows_in_the_wait_status(tmp_path, continues):
    with Steps(tmp_path) as steps:
        steps.send(f"raise {signal.SIGSTOP}")
        _, status = os.waitpid(steps.recorder.pid, os.WUNTRACED)
        assert os.WIFSTOPPED(status) and os.WSTOPSIG(status) == signal.SIGSTOP
        os.kill(steps.pid if continues == "program" else steps.recorder.pid, signal.SIGCONT)
        steps.answer()
        steps.do("leaf 1000000")
        steps.finish()
        assert steps.counts() == {"main": 1, "leaf": 1000000}


class Terminal:
    def __init__(self, folder):
        self.pid, self.fd = pty.fork()
        if not self.pid:
            os.chdir(folder)
            os.execvpe("bash", ["bash", "--norc", "--noediting", "-i"],
                       {**os.environ, "PS1": "ready> ", "HISTFILE": ""})
        self.type("", "ready> ")

    def type(self, keys, awaited):
        os.write(self.fd, keys.encode())
        seen = ""
        while awaited not in seen:
            assert select.select([self.fd], [], [], 30)[0], f"no {awaited!r} in {seen!r}"
            seen += os.read(self.fd, 1).decode(errors="replace")
        return seen


# timeout(1) puts itself in a new process group, unless it leads one already.
@pytest.mark.parametrize("prefix", ["", "timeout 60"])
def test_job_control_and_ctrl_c_in_a_shell(tmp_path, prefix):
    terminal = Terminal(tmp_path)
    try:
        command = f"{TICKTRAIL} record -o run.trail -- {prefix} {steps_program()}\n"
        pid = int(terminal.type(command + "pid\n", " done").split()[-2])
        assert "Stopped" in terminal.type("\x1a", "ready> ")
        wait_until(lambda: state_of(pid) == "T")
        terminal.type("fg\n", "steps")
        terminal.type("leaf 7\n", "done")
        assert "8 calls" in terminal.type("\x03", "ready> ")
        terminal.type("echo status $?\n", "status 130")
    finally:
        os.close(terminal.fd)
        os.waitpid(terminal.pid, 0)
    assert paths(tmp_path / "run.trail") == {"main": 1, "main/leaf": 7}


def test_pipes_close_when_the_program_closes_them(tmp_path):
    read_end, write_end = os.pipe()
    script = f"echo hello; exec >&- {write_end}>&-; read line; exit 3"
    with subprocess.Popen([TICKTRAIL, "record", "--", "bash", "-c", script], cwd=tmp_path,
                          stdin=subprocess.PIPE, stdout=subprocess.PIPE,
                          pass_fds=[write_end]) as recorder:
        os.close(write_end)
        assert recorder.stdout.read() == b"hello\n" and os.read(read_end, 1) == b""
        assert recorder.poll() is None
    os.close(read_end)
    assert recorder.returncode == 3


def test_broken_pipe(tmp_path):
    script = '"$0" record -- yes 2>&1 | grep -vm1 "$1"; echo "${PIPESTATUS[0]}"'
    result = run("bash", "-c", script, TICKTRAIL, harness.TIMER_NOTICE, cwd=tmp_path)
    assert result.stdout == "y\n141\n"
    assert report(tmp_path / "yes.trail")["complete"]


def test_a_tool_reaches_the_cupti_that_it_was_linked_to_and_unloads(tmp_path):
    def build(name, *flags):
        harness.run("gcc", *flags, "-o", tmp_path / name)
        return tmp_path / name

    source, library = harness.PROGRAMS / "cuda" / "versions.c", ["-shared", "-fPIC"]
    for major in 12, 13:
        (tmp_path / "map").write_text(f"libcupti.so.{major} {{ global: *; }};")
        build(f"{major}.so", source, *library, f"-DMAJOR={major}",
              f"-Wl,--version-script={tmp_path / 'map'}")
    command = (build("program", source, "-ldl"), tmp_path / "12.so",
               build("tool.so", source, *library, "-DTOOL", tmp_path / "13.so"))
    assert harness.record(tmp_path, *command).stdout == harness.run(*command).stdout == \
        "run 1 with CUPTI 13\n" * 2
