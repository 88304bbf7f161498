// An MPI with an ABI of its own, or with -DUSER a program for it.
#include <stdio.h>

int MPI_Init(void);
double MPI_Send(double value);

#ifdef USER
int main(void)
{
    printf("%d %g\n", MPI_Init(), MPI_Send(1.25));
}
#else
int PMPI_Init(void)
{
    return 42;
}

double PMPI_Send(double value)
{
    return 2 * value;
}

#pragma weak MPI_Init = PMPI_Init
#pragma weak MPI_Send = PMPI_Send
#endif
