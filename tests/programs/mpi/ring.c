// Usage: ring [LAPS]
// On each lap every rank sends 100 ints to the next, and all add up a double. Rank 0 prints the
// sum.
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>

enum {
    COUNT = 100,
    TAG = 7
};

int main(int argc, char **argv)
{
    MPI_Init(&argc, &argv);
    int rank;
    int size;
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    int out[COUNT] = { rank };
    int in[COUNT];
    double sum = 0;
    for (long laps = argc > 1 ? strtol(argv[1], NULL, 10) : 3; laps > 0; laps--) {
        for (int turn = 0; turn < 2; turn++) {
            if (turn == rank % 2)
                MPI_Send(out, COUNT, MPI_INT, (rank + 1) % size, TAG, MPI_COMM_WORLD);
            else
                MPI_Recv(in, COUNT, MPI_INT, (rank + size - 1) % size, TAG, MPI_COMM_WORLD,
                         MPI_STATUS_IGNORE);
        }
        double part = in[0];
        MPI_Allreduce(&part, &sum, 1, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
    }
    MPI_Barrier(MPI_COMM_WORLD);
    if (rank == 0)
        printf("sum %g\n", sum);
    return MPI_Finalize();
}
