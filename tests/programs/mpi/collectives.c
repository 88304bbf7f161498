// Collectives, and communicators that are made in each way, on four ranks.
#include "account.h"

#include <stdbool.h>

#define WORLD MPI_COMM_WORLD
#define COLLECTIVE(root, size_bytes, name, ...)                                                    \
    (CALL(name, __VA_ARGS__), expect("collective", root, 0, size_bytes))

enum {
    ROOT = 2
};

static int out[64], in[64];
static const int counts[] = { 1, 2, 3, 4 }, places[] = { 0, 8, 16, 24 };
// What MPI ignores in a rank may be anything.
static const int *const no_counts = (const int *)8;

static void on_the_world(void)
{
    bool is_root = rank == ROOT;
    int own = counts[rank];
    const int owns[] = { own, own, own, own };
    COLLECTIVE(-1, 0, Barrier, WORLD);
    COLLECTIVE(ROOT, 12, Bcast, out, 3, MPI_INT, ROOT, WORLD);
    COLLECTIVE(ROOT, 8, Reduce, is_root ? MPI_IN_PLACE : out, in, 2, MPI_INT, MPI_SUM, ROOT, WORLD);
    COLLECTIVE(-1, 20, Allreduce, MPI_IN_PLACE, in, 5, MPI_INT, MPI_SUM, WORLD);
    COLLECTIVE(-1, 4, Scan, out, in, 1, MPI_INT, MPI_SUM, WORLD);
    COLLECTIVE(-1, 4, Exscan, out, in, 1, MPI_INT, MPI_SUM, WORLD);
    if (is_root) {
        COLLECTIVE(ROOT, 8, Gather, MPI_IN_PLACE, 99, MPI_DATATYPE_NULL, in, 2, MPI_INT, ROOT,
                   WORLD);
        COLLECTIVE(ROOT, 12, Gatherv, MPI_IN_PLACE, 99, MPI_CHAR, in, counts, places, MPI_INT, ROOT,
                   WORLD);
        COLLECTIVE(ROOT, 8, Scatter, out, 2, MPI_INT, MPI_IN_PLACE, 99, MPI_CHAR, ROOT, WORLD);
        COLLECTIVE(ROOT, 12, Scatterv, out, counts, places, MPI_INT, in, 3, MPI_INT, ROOT, WORLD);
    } else {
        COLLECTIVE(ROOT, 8, Gather, out, 2, MPI_INT, NULL, 99, MPI_DATATYPE_NULL, ROOT, WORLD);
        COLLECTIVE(ROOT, 4L * own, Gatherv, out, own, MPI_INT, NULL, no_counts, NULL, MPI_INT, ROOT,
                   WORLD);
        COLLECTIVE(ROOT, 8, Scatter, NULL, 99, MPI_DATATYPE_NULL, in, 2, MPI_INT, ROOT, WORLD);
        COLLECTIVE(ROOT, 4L * own, Scatterv, NULL, no_counts, NULL, MPI_INT, in, own, MPI_INT, ROOT,
                   WORLD);
    }
    COLLECTIVE(-1, 8, Allgather, out, 2, MPI_INT, in, 2, MPI_INT, WORLD);
    COLLECTIVE(-1, 4L * own, Allgatherv, MPI_IN_PLACE, 0, MPI_INT, in, counts, places, MPI_INT,
               WORLD);
    COLLECTIVE(-1, 32, Alltoall, MPI_IN_PLACE, 0, MPI_INT, in, 2, MPI_INT, WORLD);
    COLLECTIVE(-1, 40, Alltoallv, out, counts, places, MPI_INT, in, owns, places, MPI_INT, WORLD);
    const MPI_Datatype types[] = { MPI_INT, MPI_CHAR, MPI_SHORT, MPI_CHAR };
    const MPI_Datatype own_types[] = { types[rank], types[rank], types[rank], types[rank] };
    COLLECTIVE(-1, 16, Alltoallw, out, counts, places, types, in, owns, places, own_types, WORLD);
    COLLECTIVE(-1, 40, Reduce_scatter, out, in, counts, MPI_INT, MPI_SUM, WORLD);
    COLLECTIVE(-1, 32, Reduce_scatter_block, out, in, 2, MPI_INT, MPI_SUM, WORLD);
#if MPI_VERSION >= 4
    const MPI_Count large_counts[] = { 1, 2, 3, 4 };
    COLLECTIVE(-1, 40, Reduce_scatter_c, out, in, large_counts, MPI_INT, MPI_SUM, WORLD);
#endif

    MPI_Request requests[3];
    COLLECTIVE(-1, 0, Ibarrier, WORLD, &requests[0]);
    COLLECTIVE(1, 28, Ibcast, out, 7, MPI_INT, 1, WORLD, &requests[1]);
    COLLECTIVE(-1, 36, Iallreduce, MPI_IN_PLACE, in, 9, MPI_INT, MPI_SUM, WORLD, &requests[2]);
    for (int i = 0; i < 3; i++)
        CALL(Wait, &requests[(i + rank) % 3], MPI_STATUS_IGNORE);
}

