"""`make check-install`: each way of installing gives a ticktrail that an ordinary user can use.

The working tree goes into a git repository, and all three are made in a clone of that, which is
deleted before any of them runs. Everything stays in one temporary folder.
"""

import json
import os
import re
import shutil
import tarfile
import tempfile
from pathlib import Path

import pytest

from harness import PROGRAMS, ROOT, counts, run
from mpi import OPEN_MPI

NOBODY = 65534
ORDINARY = dict(user=NOBODY, group=NOBODY, extra_groups=[]) if os.geteuid() == 0 else {}
NATIVE = ["clone", "deb", "tarball"]
OLD_GLIBC = "tarball on glibc 2.28"


@pytest.fixture(scope="module")
def top():
    # pytest's own folders are closed to other users.
    old_mask = os.umask(0o022)
    with tempfile.TemporaryDirectory(prefix="ticktrail-install-") as folder:
        os.chmod(folder, 0o755)
        yield Path(folder)
    os.umask(old_mask)


def clone_working_tree(top):
    origin = top / "origin.git"
    run("git", "init", "--bare", origin)
    git = ("git", f"--git-dir={origin}", f"--work-tree={ROOT}", "-c", "user.name=test",
           "-c", "user.email=test@example.invalid", "-c", "commit.gpgsign=false")
    run(*git, "add", "--all", cwd=ROOT)
    run(*git, "commit", "--message", "The working tree", cwd=ROOT)
    run("git", "clone", origin.as_uri(), top / "source")
    return top / "source"


@pytest.fixture(scope="module")
def built(top):
    """Leaves clone/, ticktrail.deb, ticktrail.tar.gz and glibc 2.28's sysroot/ in the folder."""
    source = clone_working_tree(top)
    environment = {"MAKEFLAGS": "", "DESTDIR": "", "CONDA_PKGS_DIRS": top / "conda"}
    for goal in ("install", f"PREFIX={top / 'clone'}"), ("deb",), ("tarball",):
        result = run("make", "BUILD=build", *goal, cwd=source, env=environment, timeout=1200,
                     status=None)
        assert result.returncode == 0, result.stdout[-6000:] + result.stderr
    for pattern, name in [("*.deb", "ticktrail.deb"), ("*.tar.gz", "ticktrail.tar.gz"),
                          ("tarball/libraries/*/sysroot", "sysroot")]:
        [path] = (source / "build").glob(pattern)
        path.rename(top / name)
    shutil.rmtree(source)
    return top


def dpkg(root, *arguments):
    """With a copy of the machine's list of packages, against which it checks dependencies."""
    database = root / "var/lib/dpkg"
    if not database.exists():
        for folder in "info", "updates":
            (database / folder).mkdir(parents=True)
        for name in "status", "arch", "info/format":
            if Path("/var/lib/dpkg", name).exists():
                shutil.copy(Path("/var/lib/dpkg", name), database / name)
        # It is all that CPack's scripts run, and would rewrite the machine's cache.
        (root / "ldconfig").symlink_to(shutil.which("true"))
    run("dpkg", f"--root={root}", f"--log={database / 'log'}", "--force-not-root",
        "--force-script-chrootless", "--path-include=*", *arguments,
        env={"PATH": f"{root}:/usr/sbin:/usr/bin:/sbin:/bin"})


def unpack(top, name):
    (top / name).mkdir()
    run("tar", "-xf", top / "ticktrail.tar.gz", "-C", top / name, "--strip-components=1")
    return top / name


@pytest.fixture(scope="module")
def prefixes(built):
    dpkg(built / "root", "--install", built / "ticktrail.deb")
    old = unpack(built, "old")
    # Started by hand, the loader is /proc/self/exe, from which the command finds its files.
    shutil.copy(built / "sysroot/lib64/ld-2.28.so", old / "bin")
    return {"clone": built / "clone", "deb": built / "root/usr",
            "tarball": unpack(built, "tarball"), OLD_GLIBC: old}


