#include "plugins/nccl/ranges.h"

#include "plugins/names.h"
#include "plugins/nccl/calls.h"

#include <errno.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

#define COUNT_OF(array) (sizeof(array) / sizeof(*(array)))

enum {
    MAX_SCHEMAS = 64
};

// Layouts differ between versions of NCCL, so each field is found by its title.
static const struct meaning {
    const char *title, *name;
    enum plugin_arg_type type; // all of 64 bits, but for those of an int or an enum
} meanings[] = {
    { "NCCL communicator ID", "comm_id", PLUGIN_POINTER },
    { "Parent NCCL communicator ID", "parent_comm_id", PLUGIN_POINTER },
    { "Message size [bytes]", "bytes", PLUGIN_UINT },
    { "Bytes", "bytes", PLUGIN_UINT },
    { "Reduction operation", "op", PLUGIN_LABEL },
    { "Root", "root", PLUGIN_INT },
    { "Peer rank", "peer", PLUGIN_INT },
    { "No. of ranks", "ranks", PLUGIN_INT },
    { "Rank", "rank", PLUGIN_INT },
    { "CUDA device", "device", PLUGIN_INT },
};
static const struct meaning *const communicator_id = &meanings[0];

// By their ids, which NCCL counts up from the first static one. Copies of two versions in one
// process use the same ids, and only the payload's size tells them apart. Before 2.25, a schema
// gives its size as 0.
static struct layout {
    struct layout *next;
    size_t size_bytes, count;
    struct {
        const struct meaning *meaning;
        size_t offset;
    } fields[COUNT_OF(meanings)];
} * _Atomic layouts[MAX_SCHEMAS];

static size_t size_of(const struct meaning *meaning)
{
    return meaning->type == PLUGIN_INT || meaning->type == PLUGIN_LABEL ? 4 : 8;
}

static void add_field(struct layout *layout, const struct nvtx_schema_entry *entry)
{
    for (const struct meaning *each = meanings; each < meanings + COUNT_OF(meanings); each++) {
        if (entry->name && !strcmp(entry->name, each->title) &&
            layout->count < COUNT_OF(layout->fields)) {
            layout->fields[layout->count].meaning = each;
            layout->fields[layout->count++].offset = entry->offset;
        }
    }
}

static void add_schema(const struct nvtx_schema *schema)
{
    uint64_t index = schema->id - NVTX_FIRST_STATIC_SCHEMA;
    int saved_errno = errno;
    struct layout *layout = index < MAX_SCHEMAS ? malloc(sizeof(*layout)) : NULL;
    errno = saved_errno;
    if (!layout)
        return;
    *layout = (struct layout){ .next = layouts[index], .size_bytes = schema->size_bytes };
    for (size_t i = 0; i < schema->entry_count; i++)
        add_field(layout, &schema->entries[i]);
    while (!atomic_compare_exchange_weak(&layouts[index], &layout->next, layout))
        continue;
}

static struct plugin_arg read_field(const struct meaning *meaning, const char *at)
{
    struct plugin_arg arg = { .name = name_of(meaning->name)->name, .type = meaning->type };
    int32_t value;
    memcpy(&value, at, sizeof(value));
    if (meaning->type == PLUGIN_LABEL)
        return operation_arg(value);
    if (meaning->type == PLUGIN_INT)
        arg.as_int = value;
    else
        memcpy(&arg.as_uint, at, sizeof(arg.as_uint));
    return arg;
}

static const struct layout *find_layout(uint64_t schema_id, size_t size_bytes)
{
    uint64_t index = schema_id - NVTX_FIRST_STATIC_SCHEMA;
    const struct layout *layout = index < MAX_SCHEMAS ? layouts[index] : NULL;
    while (layout && layout->size_bytes != size_bytes)
        layout = layout->next;
    return layout;
}

static size_t describe(const struct nvtx_payload *payload, struct plugin_arg *args)
{
    if (!payload)
        return 0;
    const struct layout *layout =
        find_layout(payload->schema_id, payload->size_bytes) ?: find_layout(payload->schema_id, 0);
    size_t count = 0;
    for (size_t i = 0; layout && i < layout->count; i++) {
        const struct meaning *meaning = layout->fields[i].meaning;
        size_t offset = layout->fields[i].offset;
        if (offset + size_of(meaning) > payload->size_bytes)
            continue;
        args[count] = read_field(meaning, (const char *)payload->bytes + offset);
        if (meaning == communicator_id) {
            linked_call.has_communicator_id = true;
            linked_call.communicator_id = args[count].as_uint;
        }
        count++;
    }
    return count;
}

static void begin(const char *name, const struct nvtx_payload *payload)
{
    struct plugin_arg args[COUNT_OF(meanings)];
    size_t count = describe(payload, args);
    if (!linked_call.is_open)
        host->call_begin_with(name_of(name)->name, 0, args, count);
}

static void end(const struct nvtx_payload *payload)
{
    struct plugin_arg args[COUNT_OF(meanings)];
    size_t count = describe(payload, args);
    if (!linked_call.is_open)
        host->call_end(&(struct plugin_call_end){ .args = args, .arg_count = count });
}

const struct nccl_ranges *ticktrail_nccl_ranges(void)
{
    static const struct nccl_ranges ranges = { add_schema, begin, end };
    return names_init() ? &ranges : NULL;
}
