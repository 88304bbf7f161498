#include "plugins/patch/graph_nodes.h"

#include "plugins/inspect/inspect.h"

// A stream's graphs take turns, and so do the copies that come between them.
struct graph_table {
    struct graph_table *next;
    Sanitizer_StreamHandle stream;
    void **device;
    void *queued[GRAPH_TABLE_ENTRIES]; // what the device will hold
};

static struct graph_table *create_table(CUcontext context, Sanitizer_StreamHandle stream)
{
    struct graph_table *table = calloc(1, sizeof(*table));
    if (!table) {
        inspect_notice("kernels run uninspected: out of memory");
        return NULL;
    }
    void *device;
    if (!sanitizer_check(sanitizer.Alloc(context, &device, sizeof(table->queued)),
                         "sanitizerAlloc") ||
        !sanitizer_check(sanitizer.Memset(device, 0, sizeof(table->queued), stream),
                         "sanitizerMemset")) {
        free(table);
        return NULL;
    }
    table->stream = stream;
    table->device = device;
    return table;
}

void *graph_tables_set(struct graph_table **tables, CUcontext context,
                       Sanitizer_StreamHandle stream, uint64_t grid_id, void *argument)
{
    while (*tables && (*tables)->stream != stream)
        tables = &(*tables)->next;
    if (!*tables && !(*tables = create_table(context, stream)))
        return NULL;
    struct graph_table *table = *tables;
    size_t index = grid_id % GRAPH_TABLE_ENTRIES;
    if (table->queued[index] != argument &&
        sanitizer_check(sanitizer.MemcpyHostToDeviceAsync(&table->device[index], &argument,
                                                          sizeof(argument), stream),
                        "sanitizerMemcpyHostToDeviceAsync"))
        table->queued[index] = argument;
    // The low bit keeps the low half from being 0.
    return (void *)((uintptr_t)table->device | GRAPH_TABLE_MARK | 1);
}

void graph_tables_free(struct graph_table *tables)
{
    for (struct graph_table *next; tables; tables = next) {
        next = tables->next;
        free(tables);
    }
}
