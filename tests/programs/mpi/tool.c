// A program's own PMPI tool, which counts its sends.
#include <mpi.h>
#include <stdio.h>

static int send_count;

int MPI_Send(const void *buffer, int count, MPI_Datatype type, int destination, int tag,
             MPI_Comm communicator)
{
    send_count++;
    return PMPI_Send(buffer, count, type, destination, tag, communicator);
}

int MPI_Finalize(void)
{
    printf("the tool saw %d sends\n", send_count);
    return PMPI_Finalize();
}
