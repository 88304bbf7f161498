// Stands in for NCCL 2.28, or with -DRCCL for RCCL, which has no NVTX. Like them, it launches one
// kernel in each call, or in ncclGroupEnd() for a whole group. It launches on the stand-in for HIP,
// and prints what it is given. With -DBEFORE_2_25, its schemas have no size and no communicator.
#define __HIP_PLATFORM_AMD__ // NOLINT(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp)
#include "../../../src/plugins/nvtx/abi.h"
#include "../../../src/plugins/nvtx/payload_abi.h"
#include "nccl.h"

#include <dlfcn.h>
#include <hip/hip_runtime_api.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>

#ifdef RCCL
#define LIBRARY "rccl"
#else
#define LIBRARY "nccl"
#endif

#ifndef BEFORE_2_25
#define BEFORE_2_25 0
#endif

enum {
    INVALID_ARGUMENT = 4,
    COMM_ID = 0xc0ffee,
};

// NVTX's slots, by their numbers in its headers.
enum {
    PUSH = 4,
    POP = 5,
    REGISTER_STRING = 10,
    CREATE_DOMAIN = 12,
    SLOT_COUNT = 16,
};

static nvtx_function functions[SLOT_COUNT];
static intptr_t payload_slots[63];
static void *domain;

static int get_slots(int module, nvtx_function ***ret_slots, unsigned *ret_count)
{
    static nvtx_function *slots[SLOT_COUNT];
    for (int i = 0; i < SLOT_COUNT; i++)
        slots[i] = &functions[i];
    *ret_slots = slots;
    *ret_count = SLOT_COUNT - 1;
    return module == NVTX_MODULE_DOMAINS;
}

static const void *get_export(uint32_t id)
{
    static const struct nvtx_callbacks callbacks = { sizeof(callbacks), get_slots };
    return id == NVTX_EXPORT_CALLBACKS ? &callbacks : NULL;
}

__attribute__((constructor)) static void load_tool(void)
{
    const char *path = *LIBRARY == 'n' ? getenv("NVTX_INJECTION64_PATH") : NULL;
    void *tool = path ? dlopen(path, RTLD_LAZY) : NULL;
    if (!tool)
        return;
    int (*initialize)(const void *(*)(uint32_t)) = dlsym(tool, "InitializeInjectionNvtx2");
    int (*extend)(const struct nvtx_extension *) = dlsym(tool, "InitializeInjectionNvtxExtension");
    struct nvtx_segment segment = { 0, 63, payload_slots };
    if (initialize(get_export) &&
        extend(&(struct nvtx_extension){ 3, 40, NVTX_MODULE_PAYLOAD, 0x103, 1, &segment }))
        domain = ((void *(*)(const char *))functions[CREATE_DOMAIN])("NCCL");
}

struct payload {
    uint64_t comm_id;
    size_t bytes;
    int numbers[2];
};

// Each title may be NULL.
static struct nvtx_payload describe(int number, const struct payload *payload, const char *bytes,
                                    const char *first, const char *second)
{
    static bool is_registered[32];
    const struct nvtx_schema_entry entries[] = {
        { .name = BEFORE_2_25 ? NULL : "NCCL communicator ID" },
        { .name = bytes, .offset = offsetof(struct payload, bytes) },
        { .name = first, .offset = offsetof(struct payload, numbers[0]) },
        { .name = second, .offset = offsetof(struct payload, numbers[1]) },
    };
    const struct nvtx_schema schema = { .entries = entries,
                                        .entry_count = 4,
                                        .size_bytes = BEFORE_2_25 ? 0 : sizeof(*payload),
                                        .id = NVTX_FIRST_STATIC_SCHEMA + number };
    if (domain && !is_registered[number])
        ((uint64_t(*)(void *, const void *))payload_slots[0])(domain, &schema);
    is_registered[number] = true;
    return (struct nvtx_payload){ schema.id, sizeof(*payload), payload };
}

static void push(const char *name, const struct nvtx_payload *payload)
{
    if (!domain)
        return;
    struct nvtx_attributes attributes = {
        .payload_type = payload ? NVTX_PAYLOAD_BY_SCHEMA : 0,
        .payload.as_u64 = (uintptr_t)payload,
        .message_type = NVTX_MESSAGE_REGISTERED,
        .message = ((void *(*)(void *, const char *))functions[REGISTER_STRING])(domain, name),
    };
    ((int (*)(void *, const void *))functions[PUSH])(domain, &attributes);
}

static void pop(void)
{
    if (domain)
        ((int (*)(void *))functions[POP])(domain);
}

static int group_depth;
static bool has_work;
static void *work_stream;

static void launch_unless_grouped(void)
{
    if (group_depth || !has_work)
        return;
    has_work = false;
    if (hipLaunchKernel(NULL, (dim3){ 4, 1, 1 }, (dim3){ 64, 1, 1 }, NULL, 0, work_stream))
        abort();
}

