// --memory: the device adds to a table for each kernel, and the collector sends what has grown.
#include "plugins/patch/memory_wire.h"
#include "plugins/patch/mode.h"

#include <stdatomic.h>

enum {
    MIN_KEY_BITS = 8,
    MAX_KEY_BITS = 15,
    MIN_CELL_BITS = 13, // of all copies together
    MAX_TABLE_BYTES = (sizeof(uint32_t) + sizeof(struct memory_cell)) << MAX_KEY_BITS,
    // While more of the kernel's launches are queued, the table is read after only so many.
    LAUNCHES_BETWEEN_READS = 64,
    ROWS_IN_RECORD = 256,
};

// A kernel has one for each stream, since only on a stream can zeroing it come before counting.
struct table {
    struct table *next;
    Sanitizer_StreamHandle stream;
    char *device;
    unsigned key_bits, copy_bits;
    _Atomic uint64_t begun_count;
    uint64_t finished_count, unread_count;
    bool is_zeroed; // for certain, since a launch has ended
    struct memory_cell sent[];
};

static size_t table_bytes(const struct table *table)
{
    return (sizeof(uint32_t) + (sizeof(struct memory_cell) << table->copy_bits)) << table->key_bits;
}

// The context's state is where tables are read into.
static bool open_tables(struct patch_context *context)
{
    return sanitizer_check(sanitizer.AllocHost(context->handle, &context->state, MAX_TABLE_BYTES),
                           "sanitizerAllocHost");
}

// It has a key for each instruction, which leaves room for those of the functions that it calls.
static struct table *create_table(struct patch_kernel *kernel, Sanitizer_StreamHandle stream)
{
    unsigned key_bits = MIN_KEY_BITS;
    while (key_bits < MAX_KEY_BITS && (UINT64_C(16) << key_bits) < kernel->size_bytes)
        key_bits++;
    struct table *table = calloc(1, sizeof(*table) + (sizeof(*table->sent) << key_bits));
    if (!table) {
        inspect_notice("kernels run uninspected: out of memory");
        return NULL;
    }
    table->stream = stream;
    table->key_bits = key_bits;
    table->copy_bits = key_bits < MIN_CELL_BITS ? MIN_CELL_BITS - key_bits : 0;
    void *device;
    if (!sanitizer_check(sanitizer.Alloc(kernel->context->handle, &device, table_bytes(table)),
                         "sanitizerAlloc") ||
        !sanitizer_check(sanitizer.Memset(device, 0, table_bytes(table), stream),
                         "sanitizerMemset")) {
        free(table);
        return NULL;
    }
    table->device = device;
    table->next = kernel->state;
    return kernel->state = table;
}

static void *begin(struct patch_launch *launch)
{
    struct table *table = launch->kernel->state;
    while (table && table->stream != launch->stream)
        table = table->next;
    if (!table && !(table = create_table(launch->kernel, launch->stream)))
        return NULL;
    table->begun_count++;
    launch->state = table;
    return table->device + table->key_bits + (table->copy_bits << MEMORY_COPIES_SHIFT);
}

// What the key's copies add up to beyond what was sent, which it now counts as.
static struct memory_cell take_growth(struct table *table, const struct memory_cell *cells,
                                      size_t index)
{
    struct memory_cell growth = { 0 };
    for (size_t i = 0; i < MEMORY_COUNTER_COUNT; i++) {
        for (size_t copy = 0; copy < (size_t)1 << table->copy_bits; copy++)
            growth.counters[i] += cells[(copy << table->key_bits) + index].counters[i];
        growth.counters[i] -= table->sent[index].counters[i];
        table->sent[index].counters[i] += growth.counters[i];
    }
    return growth;
}

static void send_growth(struct table *table, const uint32_t *keys,
                        const struct patch_launch *launch)
{
    size_t key_count = (size_t)1 << table->key_bits, row_count = 0;
    const struct memory_cell *cells = (const struct memory_cell *)(keys + key_count);
    uint64_t lost = take_growth(table, cells, 0).counters[MEMORY_REQUESTS];
    if (lost) {
        host->lost(lost);
        inspect_notice("some memory counts are missing: a kernel and the functions that it calls "
                       "have more accessing instructions than its table holds");
    }
    struct memory_counts rows[ROWS_IN_RECORD];
    for (size_t index = 1; index < key_count; index++) {
        if (!keys[index])
            continue;
        struct memory_cell growth = take_growth(table, cells, index);
        struct memory_counts row = { .flags = keys[index] % MEMORY_FLAG_LIMIT,
                                     .requests = growth.counters[MEMORY_REQUESTS],
                                     .needed = growth.counters[MEMORY_NEEDED],
                                     .taken = growth.counters[MEMORY_TAKEN] };
        patch_locate(launch->kernel, keys[index] & ~15u, &row.function, &row.offset);
        if ((row.requests | row.needed | row.taken) &&
            selects_instruction(inspect_settings.instructions, INSTRUCTION_ANY, row.offset))
            rows[row_count++] = row;
        if (row_count == ROWS_IN_RECORD) {
            inspect_emit(INSPECTION_MEMORY, launch->id, rows, sizeof(rows));
            row_count = 0;
        }
    }
    if (row_count)
        inspect_emit(INSPECTION_MEMORY, launch->id, rows, row_count * sizeof(*rows));
}

static void finish(struct patch_launch *launch, bool has_ended)
{
    struct table *table = launch->state;
    if (!table)
        return;
    table->is_zeroed |= has_ended;
    table->unread_count++;
    if (++table->finished_count < table->begun_count &&
        table->finished_count % LAUNCHES_BETWEEN_READS)
        return;
    struct patch_context *context = launch->kernel->context;
    bool is_read =
        table->is_zeroed && patch_read(context, context->state, table->device, table_bytes(table));
    if (is_read)
        send_growth(table, context->state, launch);
    if (!is_read || !has_ended) {
        host->lost(is_read ? 1 : table->unread_count);
        inspect_notice("some memory counts are missing: a kernel faulted, or was still running "
                       "when the program ended");
    }
    table->unread_count = 0;
}

static const struct patch patches[] = {
    { SANITIZER_INSTRUCTION_GLOBAL_MEMORY_ACCESS, "memory_global", INSTRUCTION_GLOBAL },
    { SANITIZER_INSTRUCTION_SHARED_MEMORY_ACCESS, "memory_shared", INSTRUCTION_SHARED },
    { SANITIZER_INSTRUCTION_MATRIX_MEMORY_ACCESS, "memory_matrix", INSTRUCTION_SHARED },
    { SANITIZER_INSTRUCTION_MEMCPY_ASYNC, "memory_async_copy", INSTRUCTION_COPY },
    { 0 },
};

extern const unsigned char memory_fatbin[];

const struct patch_mode memory_mode = {
    .fatbin = memory_fatbin,
    .patches = patches,
    .open = open_tables,
    .begin = begin,
    .finish = finish,
};
