// The calls that make and free communicators. The members of a new one agree on its number without
// a message, by making it from what each of them knows: who they are, and how they came to make it.
#include "plugins/mpi/communicator_calls.h"

#include "plugins/mpi/collectives.h"
#include "plugins/mpi/lock.h"
#include "plugins/mpi/tracers.h"

#include <stdlib.h>
#include <string.h>

enum {
    NUMBER_BITS = 48, // few enough for a double
};

static uint64_t mix(uint64_t hash, uint64_t value)
{
    hash = (hash ^ value) * 0x9e3779b97f4a7c15 + 1;
    hash = (hash ^ hash >> 32) * 0x9e3779b97f4a7c15;
    return hash ^ hash >> 29;
}

static uint64_t number_from(uint64_t hash)
{
    return hash >> (64 - NUMBER_BITS) | 1ULL << (NUMBER_BITS - 1);
}

struct members {
    int *ranks; // in the job, or NULL if one is outside it
    int count;
    uint64_t hash;
};

static struct members members_of(word handle, int (*get_group)(word, word *))
{
    struct members members = { 0 };
    word group = 0;
    word world = 0;
    get_group(handle, &group);
    ask.Comm_group(abi.world, &world);
    ask.Group_size(group, &members.count);
    int *own = allocate((size_t)members.count, sizeof(int));
    members.ranks = allocate((size_t)members.count, sizeof(int));
    for (int i = 0; own && i < members.count; i++)
        own[i] = i;
    bool is_known = own && members.ranks &&
                    !ask.Group_translate_ranks(group, members.count, own, world, members.ranks);
    for (int i = 0; is_known && i < members.count; i++) {
        is_known = members.ranks[i] >= 0;
        members.hash = mix(members.hash, (uint64_t)members.ranks[i]);
    }
    free(own);
    ask.Group_free(&group);
    ask.Group_free(&world);
    if (!is_known) {
        free(members.ranks);
        members.ranks = NULL;
    }
    return members;
}

// Its number is only a hash of its members so far. NULL if one is outside the job.
static struct communicator *describe(word handle)
{
    int is_inter = 0;
    ask.Comm_test_inter(handle, &is_inter);
    struct members local = members_of(handle, ask.Comm_group);
    struct members remote = { 0 };
    if (is_inter)
        remote = members_of(handle, ask.Comm_remote_group);
    struct members *peers = is_inter ? &remote : &local;
    struct communicator *made = local.ranks && peers->ranks ? allocate(1, sizeof(*made)) : NULL;
    if (made) {
        *made = (struct communicator){ .number = local.hash + remote.hash,
                                       .reference_count = 1,
                                       .size = local.count,
                                       .is_inter = is_inter,
                                       .member_count = (uint32_t)(local.count + remote.count),
                                       .peer_count = peers->count,
                                       .peers = peers->ranks };
        ask.Comm_rank(handle, &made->rank);
        peers->ranks = NULL;
    }
    free(local.ranks);
    free(remote.ranks);
    return made;
}

static void add(word handle, struct communicator *made, uint64_t origin)
{
    if (!made)
        return;
    made->number = number_from(mix(made->number, origin));
    lock();
    communicator_add(handle, made);
    unlock();
}

static void add_world(void)
{
    struct communicator *world = allocate(1, sizeof(*world));
    if (!world)
        return;
    int size = 0;
    ask.Comm_size(abi.world, &size);
    ask.Comm_rank(abi.world, &job_rank);
    *world = (struct communicator){ .number = PLUGIN_WORLD,
                                    .reference_count = 1,
                                    .rank = job_rank,
                                    .size = size,
                                    .member_count = (uint32_t)size,
                                    .peer_count = size };
    communicator_add(abi.world, world);
    add(abi.self, describe(abi.self), 0);
}

_Atomic bool has_met_world;

__attribute__((noinline)) void meet_world(void)
{
    static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
    int has_started = 0;
    int has_ended = 0;
    ask.Initialized(&has_started);
    ask.Finalized(&has_ended);
    if (!has_started || has_ended)
        return;
    pthread_mutex_lock(&mutex);
    if (!has_met_world) {
        int level = 0;
        ask.Query_thread(&level);
        needs_lock = level == ABI_THREAD_MULTIPLE;
        add_world();
        has_met_world = true;
    }
    pthread_mutex_unlock(&mutex);
}

