// An error handler that throws, through MPI and whatever stands in front of it.
#include <cstdio>
#include <mpi.h>

struct failure {
};

static void handle(MPI_Comm *, int *, ...) // NOLINT: MPI gives the types
{
    throw failure();
}

int main()
{
    MPI_Errhandler handler;
    MPI_Init(nullptr, nullptr);
    MPI_Comm_create_errhandler(handle, &handler);
    MPI_Comm_set_errhandler(MPI_COMM_WORLD, handler);
    try {
        MPI_Send(nullptr, 0, MPI_BYTE, 9, 1, MPI_COMM_WORLD);
    } catch (const failure &) {
        std::puts("caught");
    }
    MPI_Barrier(MPI_COMM_WORLD);
    return MPI_Finalize();
}
