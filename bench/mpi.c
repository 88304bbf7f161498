// Usage: mpi WORKLOAD CALLS
// One rank that talks to itself, so that no time goes to waiting for another.
#include <mpi.h>
#include <stdlib.h>
#include <string.h>

enum {
    NEIGHBORS = 4
};

static double out[NEIGHBORS], in[NEIGHBORS];

// Each returns how many calls it has made.
static int blocking(MPI_Comm communicator)
{
    MPI_Request request;
    MPI_Irecv(in, 1, MPI_DOUBLE, 0, 1, communicator, &request);
    MPI_Send(out, 1, MPI_DOUBLE, 0, 1, communicator);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    return 3;
}

static int halo(MPI_Comm communicator)
{
    MPI_Request requests[2 * NEIGHBORS];
    for (int i = 0; i < NEIGHBORS; i++)
        MPI_Irecv(&in[i], 1, MPI_DOUBLE, 0, i, communicator, &requests[i]);
    for (int i = 0; i < NEIGHBORS; i++)
        MPI_Isend(&out[i], 1, MPI_DOUBLE, 0, i, communicator, &requests[NEIGHBORS + i]);
    MPI_Status statuses[2 * NEIGHBORS];
    MPI_Waitall(2 * NEIGHBORS, requests, statuses);
    return 2 * NEIGHBORS + 1;
}

static int allreduce(MPI_Comm communicator)
{
    MPI_Allreduce(out, in, 1, MPI_DOUBLE, MPI_SUM, communicator);
    return 1;
}

static int polling(MPI_Comm communicator)
{
    int has_come;
    MPI_Iprobe(MPI_ANY_SOURCE, MPI_ANY_TAG, communicator, &has_come, MPI_STATUS_IGNORE);
    return 1;
}

int main(int argc, char **argv)
{
    if (argc != 3)
        return 2;
    const char *name = argv[1];
    int (*step)(MPI_Comm) = !strcmp(name, "allreduce") ? allreduce
                            : !strcmp(name, "polling") ? polling
                            : !strcmp(name, "halo")    ? halo
                                                       : blocking;
    int level = strcmp(name, "threads") ? MPI_THREAD_SINGLE : MPI_THREAD_MULTIPLE;
    MPI_Init_thread(NULL, NULL, level, &level);
    MPI_Comm communicator;
    MPI_Comm_dup(MPI_COMM_WORLD, &communicator);
    for (long left = strtol(argv[2], NULL, 10); left > 0;)
        left -= step(communicator);
    return MPI_Finalize();
}
