// Rank 0 frees a communicator while its other thread waits in a call on it, as MPI allows. Rank 1
// keeps them in that order.
#include "account.h"

#include <pthread.h>

#define WORLD MPI_COMM_WORLD

enum {
    ENTERED = 1,
    FREED = 2,
};

static MPI_Comm copy;

static void tell(int tag, MPI_Comm communicator)
{
    CALL(Send, NULL, 0, MPI_BYTE, next, tag, communicator);
    expect("send", next, tag, 0);
}

static void hear(int tag, MPI_Comm communicator)
{
    CALL(Recv, NULL, 0, MPI_BYTE, next, tag, communicator, MPI_STATUS_IGNORE);
    expect("receive", next, tag, 0);
}

static void *exchange(void *unused)
{
    CALL(Sendrecv, NULL, 0, MPI_BYTE, 1, ENTERED, NULL, 0, MPI_BYTE, 1, FREED, copy,
         MPI_STATUS_IGNORE);
    expect("send", 1, ENTERED, 0);
    expect("receive", 1, FREED, 0);
    return unused;
}

int main(void)
{
    begin(MPI_THREAD_MULTIPLE);
    CALL(Comm_dup, WORLD, &copy);
    expect("collective", -1, 0, 0);
    if (rank == 1) {
        hear(ENTERED, copy);
        tell(ENTERED, WORLD);
        hear(FREED, WORLD);
        tell(FREED, copy);
        CALL(Comm_free, &copy);
        return end();
    }
    pthread_t thread;
    CHECK(!pthread_create(&thread, NULL, exchange, NULL));
    hear(ENTERED, WORLD);
    CALL(Comm_free, &copy);
    tell(FREED, WORLD);
    pthread_join(thread, NULL);
    return end();
}
