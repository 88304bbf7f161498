// Bellman-Ford with Tarjan's subtree disassembly. When a value falls, all that were derived from it
// will too, so they wait for that. Finding the cause of the fall among them proves a contradiction.
#include "timeline/constraints.h"

enum {
    MAX_STEPS_PER_CONSTRAINT = 500
};

struct node {
    uint32_t first_edge;
    uint32_t previous, next; // in a ring that lists the tree of derivations in preorder
    uint32_t depth : 31;     // 0 for the root, and outside the tree
    uint32_t is_queued : 1;
};

struct edge {
    int64_t limit;
    uint32_t to;
    float slack;
};

struct search {
    struct node *nodes; // and then the root
    uint32_t count;
    uint32_t *queue;
    uint32_t head, queued;
};

static struct edge *index_edges(const struct constraints *constraints, bool is_reversed,
                                struct node *nodes)
{
    vector_for_each (each, &constraints->all)
        nodes[is_reversed ? each->to : each->from].first_edge++;
    for (uint32_t i = 0; i < constraints->value_count; i++)
        nodes[i + 1].first_edge += nodes[i].first_edge;
    struct edge *edges = xcalloc(constraints->all.count, sizeof(*edges));
    vector_for_each (each, &constraints->all)
        edges[--nodes[is_reversed ? each->to : each->from].first_edge] =
            (struct edge){ each->limit, is_reversed ? each->from : each->to, each->slack };
    return edges;
}

static void attach(struct search *search, uint32_t child, uint32_t parent)
{
    struct node *nodes = search->nodes;
    nodes[child].depth = nodes[parent].depth + 1;
    nodes[child].previous = parent;
    nodes[child].next = nodes[parent].next;
    nodes[nodes[parent].next].previous = child;
    nodes[parent].next = child;
    if (!nodes[child].is_queued)
        search->queue[(search->head + search->queued++) % search->count] = child;
    nodes[child].is_queued = true;
}

// Takes a node and all below it out of the tree. Returns false if `cause` is one of them.
static bool detach(struct node *nodes, uint32_t top, uint32_t cause)
{
    uint32_t depth = nodes[top].depth, after = top;
    if (!depth)
        return true;
    do {
        if (after == cause)
            return false;
        nodes[after].depth = 0;
        after = nodes[after].next;
    } while (nodes[after].depth > depth);
    nodes[nodes[top].previous].next = after;
    nodes[after].previous = nodes[top].previous;
    return true;
}

static bool lower(const struct constraints *constraints, bool is_reversed, int64_t *values,
                  float *slacks)
{
    uint32_t count = constraints->value_count;
    autofree struct node *nodes = xcalloc((size_t)count + 1, sizeof(*nodes));
    autofree uint32_t *queue = xcalloc(count, sizeof(*queue));
    autofree struct edge *edges = index_edges(constraints, is_reversed, nodes);
    struct search search = { .nodes = nodes, .count = count, .queue = queue };
    nodes[count].previous = nodes[count].next = count;
    for (uint32_t i = 0; i < count; i++)
        if (values[i] < UNBOUNDED)
            attach(&search, i, count);

    uint64_t steps_left = MAX_STEPS_PER_CONSTRAINT * (uint64_t)constraints->all.count;
    while (search.queued) {
        uint32_t from = queue[search.head];
        search.head = search.head + 1 < count ? search.head + 1 : 0;
        search.queued--;
        nodes[from].is_queued = false;
        if (!nodes[from].depth)
            continue;
        for (uint32_t i = nodes[from].first_edge; i < nodes[from + 1].first_edge; i++) {
            if (!steps_left--)
                return false;
            int64_t value = values[from] + edges[i].limit;
            if (value >= values[edges[i].to])
                continue;
            if (value <= -UNBOUNDED || !detach(nodes, edges[i].to, from))
                return false;
            values[edges[i].to] = value;
            if (slacks)
                slacks[edges[i].to] = slacks[from] + edges[i].slack;
            attach(&search, edges[i].to, from);
        }
    }
    return true;
}

bool constraints_lower(const struct constraints *constraints, int64_t *values, float *slacks)
{
    return lower(constraints, false, values, slacks);
}

static void negate(int64_t *values, size_t count)
{
    for (size_t i = 0; i < count; i++)
        values[i] = -values[i];
}

bool constraints_raise(const struct constraints *constraints, int64_t *values, float *slacks)
{
    negate(values, constraints->value_count);
    bool is_solved = lower(constraints, true, values, slacks);
    negate(values, constraints->value_count);
    return is_solved;
}
