"""MPI calls and their messages, under Open MPI and MPICH."""

import pytest

import harness
from mpi import MPIS, events

each_mpi = pytest.mark.parametrize("mpi", MPIS, ids=str)


@each_mpi
def test_ring_has_exact_messages(mpi, tmp_path):
    job = mpi.record(tmp_path, mpi.compile("mpi/ring.c"), 3)
    assert job.stdout == "sum 6\n"
    for rank, trail in enumerate(job.trails):
        assert harness.counts(harness.report(trail), "api_calls") == {
            "MPI_Init": 1, "MPI_Send": 3, "MPI_Recv": 3, "MPI_Allreduce": 3, "MPI_Barrier": 1,
            "MPI_Finalize": 1}
        found = [(m["name"], m["sequence"], m["peer"], m["bytes"]) for m in events(trail, "message")]
        assert sorted(found) == [*(("MPI_Allreduce", lap, -1, 8) for lap in range(3)),
                                 ("MPI_Barrier", 3, -1, 0),
                                 *(("MPI_Recv", lap, (rank - 1) % 4, 400) for lap in range(3)),
                                 *(("MPI_Send", lap, (rank + 1) % 4, 400) for lap in range(3))]