// NCCL knows the communicator's id only at the end, so that is where the payload is.
int ncclCommInitRank(struct comm **comm, int ranks, ncclUniqueId id, int rank)
{
    (void)id;
    push(__func__, NULL);
    void *memory;
    hipDeviceProp_t properties;
    int result = hipMalloc(&memory, 4096) | hipGetDeviceProperties(&properties, 0);
    *comm = (struct comm *)0xc000;
    struct payload values = { COMM_ID, 0, { ranks, rank } };
    struct nvtx_payload payload = describe(0, &values, NULL, "No. of ranks", "Rank");
    if (domain)
        ((int (*)(void *, const void *, size_t))payload_slots[4])(domain, &payload, 1);
    return result;
}

int ncclGroupStart(void)
{
    push(__func__, NULL);
    group_depth++;
    pop();
    return 0;
}

int ncclGroupEnd(void)
{
    push(__func__, NULL);
    group_depth--;
    launch_unless_grouped();
    pop();
    return 0;
}

struct call {
    const char *name;
    int schema;
    size_t count;
    int type;
    struct comm *comm;
    void *stream;
    const char *titles[2];
    int numbers[2];
};

static int enqueue(struct call call)
{
    static const size_t sizes[] = { 1, 1, 4, 4, 8, 8, 2, 4, 8, 2, 1, 1 };
    bool is_valid = call.comm && call.type < 12;
    struct payload values = { call.comm ? COMM_ID : 0,
                              is_valid ? call.count * sizes[call.type] : 0,
                              { call.numbers[0], call.numbers[1] } };
    struct nvtx_payload payload =
        describe(call.schema, &values, "Message size [bytes]", call.titles[0], call.titles[1]);
    push(call.name, &payload);
    printf(LIBRARY " %s %zu %d %p %p %d %d\n", call.name, call.count, call.type, (void *)call.comm,
           call.stream, call.numbers[0], call.numbers[1]);
    has_work |= is_valid;
    work_stream = call.stream;
    launch_unless_grouped();
    pop();
    return is_valid ? 0 : INVALID_ARGUMENT;
}

#define ENQUEUE(schema, ...)                                                                       \
    enqueue((struct call){ __func__, schema, count, type, comm, stream, __VA_ARGS__ })
#define OPERATION "Reduction operation"

int ncclAllReduce(const void *from, void *to, size_t count, int type, int op, struct comm *comm,
                  void *stream)
{
    (void)from, (void)to;
    return ENQUEUE(5, { OPERATION }, { op });
}

int ncclReduceScatter(const void *from, void *to, size_t count, int type, int op, struct comm *comm,
                      void *stream)
{
    (void)from, (void)to;
    return ENQUEUE(7, { OPERATION }, { op });
}

int ncclReduce(const void *from, void *to, size_t count, int type, int op, int root,
               struct comm *comm, void *stream)
{
    (void)from, (void)to;
    return ENQUEUE(8, { "Root", OPERATION }, { root, op });
}

#define WITH_ROOT(name, schema)                                                                    \
    int name(const void *from, void *to, size_t count, int type, int root, struct comm *comm,      \
             void *stream)                                                                         \
    {                                                                                              \
        (void)from, (void)to;                                                                      \
        return ENQUEUE(schema, { "Root" }, { root });                                              \
    }

#define AMONG_ALL(name, schema)                                                                    \
    int name(const void *from, void *to, size_t count, int type, struct comm *comm, void *stream)  \
    {                                                                                              \
        (void)from, (void)to;                                                                      \
        return ENQUEUE(schema, { NULL }, { 0 });                                                   \
    }

WITH_ROOT(ncclBroadcast, 6)
WITH_ROOT(ncclGather, 17)
WITH_ROOT(ncclScatter, 18)
AMONG_ALL(ncclAllGather, 4)
AMONG_ALL(ncclAlltoAll, 16)
AMONG_ALL(ncclAllToAll, 16)

int ncclBcast(void *data, size_t count, int type, int root, struct comm *comm, void *stream)
{
    return ncclBroadcast(data, data, count, type, root, comm, stream);
}

int ncclSend(const void *from, size_t count, int type, int peer, struct comm *comm, void *stream)
{
    (void)from;
    return ENQUEUE(9, { "Peer rank" }, { peer });
}

int ncclRecv(void *to, size_t count, int type, int peer, struct comm *comm, void *stream)
{
    (void)to;
    return ENQUEUE(10, { "Peer rank" }, { peer });
}

// RCCL makes it of its own public functions.
int ncclAllToAllv(const void *from, const size_t *from_counts, const size_t *from_offsets, void *to,
                  const size_t *to_counts, const size_t *to_offsets, int type, struct comm *comm,
                  void *stream)
{
    (void)from_offsets, (void)to_offsets;
    ncclGroupStart();
    ncclSend(from, *from_counts, type, 0, comm, stream);
    ncclRecv(to, *to_counts, type, 0, comm, stream);
    return ncclGroupEnd();
}
