// Usage: stuck SCENE. Rank 2 of 4 goes its own way, and so the job never ends.
#include <mpi.h>
#include <string.h>
#include <unistd.h>

#define KEPT __attribute__((noinline))

enum {
    ODD_RANK = 2
};

static volatile int sink;

static KEPT void reduce_residual(void)
{
    int own = 1, sum = 0;
    MPI_Allreduce(&own, &sum, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
    sink = sum;
}

static KEPT void await_halo(void)
{
    int halo = 0;
    MPI_Recv(&halo, 1, MPI_INT, 0, 7, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    sink = halo;
}

static KEPT void read_input(void)
{
    for (;;)
        pause();
}

int main(int argc, char **argv)
{
    int rank = 0;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    reduce_residual();
    if (rank != ODD_RANK)
        reduce_residual();
    else if (!strcmp(argv[1], "receives"))
        await_halo();
    else
        read_input();
    MPI_Finalize();
    return 0;
}
