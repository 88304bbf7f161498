#include "record/graph_nodes.h"

enum {
    GENERATION_NODES = 1 << 20,
    MAX_PATHS = 1 << 20,
    MAX_COPIES = 64, // of a copy of a copy
};

struct path {
    size_t count;
    struct arg ranges[];
};

// A copy is looked up only when it runs, since its original may be in a ring that is yet unread.
struct node {
    uint64_t original;
    const struct path *path;
};

static void free_all(struct map *map)
{
    map_for_each (entry, map)
        free(entry->pointer);
    map_deinit(map);
}

static void remember(struct graph_nodes *nodes, uint64_t id, struct node node)
{
    if (nodes->young.count >= GENERATION_NODES) {
        free_all(&nodes->old);
        nodes->old = nodes->young;
        nodes->young = (struct map){ 0 };
    }
    struct map_entry *entry = map_insert(&nodes->young, id);
    if (!entry->pointer)
        entry->pointer = xcalloc(1, sizeof(node));
    *(struct node *)entry->pointer = node;
}

// The innermost of those that the thread has pushed in any domain, by their starts.
static size_t list_ranges(const struct stack_set *stacks, uint32_t ret[static MAX_CAPTURED_RANGES])
{
    struct open_call newest[MAX_CAPTURED_RANGES + 1];
    size_t count = 0;
    vector_for_each (stack, &stacks->ranges) {
        size_t depth = call_stack_depth(*stack);
        for (size_t i = 0; i < depth && i < MAX_CAPTURED_RANGES; i++) {
            struct open_call range = (*stack)->calls.items[depth - i];
            size_t at = count;
            for (; at && newest[at - 1].start_ticks < range.start_ticks; at--)
                newest[at] = newest[at - 1];
            newest[at] = range;
            count += count < MAX_CAPTURED_RANGES;
        }
    }
    for (size_t i = 0; i < count; i++)
        ret[i] = newest[count - 1 - i].name;
    return count;
}

static struct path *path_create(struct names *names, const uint32_t *ranges, size_t count)
{
    struct path *path = xcalloc(1, sizeof(*path) + count * sizeof(*path->ranges));
    for (; path->count < count; path->count++) {
        autofree char *label = xasprintf(CAPTURED_RANGE_PREFIX "%zu]", path->count);
        path->ranges[path->count] = (struct arg){ names_id_of_text(names, NAME_LABEL, label),
                                                  ARG_LABEL, .as_label = ranges[path->count] };
    }
    return path;
}

void graph_nodes_capture(struct graph_nodes *nodes, struct names *names, uint64_t node,
                         const struct stack_set *stacks)
{
    uint32_t ranges[MAX_CAPTURED_RANGES];
    size_t count = list_ranges(stacks, ranges);
    uint64_t key = map_key_of(ranges, count * sizeof(*ranges), 0);
    if (!count || !node || (nodes->paths.count == MAX_PATHS && !map_find(&nodes->paths, key)))
        return;
    struct map_entry *entry = map_insert(&nodes->paths, key);
    if (!entry->pointer)
        entry->pointer = path_create(names, ranges, count);
    remember(nodes, node, (struct node){ .path = entry->pointer });
}

void graph_nodes_copy(struct graph_nodes *nodes, uint64_t node, uint64_t original)
{
    if (node)
        remember(nodes, node, (struct node){ .original = original });
}

struct args graph_nodes_ranges(struct graph_nodes *nodes, uint64_t node)
{
    if (!node || !nodes->paths.count)
        return (struct args){ 0 };
    struct node found = { .original = node };
    for (int i = 0; i < MAX_COPIES && found.original; i++) {
        const struct map_entry *entry =
            map_find(&nodes->young, found.original) ?: map_find(&nodes->old, found.original);
        found = entry ? *(const struct node *)entry->pointer : (struct node){ 0 };
    }
    if (!found.path)
        return (struct args){ 0 };
    remember(nodes, node, found);
    return (struct args){ found.path->ranges, found.path->count };
}

void graph_nodes_deinit(struct graph_nodes *nodes)
{
    free_all(&nodes->young);
    free_all(&nodes->old);
    free_all(&nodes->paths);
}
