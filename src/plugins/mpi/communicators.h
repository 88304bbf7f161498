// What the plugin knows of each communicator. All but holding one needs the lock.
#pragma once

#include "plugins/mpi/call.h"
#include "plugins/mpi/table.h"

struct communicator {
    uint64_t number; // the same in each of its ranks
    uint64_t collective_count;
    size_t reference_count;
    struct table channels;
    int rank, size;     // in its local group
    int neighbor_count; // that it sends to, in its topology
    bool is_inter;      // its peers are in another group
    uint32_t member_count;
    int peer_count;
    int *peers; // their ranks in the job, or NULL if those are the same
};

// The rank of this process in the job.
extern int job_rank;

// NULL unless it is known, which none is before MPI_Init() or after MPI_Finalize(). It lasts as
// long as the call, though another thread or a callback may free it meanwhile. A call holds only
// one.
struct communicator *communicator_hold(struct call *call, word handle);

static inline struct communicator *communicator_of(struct call *call)
{
    return communicator_hold(call, call_handle(call, COMMUNICATOR));
}

// NULL if there is none.
struct communicator *communicator_find(word handle);
// Takes over a reference.
void communicator_add(word handle, struct communicator *communicator);
// Does nothing if it is NULL, or the handle stands for another by now.
void communicator_remove(word handle, struct communicator *communicator);
void communicator_release(struct communicator *communicator);

// A rank of the job, PLUGIN_ANY or PLUGIN_NO_PEER.
static inline int32_t communicator_peer(const struct communicator *communicator, int rank)
{
    if (rank >= 0 && rank < communicator->peer_count)
        return communicator->peers ? communicator->peers[rank] : rank;
    return rank == abi.any_source ? PLUGIN_ANY : PLUGIN_NO_PEER;
}

// Adds one that the call was asked for.
static inline struct plugin_message *communicator_ask(const struct communicator *communicator,
                                                      struct call *call,
                                                      enum plugin_message_kind kind, int32_t peer,
                                                      int32_t tag, uint64_t size_bytes)
{
    struct plugin_message *message = call_add(call);
    *message = (struct plugin_message){ .communicator = communicator->number,
                                        .size_bytes = size_bytes,
                                        .peer = peer,
                                        .tag = tag,
                                        .name = call->name,
                                        .member_count = communicator->member_count,
                                        .kind = kind };
    return message;
}

// For a call whose communicator is not known.
int trace_stranger(struct call *call);