// Swaps a message with the member that has this rank in the world, and frees the communicator.
static void use(MPI_Comm communicator, int partner)
{
    int is_inter;
    int own_partner;
    MPI_Group world;
    MPI_Group group;
    MPI_Comm_test_inter(communicator, &is_inter);
    MPI_Comm_group(WORLD, &world);
    (is_inter ? MPI_Comm_remote_group : MPI_Comm_group)(communicator, &group);
    MPI_Group_translate_ranks(world, 1, &partner, group, &own_partner);
    static int use_count;
    use_count++;
    CALL(Sendrecv, out, use_count, MPI_INT, own_partner, 0, in, 64, MPI_INT, MPI_ANY_SOURCE, 0,
         communicator, MPI_STATUS_IGNORE);
    expect("send", partner, 0, 4L * use_count);
    expect("receive", partner, 0, 4L * use_count);
    COLLECTIVE(-1, 0, Barrier, communicator);
    if (communicator != MPI_COMM_SELF)
        CALL(Comm_free, &communicator);
}

static void on_copies_and_parts(void)
{
    MPI_Comm made;
    MPI_Comm copy;
    MPI_Request request;
    use(MPI_COMM_SELF, rank);
    // Rank 0 has one more than the others, so counting them would not do.
    COLLECTIVE(-1, 0, Comm_split, WORLD, rank ? MPI_UNDEFINED : 0, 0, &made);
    for (int i = 0; i < 2; i++) {
        COLLECTIVE(-1, 0, Comm_dup, WORLD, &made);
        use(made, rank ^ 1);
    }
    COLLECTIVE(-1, 0, Comm_split, WORLD, rank % 2, -rank, &made);
    COLLECTIVE(2 + rank % 2, 4, Bcast, out, 1, MPI_INT, 0, made);
    COLLECTIVE(-1, 0, Comm_idup, made, &copy, &request);
    CALL(Wait, &request, MPI_STATUS_IGNORE);
    use(made, rank ^ 2);
    use(copy, rank ^ 2);

    MPI_Group world;
    MPI_Group pair;
    MPI_Comm_group(WORLD, &world);
    MPI_Group_incl(world, 2, (int[]){ rank | 1, rank & ~1 }, &pair);
    for (int i = 0; i < 2; i++) {
        CALL(Comm_create_group, WORLD, pair, 5, &made);
        use(made, rank ^ 1);
    }
    COLLECTIVE(-1, 0, Comm_create, WORLD, pair, &made);
    use(made, rank ^ 1);
}

static void between_groups(void)
{
    MPI_Comm half;
    MPI_Comm inter;
    MPI_Comm merged;
    COLLECTIVE(-1, 0, Comm_split, WORLD, rank / 2, 0, &half);
    CALL(Intercomm_create, half, 0, WORLD, rank < 2 ? 2 : 0, 6, &inter);
    int root = rank == 1 ? MPI_ROOT : rank == 0 ? MPI_PROC_NULL : 1;
    COLLECTIVE(rank ? 1 : -1, rank ? 8 : 0, Bcast, out, 2, MPI_INT, root, inter);
    COLLECTIVE(-1, 0, Intercomm_merge, inter, rank < 2, &merged);
    use(inter, 3 - rank);
    use(merged, rank ^ 2);
}

static void on_topologies(void)
{
    MPI_Comm made;
    COLLECTIVE(-1, 0, Cart_create, WORLD, 1, &size, (int[]){ 1 }, 0, &made);
    COLLECTIVE(-1, 24, Neighbor_alltoall, out, 3, MPI_INT, in, 3, MPI_INT, made);
    COLLECTIVE(-1, 12, Neighbor_allgather, out, 3, MPI_INT, in, 3, MPI_INT, made);
    use(made, rank ^ 1);
    COLLECTIVE(-1, 0, Dist_graph_create_adjacent, WORLD, 1, &previous, counts, 1, &next, counts,
               MPI_INFO_NULL, 0, &made);
    COLLECTIVE(-1, 8, Neighbor_alltoallv, out, counts + 1, places, MPI_INT, in, counts + 1, places,
               MPI_INT, made);
    use(made, rank ^ 1);
}

// What MPI sends of its own accord for a file is not the program's.
static void on_a_file(void)
{
    MPI_File file;
    CALL(File_open, WORLD, "data", MPI_MODE_CREATE | MPI_MODE_WRONLY, MPI_INFO_NULL, &file);
    CALL(File_write_at_all, file, 4L * rank, &rank, 1, MPI_INT, MPI_STATUS_IGNORE);
    CALL(File_close, &file);
}

int main(void)
{
    begin(MPI_THREAD_SINGLE);
    CHECK(size == 4);
    on_the_world();
    on_copies_and_parts();
    between_groups();
    on_topologies();
    on_a_file();
    return end();
}
