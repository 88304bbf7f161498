"""Builds and launches MPI programs under either of Debian's MPIs, on this machine alone.

    @pytest.mark.parametrize("mpi", MPIS, ids=str)
    def test_ring(mpi, tmp_path):
        job = mpi.record(tmp_path, mpi.compile("mpi/ring.c"))
        assert len(events(job.trails[0], "message")) == 10
"""

import dataclasses
import functools
import json
import shutil
import tempfile
from pathlib import Path

import harness

_compiled = tempfile.TemporaryDirectory(prefix="ticktrail-mpi-")


@dataclasses.dataclass
class Job:
    trails: list  # by rank
    returncode: int
    stdout: str
    stderr: str


@dataclasses.dataclass(frozen=True)
class Mpi:
    name: str
    rank_variable: str
    options: tuple
    settings: tuple

    def __str__(self):
        return self.name

    def tool(self, name):
        """The path of its mpicc, mpifort or mpirun."""
        path = shutil.which(f"{name}.{self.name}")
        harness.need(path, f"{name}.{self.name}")
        return path

    @functools.lru_cache(maxsize=None)
    def compile(self, *sources, hooks="none", flags=(), name=None):
        """As harness.compile_program(), for C or Fortran. `flags` is a tuple."""
        paths = [harness.PROGRAMS / source for source in sources]
        is_fortran = paths[0].suffix.lower() == ".f90"
        folder = Path(tempfile.mkdtemp(dir=_compiled.name))
        output = folder / (name or paths[0].stem)
        harness.run(self.tool("mpifort" if is_fortran else "mpicc"), "-O2", "-g", "-pthread",
                    f"-I{harness.BUILD / 'include'}",
                    *harness.hook_flags("gfortran" if is_fortran else "gcc", hooks), *paths, *flags,
                    "-o", output, cwd=folder, timeout=300)
        return output

    def launcher(self, ranks=4):
        """The words that go before a command."""
        return ["env", *self.settings, self.tool("mpirun"), *self.options, "-n", str(ranks)]

    def run(self, *command, ranks=4, **options):
        """With the options of harness.run()."""
        return harness.run(*self.launcher(ranks), *command, **{"timeout": 120, **options})

    def record(self, folder, *command, ranks=4, options=(), **run_options):
        """Records each rank into a file of its own, whatever `record` makes of a launcher."""
        script = (f'rank=${self.rank_variable}; exec "$0" record -o "$PWD/rank$rank" "$@"')
        result = self.run("sh", "-c", script, harness.TICKTRAIL, *options, "--", *command,
                          ranks=ranks, cwd=folder, **run_options)
        places = [Path(folder) / f"rank{rank}" for rank in range(ranks)]
        trails = [next(place.rglob("*.trail")) if place.is_dir() else place for place in places]
        return Job(trails, result.returncode, result.stdout, result.stderr)


# Ranks outnumber cores, so they yield when idle where they can. Nothing leaves the machine.
OPEN_MPI = Mpi("openmpi", "OMPI_COMM_WORLD_RANK",
               ("--oversubscribe", "--bind-to", "none", "--allow-run-as-root"),
               ("OMPI_MCA_pml=ob1", "OMPI_MCA_btl=self,vader", "OMPI_MCA_osc=sm,pt2pt",
                "OMPI_MCA_oob_tcp_if_include=lo", "OMPI_MCA_mpi_yield_when_idle=1",
                "OMPI_MCA_btl_vader_single_copy_mechanism=none", "OMPI_MCA_plm=isolated",
                "HWLOC_COMPONENTS=-opencl,-gl"))
MPICH = Mpi("mpich", "PMI_RANK", ("-launcher", "fork", "-hosts", "127.0.0.1", "-iface", "lo"),
            ("UCX_TLS=self,posix", "UCX_LOG_LEVEL=error", "HWLOC_COMPONENTS=-opencl,-gl"))
MPIS = [OPEN_MPI, MPICH]


def events(trail, kind):
    """The trail's events of one kind, such as "call", "message" or "awaited", as dictionaries."""
    lines = harness.run(harness.BUILD / "tests" / "list_events", trail).stdout.splitlines()
    return [json.loads(line) for line in lines if line.startswith(f'{{"kind":"{kind}"')]
