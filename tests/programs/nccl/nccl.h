// What the stand-in has of NCCL's and RCCL's interface. Their enums are ints.
#pragma once

#include <stddef.h>

enum {
    ncclInt8,
    ncclInt64 = 4,
    ncclFloat16 = 6,
    ncclFloat32,
    ncclFloat64,
    ncclBfloat16
};

enum {
    ncclSum,
    ncclProd,
    ncclMax,
    ncclMin,
    ncclAvg
};

struct comm;

typedef struct {
    char internal[128];
} ncclUniqueId;

int ncclCommInitRank(struct comm **comm, int ranks, ncclUniqueId id, int rank);
int ncclGroupStart(void);
int ncclGroupEnd(void);
int ncclAllReduce(const void *from, void *to, size_t count, int type, int op, struct comm *comm,
                  void *stream);
int ncclReduceScatter(const void *from, void *to, size_t count, int type, int op, struct comm *comm,
                      void *stream);
int ncclReduce(const void *from, void *to, size_t count, int type, int op, int root,
               struct comm *comm, void *stream);
int ncclBroadcast(const void *from, void *to, size_t count, int type, int root, struct comm *comm,
                  void *stream);
int ncclBcast(void *data, size_t count, int type, int root, struct comm *comm, void *stream);
int ncclGather(const void *from, void *to, size_t count, int type, int root, struct comm *comm,
               void *stream);
int ncclScatter(const void *from, void *to, size_t count, int type, int root, struct comm *comm,
                void *stream);
int ncclAllGather(const void *from, void *to, size_t count, int type, struct comm *comm,
                  void *stream);
int ncclAlltoAll(const void *from, void *to, size_t count, int type, struct comm *comm,
                 void *stream);
int ncclAllToAll(const void *from, void *to, size_t count, int type, struct comm *comm,
                 void *stream);
int ncclAllToAllv(const void *from, const size_t *from_counts, const size_t *from_offsets, void *to,
                  const size_t *to_counts, const size_t *to_offsets, int type, struct comm *comm,
                  void *stream);
int ncclSend(const void *from, size_t count, int type, int peer, struct comm *comm, void *stream);
int ncclRecv(void *to, size_t count, int type, int peer, struct comm *comm, void *stream);