class User:
    """An ordinary one, at home in an empty folder."""

    def __init__(self, top, prefix):
        self.home = Path(tempfile.mkdtemp(dir=top))
        if ORDINARY:
            os.chown(self.home, NOBODY, NOBODY)
        self.prefix = prefix
        self.command = [prefix / "bin/ticktrail"]
        self.compiler = ["gcc", "-O2", "-pthread", f"-I{prefix / 'include'}"]
        if (loader := prefix / "bin/ld-2.28.so").exists():
            sysroot = top / "sysroot"
            self.command[:0] = [loader, "--library-path", sysroot / "lib64"]
            self.compiler += [f"--sysroot={sysroot}", f"-B{sysroot}/usr/lib64",
                              f"-L{sysroot}/usr/lib64", f"-Wl,--dynamic-linker={loader}",
                              f"-Wl,--disable-new-dtags,-rpath,{sysroot}/lib64",
                              # This machine's static libgcc wants it, to throw exceptions.
                              "-Wl,--defsym=_dl_find_object=0"]

    def run(self, *command):
        return run("env", "-i", "PATH=/usr/bin:/bin", f"HOME={self.home}", *command, cwd=self.home,
                   **ORDINARY).stdout

    def ticktrail(self, *arguments):
        return self.run(*self.command, *arguments)

    def take(self, program):
        return shutil.copy(PROGRAMS / program, self.home)

    def compile(self, source, *flags):
        self.run(*self.compiler, self.take(source), *flags, "-o", "app")

    def report(self, path):
        profile = json.loads(self.ticktrail("report", "--format", "json", path))
        assert profile["complete"] and profile["lost"] == 0
        return profile

    def profile(self, *arguments):
        self.ticktrail("record", "-o", "app.trail", *arguments)
        return self.report("app.trail")


@pytest.fixture(params=[*NATIVE, OLD_GLIBC])
def user(request, top, prefixes):
    user = User(top, prefixes[request.param])
    assert user.run("id", "-u") != "0\n"
    return user


@pytest.mark.parametrize("link", [(), ("-static",)], ids=["dynamic", "static"])
def test_traces_reports_and_exports(user, link):
    user.compile("fib.c", *user.ticktrail("flags").split(), *link)
    assert counts(user.profile("--", "./app", 20)) == {"main": 1, "fib": 21891}
    assert re.search(r" 21,891 .* fib +fib\.c:10\n", user.ticktrail("report", "app.trail"))
    user.ticktrail("export", "app.trail", "-o", "app.pftrace")
    assert (user.home / "app.pftrace").stat().st_size > 21891
    user.ticktrail("export", "app.trail", "-o", "app.sqlite")
    assert run("sqlite3", user.home / "app.sqlite",
               "SELECT count(*) FROM calls WHERE name = 'fib'").stdout == "21891\n"
    user.ticktrail("export", "app.trail", "-o", "app.html")
    assert re.search(r"\b21891\b", (user.home / "app.html").read_text())
    user.run(f"BROWSER={user.take('install/browser.py')}", *user.command, "view", "app.trail")
    assert (user.home / "viewed.pftrace").read_bytes() == (user.home / "app.pftrace").read_bytes()


@pytest.mark.parametrize("sampler", ["auto", "timer"])
def test_samples_markers_and_waits(user, sampler):
    user.compile("install/meet.c", "-g")
    profile = user.profile("--sampler", sampler, "--waits", "locks", "--", "./app")
    assert max(profile["samples"], key=lambda row: row["self"])["name"] == "spin"
    assert counts(profile, "ranges") == {"spinning": 1}
    assert "pthread_join" in user.ticktrail("report", "--waits", "app.trail")


@pytest.mark.parametrize("user", NATIVE, indirect=True)
def test_records_an_mpi_job(user):
    user.run(OPEN_MPI.tool("mpicc"), user.take("mpi/ring.c"), "-o", "app")
    user.run(*OPEN_MPI.launcher(2), *user.command, "record", "-o", "job", "--", "./app")
    assert counts(user.report("job"), "api_calls") == {
        "MPI_Init": 2, "MPI_Send": 6, "MPI_Recv": 6, "MPI_Allreduce": 6, "MPI_Barrier": 2,
        "MPI_Finalize": 2}


@pytest.mark.parametrize("user", NATIVE, indirect=True)
def test_records_openmp(user):
    user.run("clang", "-g", "-fopenmp", f"-I{user.prefix / 'include'}",
             user.take("openmp/scenes.c"), "-o", "app")
    calls = counts(user.profile("--", "env", "OMP_WAIT_POLICY=passive", "./app", "regions"),
                   "api_calls")
    assert [calls[name] for name in calls if name.startswith("omp parallel in solve")] == [10]


