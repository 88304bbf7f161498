// Uses the stand-in for NCCL, as a program or as a library.
#include "nccl.h"

#include <stdio.h>
#include <stdlib.h>

#define STREAM ((void *)0x5000)

static char data[8];

int call_each(void)
{
    struct comm *comm;
    const size_t counts[] = { 3 };
    int result = ncclCommInitRank(&comm, 4, (ncclUniqueId){ "" }, 2);
    result |= ncclAllReduce(data, data, 5000000000, ncclFloat32, ncclSum, comm, STREAM);
    result |= ncclReduceScatter(data, data, 10, ncclBfloat16, ncclAvg, comm, STREAM);
    result |= ncclReduce(data, data, 11, ncclFloat64, ncclMax, 3, comm, STREAM);
    result |= ncclBroadcast(data, data, 12, ncclInt8, 1, comm, STREAM);
    result |= ncclBcast(data, 13, ncclInt8, 2, comm, STREAM);
    result |= ncclGather(data, data, 14, ncclInt64, 0, comm, STREAM);
    result |= ncclScatter(data, data, 15, ncclInt64, 1, comm, STREAM);
    result |= ncclAllGather(data, data, 16, ncclFloat16, comm, STREAM);
    result |= ncclAlltoAll(data, data, 17, ncclFloat16, comm, STREAM);
    result |= ncclAllToAll(data, data, 18, ncclFloat16, comm, STREAM);
    result |= ncclAllToAllv(data, counts, counts, data, counts, counts, ncclInt8, comm, STREAM);
    result |= ncclGroupStart();
    result |= ncclSend(data, 19, ncclFloat32, 3, comm, STREAM);
    result |= ncclRecv(data, 20, ncclFloat32, 1, comm, STREAM);
    result |= ncclGroupEnd();
    printf("%d\n", ncclAllReduce(data, data, 21, 99, 77, NULL, STREAM));
    fflush(stdout);
    return result;
}

// A tail call, so the return address is not in this module.
int start_group(void)
{
    return ncclGroupStart();
}

static int train(int rank, int ranks)
{
    struct comm *comm;
    int result = ncclCommInitRank(&comm, ranks, (ncclUniqueId){ "" }, rank);
    result |= ncclBroadcast(data, data, 1 << 20, ncclFloat32, 0, comm, STREAM);
    for (int step = 0; step < 3; step++) {
        result |= ncclGroupStart();
        result |= ncclSend(data, 4096, ncclBfloat16, (rank + 1) % ranks, comm, STREAM);
        result |= ncclRecv(data, 4096, ncclBfloat16, (rank + ranks - 1) % ranks, comm, STREAM);
        result |= ncclGroupEnd();
        result |= ncclAllReduce(data, data, 1 << 20, ncclFloat32, ncclSum, comm, STREAM);
    }
    return result;
}

int main(void)
{
    const char *rank = getenv("RANK"), *ranks = getenv("WORLD_SIZE");
    return rank && ranks ? train(atoi(rank), atoi(ranks)) : call_each();
}
