"""Measures what an MPI call costs more when it is recorded, with rank and recorder on one core."""

import argparse
import json
import os
import sys
import tempfile
from pathlib import Path

from measure import (ROOT, TICKTRAIL, Command, at_most, best, machine, measure, output_of,
                     print_table, progress)

TARGET_NS = 100
MPIS = {"Open MPI": "mpicc.openmpi", "MPICH": "mpicc.mpich"}
WORKLOADS = {
    "blocking": "`Irecv`, `Send`, `Wait`",
    "threads": "The same with `MPI_THREAD_MULTIPLE`",
    "halo": "4 `Irecv`, 4 `Isend`, `Waitall`",
    "allreduce": "`Allreduce`",
    "polling": "`Iprobe`",
}
# One rank needs no launcher and no network.
SETTINGS = {"OMPI_MCA_ess_singleton_isolated": "1", "OMPI_MCA_pml": "ob1", "OMPI_MCA_btl": "self",
            "UCX_TLS": "self", "HWLOC_COMPONENTS": "-opencl,-gl"}
OTHER_CALLS = 3


def row_of(mpi: str, program: Path, workload: str, calls: int, rounds: int) -> list[str]:
    progress(f"{mpi}: {workload}")
    trail = program.with_suffix(".trail")
    recorder: Command = [TICKTRAIL, "record", "-o", trail, "--"]
    commands: list[Command] = [[*prefix, program, workload, str(count)]
                               for count in (0, calls) for prefix in ([], recorder)]
    runs = [[measure(command) for command in commands] for _ in range(rounds)]
    report = json.loads(output_of([TICKTRAIL, "report", "--format", "json", trail]))
    if report["lost"] or sum(row["calls"] for row in report["api_calls"]) != calls + OTHER_CALLS:
        sys.exit(f"{mpi}: {workload}: the trail is incomplete.")
    idle_plain, idle_traced, plain, traced = (best(costs) for costs in zip(*runs))
    plain_s = plain.wall_s - idle_plain.wall_s
    added_s = traced.wall_s - idle_traced.wall_s - plain_s
    added_cpu_s = traced.cpu_s - idle_traced.cpu_s - (plain.cpu_s - idle_plain.cpu_s)
    return [mpi, WORKLOADS[workload], f"{plain_s * 1e9 / calls:.0f} ns",
            f"{trail.stat().st_size / calls:.1f}", f"{added_cpu_s * 1e9 / calls:.0f} ns",
            *at_most(added_s * 1e9 / calls, TARGET_NS, " ns")]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=3, help="the best of so many is kept")
    parser.add_argument("--calls", type=int, default=4_500_000, help="a multiple of 9")
    arguments = parser.parse_args()
    if arguments.calls <= 0 or arguments.calls % 9:
        parser.error("--calls must be a multiple of 9, the number of calls in the longest step")
    print(machine() + "\n")
    os.environ.update(SETTINGS)
    os.sched_setaffinity(0, {max(os.sched_getaffinity(0))})
    rows = []
    with tempfile.TemporaryDirectory() as folder:
        program = Path(folder) / "mpi"
        for mpi, compiler in MPIS.items():
            output_of([compiler, "-O2", ROOT / "bench" / "mpi.c", "-o", program])
            rows += [row_of(mpi, program, workload, arguments.calls, arguments.rounds)
                     for workload in WORKLOADS]
    print_table(["MPI", "Calls", "Untraced", "Bytes per call", "Added CPU time", "Added wall time",
                 "Target", "Met"], rows)


if __name__ == "__main__":
    main()