def test_the_old_glibc_is_really_the_one_that_runs(top, prefixes):
    user = User(top, prefixes[OLD_GLIBC])
    user.compile("fib.c")
    for arguments in ("record", "--", "./app", 1), ("export", "app.trail", "-o", "app.sqlite"):
        user.run("LD_DEBUG=files", "LD_DEBUG_OUTPUT=loader", *user.command, *arguments)
    loaded = {os.path.normpath(path) for log in user.home.glob("loader.*")
              for path in re.findall(r"calling init: (.*)", log.read_text())}
    assert f"{top}/sysroot/lib64/libc.so.6" in loaded
    assert f"{user.prefix}/lib/ticktrail/libticktrail-runtime.so" in loaded
    assert f"{user.prefix}/lib/ticktrail/bundled/libsqlite3.so.0" in loaded
    assert [path for path in loaded if not path.startswith(str(top))] == []


def test_every_file_of_the_tarball_needs_only_glibc_2_28(top, prefixes):
    check = ROOT / "packaging/check-glibc"
    run(check, "2.28", prefixes["tarball"])
    assert "bin/ticktrail has NEEDED libdw" in run(check, "2.28", top / "clone", status=1).stderr
    assert "ticktrail needs GLIBC_2.2" in run(check, "2.17", prefixes["tarball"], status=1).stderr
    # The loader knows more than the versions say. It leaves Python's symbols to the interpreter.
    lib = top / "sysroot/lib64"
    guests = prefixes["tarball"] / "lib/ticktrail"
    for library in guests / "view-server", *guests.glob("*-*.so"):
        result = run(lib / "ld-2.28.so", "--library-path", lib, library,
                     env={"LD_TRACE_LOADED_OBJECTS": 1, "LD_WARN": 1, "LD_BIND_NOW": 1})
        assert f"{lib}/libc.so.6" in result.stdout
        assert re.findall(r"undefined symbol: (?!_?Py)\w+|.*not found",
                          result.stdout + result.stderr) == [], library


def files_of(prefix):
    return {str(path.relative_to(prefix)).removesuffix(".gz")
            for path in prefix.rglob("*") if path.is_file()}


def test_all_have_the_same_files_and_the_tarball_its_licences(prefixes):
    clone, deb, tarball = (files_of(prefixes[name]) for name in NATIVE)
    licences = {name for name in tarball if name.startswith("share/doc/ticktrail/licenses/")}
    assert clone == deb == tarball - licences - {"lib/ticktrail/bundled/libsqlite3.so.0",
                                                 "lib/ticktrail/bundled/libevent-2.1.so.7"}
    assert "share/man/man1/ticktrail-record.1" in clone
    for plugin in "kokkos mpi nccl nvtx opencl openmp python rocm waits".split():
        assert f"lib/ticktrail/libticktrail-{plugin}.so" in clone
    if run(ROOT / "scripts/cuda-root").stdout:
        assert {f"lib/ticktrail/libticktrail-{plugin}.so"
                for plugin in ("cuda", "counters", "patch")} <= clone
    for library in ("bzip2 elfutils libdeflate libevent libiberty libjansson liblzma libutf8proc "
                    "sysroot xxhash zlib zstd").split():
        assert any(f"/licenses/{library}" in name for name in licences), library


def test_the_tarball_unpacks_into_one_folder_that_all_can_read(built):
    with tarfile.open(built / "ticktrail.tar.gz") as archive:
        members = archive.getmembers()
    [folder] = {member.name.split("/")[0] for member in members}
    assert re.fullmatch(r"ticktrail-[\d.]+-linux-x86_64", folder)
    assert {(member.uid, member.mode) for member in members} == {(0, 0o644), (0, 0o755)}


def test_the_deb_depends_on_its_libraries_and_on_no_vendor(built):
    depends = run("dpkg-deb", "--field", built / "ticktrail.deb", "Depends").stdout
    assert {"libc6", "libdw1", "libjansson4", "libsqlite3-0", "libzstd1"} <= {
        item.split()[0].removesuffix("t64") for item in depends.split(",")}
    assert not re.search("cuda|cupti|nvidia|nccl|mpi|hip|roc[mtp]|opencl|python", depends)


def test_the_deb_can_be_removed(built):
    root = built / "removal"
    dpkg(root, "--install", built / "ticktrail.deb")
    assert "bin/ticktrail" in files_of(root / "usr")
    dpkg(root, "--purge", "ticktrail")
    assert files_of(root / "usr") == set()
