#include "plugins/cuda/records.h"

#include "plugins/cuda/queues.h"
#include "plugins/names.h"

#include <stdatomic.h>

#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))

// Later versions of these only add fields at the end.
typedef CUpti_ActivityKernel9 kernel_record;
typedef CUpti_ActivityMemcpy5 copy_record;
typedef CUpti_ActivityMemcpyPtoP4 peer_copy_record;
typedef CUpti_ActivityMemset4 memset_record;
typedef CUpti_ActivityUnifiedMemoryCounter2 migration_record;

enum {
    MIGRATION_STREAM = 0 // CUPTI gives that number to no stream of the program's
};

static const struct {
    CUpti_ActivityKind kind;
    const char *plural;
} kinds[] = {
    { CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL, "CUDA kernels" },
    { CUPTI_ACTIVITY_KIND_MEMCPY, "CUDA copies" },
    { CUPTI_ACTIVITY_KIND_MEMCPY2, "CUDA copies between devices" },
    { CUPTI_ACTIVITY_KIND_MEMSET, "CUDA memsets" },
};

// By CUpti_ActivityMemcpyKind and CUpti_ActivityMemoryKind.
static const char *const copy_names[] = {
    "Memcpy",      "Memcpy HtoD", "Memcpy DtoH", "Memcpy HtoA", "Memcpy AtoH", "Memcpy AtoA",
    "Memcpy AtoD", "Memcpy DtoA", "Memcpy DtoD", "Memcpy HtoH", "Memcpy PtoP",
};
static const char *const memory_names[] = {
    "unknown", "pageable", "pinned", "device", "array", "managed", "device", "managed",
};
// By CUpti_ActivityUnifiedMemoryMigrationCause.
static const char *const cause_names[] = {
    "unknown", "requested", "page fault", "speculation", "eviction", "frequent access",
};

static struct {
    plugin_name grid, block, registers, shared_bytes, from, to, from_device, to_device, value,
        address, cause;
} labels;

void records_enable(void)
{
#define NAME_LABEL(label) labels.label = name_of(#label)->name
    NAME_LABEL(grid);
    NAME_LABEL(block);
    NAME_LABEL(registers);
    NAME_LABEL(shared_bytes);
    NAME_LABEL(from);
    NAME_LABEL(to);
    NAME_LABEL(from_device);
    NAME_LABEL(to_device);
    NAME_LABEL(value);
    NAME_LABEL(address);
    NAME_LABEL(cause);
    for (size_t i = 0; i < COUNT_OF(kinds); i++)
        library_check(cupti.ActivityEnable(kinds[i].kind), "cuptiActivityEnable", kinds[i].plural);
}

void records_disable(void)
{
    for (size_t i = 0; i < COUNT_OF(kinds); i++)
        cupti.ActivityDisable(kinds[i].kind);
    cupti.ActivityDisable(CUPTI_ACTIVITY_KIND_UNIFIED_MEMORY_COUNTER);
}

