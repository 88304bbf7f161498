// Usage: opens [LIBRARY]
// Says whether it can see MPI, and runs the main() of a library that it opens locally, for the
// second time.
#include <dlfcn.h>
#include <stdio.h>

__attribute__((weak)) int MPI_Init(int *argc, char ***argv);
__attribute__((weak)) int PMPI_Send(void);

int main(int argc, char **argv)
{
    int has_mpi = MPI_Init || PMPI_Send || dlsym(RTLD_DEFAULT, "MPI_Init") ||
                  dlsym(RTLD_DEFAULT, "mpi_init_");
    printf("%s\n", has_mpi ? "MPI" : "no MPI");
    fflush(stdout);
    if (argc < 2)
        return 0;
    dlclose(dlopen(argv[1], RTLD_LAZY | RTLD_LOCAL));
    int (*run)(int, char **) = dlsym(dlopen(argv[1], RTLD_LAZY | RTLD_LOCAL), "main");
    return run(argc - 1, argv + 1);
}
