// Usage: slow_rank RANK
// On each lap every rank swaps a message with both neighbours and then meets the others at a
// barrier. RANK dawdles before the last lap, for many times as long as the laps have taken so far,
// so that it stands out however busy the machine is.
#include <mpi.h>
#include <stdlib.h>
#include <ticktrail.h>
#include <unistd.h>

enum {
    LAPS = 6,
    MIN_DAWDLE_US = 500 * 1000,
    TIMES_THE_LAPS = 8,
};

static __attribute__((noinline)) void dawdle(double laps_s)
{
    usleep(MIN_DAWDLE_US + (useconds_t)(TIMES_THE_LAPS * laps_s * 1e6));
    __asm__ volatile(""); // not a tail call
}

static __attribute__((noinline)) void swap(int rank, int size)
{
    int next = (rank + 1) % size;
    int previous = (rank + size - 1) % size;
    int out[2] = { rank, rank };
    int in[2];
    MPI_Request requests[2];
    MPI_Status statuses[2];
    MPI_Irecv(in, 1, MPI_INT, previous, 1, MPI_COMM_WORLD, &requests[0]);
    MPI_Isend(out, 1, MPI_INT, next, 1, MPI_COMM_WORLD, &requests[1]);
    MPI_Waitall(2, requests, statuses);
    MPI_Sendrecv(out, 2, MPI_INT, previous, 2, in, 2, MPI_INT, next, 2, MPI_COMM_WORLD, statuses);
}

int main(int argc, char **argv)
{
    MPI_Init(&argc, &argv);
    int rank;
    int size;
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    long slow_rank = argc > 1 ? strtol(argv[1], NULL, 10) : -1;
    double start_s = MPI_Wtime();
    MPI_Barrier(MPI_COMM_WORLD);
    ticktrail_push("laps");
    for (int lap = 0; lap < LAPS; lap++) {
        if (rank == slow_rank && lap == LAPS - 1)
            dawdle(MPI_Wtime() - start_s);
        swap(rank, size);
        MPI_Barrier(MPI_COMM_WORLD);
    }
    ticktrail_pop();
    return MPI_Finalize();
}
