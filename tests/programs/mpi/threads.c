// Threads that call MPI at once, and whose requests MPI hands from one to another.
#include "account.h"

#include <pthread.h>

enum {
    THREADS = 4,
    LAPS = 2000
};

static void *exchange(void *number)
{
    int tag = *(int *)number;
    char out[256] = { 0 };
    char in[256];
    for (int lap = 0; lap < LAPS; lap++) {
        MPI_Request requests[2];
        MPI_Status statuses[2];
        CALL(Irecv, in, 256, MPI_BYTE, lap % 2 ? MPI_ANY_SOURCE : rank, tag, MPI_COMM_WORLD,
             &requests[0]);
        CALL(Isend, out, lap % 251, MPI_BYTE, rank, tag, MPI_COMM_WORLD, &requests[1]);
        CALL(Waitall, 2, requests, statuses);
        expect("send", rank, tag, lap % 251);
        expect("receive", rank, tag, lap % 251);
    }
    return NULL;
}

int main(void)
{
    begin(MPI_THREAD_MULTIPLE);
    pthread_t threads[THREADS];
    int numbers[THREADS];
    for (int i = 0; i < THREADS; i++) {
        numbers[i] = i;
        CHECK(!pthread_create(&threads[i], NULL, exchange, &numbers[i]));
    }
    for (int i = 0; i < THREADS; i++)
        pthread_join(threads[i], NULL);
    return end();
}
