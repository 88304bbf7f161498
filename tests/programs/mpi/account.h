// A program's own account of its MPI calls and messages, in the file account.RANK, for a test to
// compare with the trail. Ranks are those of MPI_COMM_WORLD.
#pragma once

#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>

static FILE *account;
static int rank, size, next, previous;

#define CHECK(condition)                                                                           \
    ((condition) ? (void)0 : (fprintf(stderr, "failed: %s\n", #condition), abort()))
#define CALL(name, ...) (fprintf(account, "call MPI_%s\n", #name), MPI_##name(__VA_ARGS__))

static inline void expect(const char *role, int peer, int tag, long size_bytes)
{
    fprintf(account, "%s %d %d %ld\n", role, peer, tag, size_bytes);
}

static inline void begin(int level)
{
    int given;
    MPI_Init_thread(NULL, NULL, level, &given);
    CHECK(given >= level);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    next = (rank + 1) % size;
    previous = (rank + size - 1) % size;
    char path[32];
    snprintf(path, sizeof(path), "account.%d", rank);
    account = fopen(path, "w");
    CHECK(account);
    fputs("call MPI_Init_thread\ncall MPI_Finalize\n", account);
}

static inline int end(void)
{
    return MPI_Finalize() || fclose(account);
}
