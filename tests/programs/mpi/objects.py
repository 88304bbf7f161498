"""mpi4py, with pickled objects and with buffers."""

import array

from mpi4py import MPI

world = MPI.COMM_WORLD
after, before = (world.rank + 1) % world.size, (world.rank - 1) % world.size
got = world.sendrecv({"from": world.rank}, after, 1, source=before)
numbers = array.array("d", [world.rank] * 16)
world.Sendrecv_replace(numbers, after, 2, before, 2)
total = world.allreduce(got["from"] + numbers[0])
if world.rank == 0:
    print(world.gather(got), total)
else:
    world.gather(got)
