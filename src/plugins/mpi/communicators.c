#include "plugins/mpi/communicators.h"

#include "plugins/mpi/lock.h"

#include <stdatomic.h>
#include <stdlib.h>

pthread_mutex_t state_mutex = PTHREAD_MUTEX_INITIALIZER;
bool needs_lock;
int job_rank;

static struct communicator *world; // which needs neither the table nor the lock
static struct table by_handle;

struct communicator *communicator_find(word handle)
{
    return handle == abi.world ? world : table_find(&by_handle, handle);
}

struct communicator *communicator_hold(struct call *call, word handle)
{
    if (handle == abi.world || !world)
        return world;
    lock();
    call->held = table_find(&by_handle, handle);
    if (call->held)
        call->held->reference_count++;
    unlock();
    return call->held;
}

void communicator_add(word handle, struct communicator *communicator)
{
    void **place = handle == abi.world ? (void **)&world : table_insert(&by_handle, handle);
    struct communicator *old = place ? *place : communicator;
    if (place)
        *place = communicator;
    if (old)
        communicator_release(old);
}

void communicator_remove(word handle, struct communicator *communicator)
{
    if (!communicator || communicator_find(handle) != communicator)
        return;
    if (handle == abi.world)
        world = NULL;
    else
        table_remove(&by_handle, handle);
    communicator_release(communicator);
}

void communicator_release(struct communicator *communicator)
{
    if (--communicator->reference_count)
        return;
    table_deinit(&communicator->channels);
    free(communicator->peers);
    free(communicator);
}

__attribute__((noinline)) int trace_stranger(struct call *call)
{
    static atomic_flag has_said = ATOMIC_FLAG_INIT;
    int error = trace_plain(call);
    if (!error && !atomic_flag_test_and_set(&has_said))
        host->notice("some MPI calls are recorded without their messages, since their "
                     "communicator is not made from MPI_COMM_WORLD");
    return error;
}