void records_enable_migrations(void)
{
    static atomic_bool has_tried;
    if (atomic_exchange(&has_tried, true))
        return;
        // clang-format off
#define TRANSFERS(way)                                                                             \
    { CUPTI_ACTIVITY_UNIFIED_MEMORY_COUNTER_SCOPE_PROCESS_ALL_DEVICES,                             \
      CUPTI_ACTIVITY_UNIFIED_MEMORY_COUNTER_KIND_BYTES_TRANSFER_##way, .enable = 1 }
    // clang-format on
    CUpti_ActivityUnifiedMemoryCounterConfig wanted[] = { TRANSFERS(HTOD), TRANSFERS(DTOH),
                                                          TRANSFERS(DTOD) };
    const char *missing = "Copies of unified memory";
    if (library_check(cupti.ActivityConfigureUnifiedMemoryCounter(wanted, COUNT_OF(wanted)),
                      "cuptiActivityConfigureUnifiedMemoryCounter", missing))
        library_check(cupti.ActivityEnable(CUPTI_ACTIVITY_KIND_UNIFIED_MEMORY_COUNTER),
                      "cuptiActivityEnable", missing);
}

uint64_t records_link(uint32_t correlation_id)
{
    // Trails the newest link by a quarter of the range, so that late records still fall after it.
    static _Atomic uint64_t floor;
    const uint32_t quarter = 1U << 30;
    uint64_t base = atomic_load_explicit(&floor, memory_order_relaxed);
    uint32_t ahead = correlation_id - (uint32_t)base;
    if (ahead > quarter + quarter / 16)
        atomic_store_explicit(&floor, base + ahead - quarter, memory_order_relaxed);
    return correlation_id ? base + ahead : 0;
}

bool record_times(const CUpti_Activity *record, uint64_t *ret_start, uint64_t *ret_end)
{
#define READ_TIMES(typed) (*ret_end = (typed)->end, *ret_start = (typed)->start, true)
    switch (record->kind) {
    case CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL:
        return READ_TIMES((const volatile kernel_record *)record);
    case CUPTI_ACTIVITY_KIND_MEMCPY:
        return READ_TIMES((const volatile copy_record *)record);
    case CUPTI_ACTIVITY_KIND_MEMCPY2:
        return READ_TIMES((const volatile peer_copy_record *)record);
    case CUPTI_ACTIVITY_KIND_MEMSET:
        return READ_TIMES((const volatile memset_record *)record);
    case CUPTI_ACTIVITY_KIND_UNIFIED_MEMORY_COUNTER:
        return READ_TIMES((const volatile migration_record *)record);
    default:
        return false;
    }
}

static struct plugin_arg number_arg(plugin_name name, uint64_t value)
{
    return (struct plugin_arg){ .name = name, .type = PLUGIN_UINT, .as_uint = value };
}

static struct plugin_arg size_arg(plugin_name name, int32_t x, int32_t y, int32_t z)
{
    return (struct plugin_arg){ .name = name, .type = PLUGIN_DIM3, .as_dim3 = { x, y, z } };
}

#define LOOK_UP(names, index) (names)[(index) < COUNT_OF(names) ? (index) : 0]

static struct plugin_arg label_arg(plugin_name name, const char *label)
{
    return (
        struct plugin_arg){ .name = name, .type = PLUGIN_LABEL, .as_label = name_of(label)->name };
}

static struct plugin_arg memory_arg(plugin_name name, unsigned kind)
{
    return label_arg(name, LOOK_UP(memory_names, kind));
}

static void send(struct plugin_work *work, const char *name, const struct plugin_arg *args,
                 size_t count)
{
    work->name = name_of(name ? name : "(unnamed kernel)")->name;
    work->args = args;
    work->arg_count = count;
    queues_announce_device(work->queue.device);
    host->work(work);
}

// Every kind of record that a call makes has these fields, each at its own offset.
#define TAKE_ORIGIN(work, record)                                                                  \
    ((work)->link = records_link((record)->correlationId), (work)->node = (record)->graphNodeId,   \
     (work)->queue =                                                                               \
         (struct plugin_queue){ (record)->deviceId, (record)->contextId, (record)->streamId })

static void send_kernel(struct plugin_work *work, const kernel_record *kernel)
{
    const struct plugin_arg args[] = {
        size_arg(labels.grid, kernel->gridX, kernel->gridY, kernel->gridZ),
        size_arg(labels.block, kernel->blockX, kernel->blockY, kernel->blockZ),
        number_arg(labels.registers, kernel->registersPerThread),
        number_arg(labels.shared_bytes, kernel->staticSharedMemory + kernel->dynamicSharedMemory),
    };
    TAKE_ORIGIN(work, kernel);
    work->kind = PLUGIN_KERNEL;
    send(work, kernel->name, args, COUNT_OF(args));
}

static void send_copy(struct plugin_work *work, const copy_record *copy)
{
    const struct plugin_arg args[] = {
        memory_arg(labels.from, copy->srcKind),
        memory_arg(labels.to, copy->dstKind),
    };
    TAKE_ORIGIN(work, copy);
    work->size_bytes = copy->bytes;
    // The CPU makes this one, and CUPTI times it from before its wait for the stream.
    if (copy->copyKind == CUPTI_ACTIVITY_MEMCPY_KIND_HTOH)
        work->start_ticks = work->end_ticks;
    send(work, LOOK_UP(copy_names, copy->copyKind), args, COUNT_OF(args));
}

static void send_peer_copy(struct plugin_work *work, const peer_copy_record *copy)
{
    const struct plugin_arg args[] = {
        number_arg(labels.from_device, copy->srcDeviceId),
        number_arg(labels.to_device, copy->dstDeviceId),
    };
    TAKE_ORIGIN(work, copy);
    work->size_bytes = copy->bytes;
    send(work, copy_names[CUPTI_ACTIVITY_MEMCPY_KIND_PTOP], args, COUNT_OF(args));
}

static void send_memset(struct plugin_work *work, const memset_record *set)
{
    const struct plugin_arg args[] = {
        memory_arg(labels.to, set->memoryKind),
        number_arg(labels.value, set->value),
    };
    TAKE_ORIGIN(work, set);
    work->size_bytes = set->bytes;
    send(work, "Memset", args, COUNT_OF(args));
}

// The driver makes these on its own, so they have no launch.
static void send_migration(struct plugin_work *work, const migration_record *migration)
{
    const struct plugin_arg args[] = {
        { .name = labels.address, .type = PLUGIN_POINTER, .as_uint = migration->address },
        label_arg(labels.cause, LOOK_UP(cause_names, migration->flags)),
    };
    bool to_host =
        migration->counterKind == CUPTI_ACTIVITY_UNIFIED_MEMORY_COUNTER_KIND_BYTES_TRANSFER_DTOH;
    bool from_host =
        migration->counterKind == CUPTI_ACTIVITY_UNIFIED_MEMORY_COUNTER_KIND_BYTES_TRANSFER_HTOD;
    work->queue.device = to_host ? migration->srcId : migration->dstId;
    work->queue.stream = MIGRATION_STREAM;
    work->size_bytes = migration->value;
    send(work,
         to_host     ? "Unified DtoH"
         : from_host ? "Unified HtoD"
                     : "Unified PtoP",
         args, COUNT_OF(args));
}

void record_send(const CUpti_Activity *record, uint64_t start_ticks, uint64_t end_ticks,
                 bool forced)
{
    struct plugin_work work = { .kind = PLUGIN_COPY,
                                .start_ticks = start_ticks,
                                .end_ticks = end_ticks,
                                .unfinished = forced && !end_ticks };
    if (record->kind == CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL)
        send_kernel(&work, (const kernel_record *)record);
    else if (record->kind == CUPTI_ACTIVITY_KIND_MEMCPY)
        send_copy(&work, (const copy_record *)record);
    else if (record->kind == CUPTI_ACTIVITY_KIND_MEMCPY2)
        send_peer_copy(&work, (const peer_copy_record *)record);
    else if (record->kind == CUPTI_ACTIVITY_KIND_MEMSET)
        send_memset(&work, (const memset_record *)record);
    else if (record->kind == CUPTI_ACTIVITY_KIND_UNIFIED_MEMORY_COUNTER)
        send_migration(&work, (const migration_record *)record);
}
