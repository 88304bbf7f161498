// A tool that stands in front of both names of MPI_Init, and finds the real one with dlsym().
#include <dlfcn.h>
#include <mpi.h>

int PMPI_Init(int *argc, char ***argv)
{
    int (*real)(int *, char ***) = dlsym(RTLD_NEXT, "PMPI_Init");
    return real(argc, argv);
}

int MPI_Init(int *argc, char ***argv) __attribute__((alias("PMPI_Init")));