int trace_finalize(struct call *call)
{
    int error = trace_plain(call);
    if (!error)
        communicator_remove(abi.world, communicator_find(abi.world));
    return error;
}

static word new_handle(const struct call *call, int error)
{
    return error ? abi.null_communicator : handle_at(call_pointer(call, COMMUNICATOR_PLACE), 0);
}

// Every member of the parent makes these calls, in the same order among its collectives.
static int run_on_parent(struct call *call, struct communicator *parent, uint64_t *ret_origin)
{
    *ret_origin = mix(parent->number, parent->collective_count + 1);
    return collective_run(call, parent, PLUGIN_COLLECTIVE, 0);
}

// MPI may not be asked about the copy, which MPI_Comm_idup() has yet to finish.
int trace_duplicate(struct call *call)
{
    struct communicator *parent = communicator_of(call);
    if (!parent)
        return trace_stranger(call);
    uint64_t origin;
    int error = run_on_parent(call, parent, &origin);
    struct communicator *copy = error ? NULL : allocate(1, sizeof(*copy));
    int *peers = copy && parent->peers ? allocate((size_t)parent->peer_count, sizeof(int)) : NULL;
    if (!copy || (parent->peers && !peers)) {
        free(copy);
        return error;
    }
    if (peers)
        memcpy(peers, parent->peers, (size_t)parent->peer_count * sizeof(int));
    *copy = (struct communicator){ .reference_count = 1,
                                   .rank = parent->rank,
                                   .size = parent->size,
                                   .neighbor_count = parent->neighbor_count,
                                   .is_inter = parent->is_inter,
                                   .member_count = parent->member_count,
                                   .peer_count = parent->peer_count,
                                   .peers = peers };
    add(new_handle(call, error), copy, origin);
    return error;
}

static int derive(struct call *call, int (*count_neighbors)(word handle, int rank))
{
    struct communicator *parent = communicator_of(call);
    if (!parent)
        return trace_stranger(call);
    uint64_t origin;
    int error = run_on_parent(call, parent, &origin);
    word handle = new_handle(call, error);
    struct communicator *made = handle == abi.null_communicator ? NULL : describe(handle);
    if (made && count_neighbors)
        made->neighbor_count = count_neighbors(handle, made->rank);
    add(handle, made, origin);
    return error;
}

static int neighbors_in_grid(word handle, int rank)
{
    (void)rank;
    int dimensions = 0;
    ask.Cartdim_get(handle, &dimensions);
    return 2 * dimensions;
}

static int neighbors_in_graph(word handle, int rank)
{
    int count = 0;
    ask.Graph_neighbors_count(handle, rank, &count);
    return count;
}

static int neighbors_in_distributed_graph(word handle, int rank)
{
    (void)rank;
    int sources;
    int destinations = 0;
    int is_weighted;
    ask.Dist_graph_neighbors_count(handle, &sources, &destinations, &is_weighted);
    return destinations;
}

int trace_derive(struct call *call)
{
    return derive(call, NULL);
}

int trace_derive_grid(struct call *call)
{
    return derive(call, neighbors_in_grid);
}

int trace_derive_graph(struct call *call)
{
    return derive(call, neighbors_in_graph);
}

int trace_derive_distributed_graph(struct call *call)
{
    return derive(call, neighbors_in_distributed_graph);
}

// Only the members take part, so they count how often just they have done so.
int trace_assemble(struct call *call)
{
    static struct table counts;
    int error = trace_plain(call);
    word handle = new_handle(call, error);
    if (handle == abi.null_communicator || !communicator_find(abi.world))
        return error;
    struct communicator *made = describe(handle);
    if (!made)
        return error;
    // Of an intercommunicator's members, only the leaders need give the tag.
    uint64_t key = mix(made->number, made->is_inter ? 0 : (uint32_t)call_int(call, TAG)) | 1;
    lock();
    void **count = table_insert(&counts, key);
    uintptr_t earlier = count ? (uintptr_t)*count : 0;
    if (count)
        *count = (void *)(earlier + 1);
    unlock();
    add(handle, made, mix(key, earlier));
    return error;
}

// The program's callbacks may still use it during the call.
int trace_communicator_free(struct call *call)
{
    const void *place = call_pointer(call, COMMUNICATOR_PLACE);
    word handle = place ? handle_at(place, 0) : 0;
    struct communicator *communicator = communicator_hold(call, handle);
    int error = trace_plain(call);
    lock();
    if (!error)
        communicator_remove(handle, communicator);
    unlock();
    return error;
}
