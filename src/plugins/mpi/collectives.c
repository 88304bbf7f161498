// A collective's bytes are those that the rank puts in, or gets if it only receives. Parameters
// that MPI ignores in a rank may hold anything, and are never read.
#include "plugins/mpi/collectives.h"

#include "plugins/mpi/lock.h"
#include "plugins/mpi/operations.h"
#include "plugins/mpi/tracers.h"

static int32_t root_of(const struct call *call, const struct communicator *communicator)
{
    if (!call_has(call, ROOT))
        return PLUGIN_NO_PEER;
    int root = call_int(call, ROOT);
    return root == abi.root ? job_rank : communicator_peer(communicator, root);
}

int collective_run(struct call *call, struct communicator *communicator,
                   enum plugin_message_kind kind, uint64_t size_bytes)
{
    // One group of an intercommunicator need not wait for its own members.
    struct plugin_message *message =
        communicator_ask(communicator, call, communicator->is_inter ? PLUGIN_COLLECTIVE : kind,
                         root_of(call, communicator), 0, size_bytes);
    // MPI lets no two threads begin collectives on one communicator at once.
    message->sequence = communicator->collective_count++;
    call_begin(call, 0);
    int error = call_real(call);
    // The other ranks may know nothing of it. An error handler may have taken the next number.
    if (library_has_refused(error) && communicator->collective_count == message->sequence + 1)
        communicator->collective_count--;
    if (error)
        return error;
    if (call_has(call, REQUESTS)) {
        lock();
        operation_post(call, operation_create(communicator, message));
        unlock();
    } else {
        call_add(call);
    }
    return error;
}

struct layout {
    enum role count, counts, type, types;
};

static const struct layout own = { COUNT, COUNTS, TYPE, TYPES };
static const struct layout other = { OTHER_COUNT, OTHER_COUNTS, OTHER_TYPE, OTHER_TYPES };

static uint64_t bytes_of_blocks(const struct call *call, int first, int count)
{
    const struct layout *layout = call_word(call, BUFFER) == abi.in_place ? &other : &own;
    word type = call_handle(call, layout->type);
    if (!call_has(call, layout->counts))
        return library_bytes(call_count(call, layout->count), type) * (uint64_t)count;
    const void *counts = call_pointer(call, layout->counts);
    const void *types = call_pointer(call, layout->types);
    uint64_t size_bytes = 0;
    uint64_t item_count = 0;
    for (int i = first; counts && i < first + count; i++) {
        int64_t items = call->function->has_large_counts ? ((const int64_t *)counts)[i]
                                                         : ((const int *)counts)[i];
        if (types)
            size_bytes += library_bytes(items, handle_at(types, (size_t)i));
        else
            item_count += (uint64_t)items;
    }
    return size_bytes + library_bytes((int64_t)item_count, type);
}

static uint64_t bytes_of_own_block(const struct call *call, const struct communicator *communicator)
{
    // In the root's group of an intercommunicator, none has a block of its own to gather or
    // scatter.
    int root = call_int(call, ROOT);
    if (root < 0 && (root != abi.root || call_has(call, BUFFER)))
        return 0;
    return bytes_of_blocks(call, communicator->rank, 1);
}

int trace_barrier(struct call *call)
{
    struct communicator *communicator = communicator_of(call);
    return communicator ? collective_run(call, communicator, PLUGIN_COLLECTIVE_OF_ALL, 0)
                        : trace_stranger(call);
}

int trace_partial(struct call *call)
{
    struct communicator *communicator = communicator_of(call);
    return communicator ? collective_run(call, communicator, PLUGIN_COLLECTIVE,
                                         bytes_of_own_block(call, communicator))
                        : trace_stranger(call);
}

// Each result depends on every rank, unless some or all of the blocks are empty.
static int run_of_all(struct call *call, struct communicator *communicator, uint64_t size_bytes)
{
    bool needs_all = size_bytes && !call_has(call, COUNTS);
    return collective_run(call, communicator,
                          needs_all ? PLUGIN_COLLECTIVE_OF_ALL : PLUGIN_COLLECTIVE, size_bytes);
}

int trace_of_all(struct call *call)
{
    struct communicator *communicator = communicator_of(call);
    return communicator ? run_of_all(call, communicator, bytes_of_blocks(call, 0, 1))
                        : trace_stranger(call);
}

int trace_to_each(struct call *call)
{
    struct communicator *communicator = communicator_of(call);
    return communicator
               ? run_of_all(call, communicator, bytes_of_blocks(call, 0, communicator->peer_count))
               : trace_stranger(call);
}

int trace_reduce_scatter(struct call *call)
{
    struct communicator *communicator = communicator_of(call);
    return communicator
               ? run_of_all(call, communicator, bytes_of_blocks(call, 0, communicator->size))
               : trace_stranger(call);
}

int trace_to_neighbors(struct call *call)
{
    struct communicator *communicator = communicator_of(call);
    return communicator ? collective_run(call, communicator, PLUGIN_COLLECTIVE,
                                         bytes_of_blocks(call, 0, communicator->neighbor_count))
                        : trace_stranger(call);
}
