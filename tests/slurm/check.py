"""`make check-slurm`: jobs under Debian's Slurm, on a private cluster of one node. Needs root."""

import os
from pathlib import Path

import pytest

import harness
from harness import counts, report
from mpi import MPICH, MPIS, OPEN_MPI
from ranks import ranks_of

BATCH = """#!/bin/sh -eu
"$TICKTRAIL" record -o batch.trail -- "$FIB" 5
srun -n 4 "$TICKTRAIL" record -o run -- "$FIB" 6 2>first.err
srun -n 3 "$TICKTRAIL" record -o run -- "$FIB" 7
srun -n 4 --mpi=pmi2 "$TICKTRAIL" record -o mpich -- "$MPICH_RING" >mpich.out
srun -n 4 --mpi=pmix "$TICKTRAIL" record -o openmpi -- "$OPEN_MPI_RING" >openmpi.out
srun -n 3 "$TICKTRAIL" export mpich --split 2>split.err
"""

SESSION = """
sbatch --wait -n 4 --output=batch.out batch || { cat batch.out >&2; exit 1; }
salloc -n 2 srun --interactive --preserve-env "$TICKTRAIL" record -o shell.trail -- "$FIB" 5
"""


@pytest.fixture(scope="module")
def home(tmp_path_factory):
    # Those of a real cluster, if we are on one, would outrank the private configuration.
    for name in list(os.environ):
        if name.startswith(("SLURM", "SBATCH_", "SALLOC_", "SRUN_", "SINFO_")):
            del os.environ[name]
    home = tmp_path_factory.mktemp("slurm")
    (home / "batch").write_text(BATCH)
    env = {"TICKTRAIL": harness.TICKTRAIL, "FIB": harness.compile_program("fib.c"),
           "MPICH_RING": MPICH.compile("mpi/ring.c"),
           "OPEN_MPI_RING": OPEN_MPI.compile("mpi/ring.c"),
           **dict(setting.split("=", 1) for mpi in MPIS for setting in mpi.settings)}
    harness.run(Path(__file__).with_name("cluster"), "sh", "-euc", SESSION, cwd=home, env=env,
                timeout=300)
    return home


def test_each_step_has_a_folder(home):
    assert sorted(str(path.relative_to(home / "run")) for path in (home / "run").glob("*/*")) == [
        *(f"slurm-1.0/rank-{rank}.trail" for rank in range(4)),
        *(f"slurm-1.1/rank-{rank}.trail" for rank in range(3))]
    assert counts(report(home / "run")) == {"main": 3, "fib": 3 * 41}
    assert counts(report(home / "run" / "slurm-1.0")) == {"main": 4, "fib": 4 * 25}
    assert (home / "first.err").read_text().count("Next: ticktrail report run") == 1


@pytest.mark.parametrize("name", ["batch.trail", "shell.trail"])
def test_a_batch_script_or_an_allocation_s_shell_is_no_job(home, name):
    assert (home / name).is_file()
    profile = report(home / name)
    assert counts(profile) == {"main": 1, "fib": 15} and "job" not in profile


@pytest.mark.parametrize("name, step", [("mpich", "slurm-1.2"), ("openmpi", "slurm-1.3")])
def test_srun_starts_an_mpi_program(home, name, step):
    assert (home / f"{name}.out").read_text() == "sum 6\n"
    assert [path.name for path in (home / name).iterdir()] == [step]
    profile = report(home / name)
    assert profile["complete"] and ranks_of(profile) == [0, 1, 2, 3]
    assert profile["job"]["matrix"] == [
        {"from": rank, "to": (rank + 1) % 4, "messages": 3, "bytes": 1200} for rank in range(4)]


def test_tasks_share_a_split_export(home):
    assert sorted(path.name for path in home.glob("*.pftrace")) == [
        f"mpich.rank{rank}.001.pftrace" for rank in range(4)]
    said = (home / "split.err").read_text()
    assert (said.count("wrote 2 files"), said.count("wrote mpich.rank")) == (1, 2)
