#include "report/gpu/ledger.h"

enum {
    MAX_TALLIES = 500000
};

void ledger_init(struct ledger *ledger)
{
    *ledger = (struct ledger){ 0 };
    for (uint32_t i = 0; i < NODE_ROOT_COUNT; i++)
        *vector_push(&ledger->nodes) = (struct node){ .parent = NODE_ROOT,
                                                      .name = TIMELINE_NONE,
                                                      .is_sampled = i == NODE_SAMPLED };
}

static void tallies_deinit(struct tallies *tallies)
{
    vector_deinit(&tallies->rows);
    map_deinit(&tallies->numbers);
}

void ledger_deinit(struct ledger *ledger)
{
    vector_deinit(&ledger->nodes);
    map_deinit(&ledger->children);
    tallies_deinit(&ledger->causes);
    tallies_deinit(&ledger->faults);
}

uint32_t ledger_child(struct ledger *ledger, uint32_t parent, uint32_t name)
{
    uint64_t key = (uint64_t)(parent + 1) << 32 | name;
    const struct map_entry *known = map_find(&ledger->children, key);
    if (known)
        return (uint32_t)known->value;
    if (ledger->nodes.count == MAX_TREE_NODES) {
        ledger->is_cut = true;
        return parent;
    }
    uint32_t child = (uint32_t)ledger->nodes.count;
    struct node node = { parent, name, .is_sampled = ledger->nodes.items[parent].is_sampled };
    *vector_push(&ledger->nodes) = node;
    map_insert(&ledger->children, key)->value = child;
    return child;
}

static bool passes_through(const struct ledger *ledger, uint32_t node, uint32_t name)
{
    while (node >= NODE_ROOT_COUNT && ledger->nodes.items[node].name != name)
        node = ledger->nodes.items[node].parent;
    return node >= NODE_ROOT_COUNT;
}

uint32_t ledger_graft(struct ledger *ledger, uint32_t base, uint32_t path)
{
    uint32_t names[MAX_CAPTURED_RANGES];
    size_t count = 0;
    for (; path >= NODE_ROOT_COUNT && count < COUNT_OF(names);
         path = ledger->nodes.items[path].parent)
        if (!passes_through(ledger, base, ledger->nodes.items[path].name))
            names[count++] = ledger->nodes.items[path].name;
    while (count)
        base = ledger_child(ledger, base, names[--count]);
    return base;
}

uint32_t ledger_common_ancestor(const struct ledger *ledger, uint32_t a, uint32_t b)
{
    while (a != b) {
        uint32_t *later = a > b ? &a : &b;
        *later = ledger->nodes.items[*later].parent;
    }
    return a;
}

void ledger_add_cost(struct ledger *ledger, struct place place, struct gpu_cost cost)
{
    gpu_cost_add(&ledger->nodes.items[place.calls].self, cost);
    gpu_cost_add(&ledger->nodes.items[place.ranges].self, cost);
}

void ledger_tally(struct ledger *ledger, struct tallies *tallies, struct tally_key key,
                  uint64_t count, uint64_t length_ns)
{
    if (!count && !length_ns)
        return;
    if (tallies->rows.count >= MAX_TALLIES &&
        !map_find(&tallies->numbers, map_key_of(&key, sizeof(key), 0))) {
        ledger->is_cut = true;
        key.place = (struct place){ NODE_ROOT, NODE_ROOT };
    }
    struct map_entry *number = map_insert(&tallies->numbers, map_key_of(&key, sizeof(key), 0));
    if (!number->value) {
        *vector_push(&tallies->rows) = (struct tally){ .key = key };
        number->value = tallies->rows.count;
    }
    tallies->rows.items[number->value - 1].count += count;
    tallies->rows.items[number->value - 1].total_ns += length_ns;
}

struct gpu_cost *ledger_totals(const struct ledger *ledger)
{
    struct gpu_cost *totals = xcalloc(ledger->nodes.count, sizeof(*totals));
    for (size_t i = ledger->nodes.count; i-- > NODE_ROOT_COUNT;) {
        gpu_cost_add(&totals[i], ledger->nodes.items[i].self);
        gpu_cost_add(&totals[ledger->nodes.items[i].parent], totals[i]);
    }
    return totals;
}

void ledger_roll_up(const struct ledger *ledger, const struct gpu_cost *totals, size_t name_count,
                    struct launcher *ret)
{
    const struct node *nodes = ledger->nodes.items;
    autofree uint32_t *next_child = xcalloc(ledger->nodes.count, sizeof(*next_child));
    autofree uint32_t *sibling = xcalloc(ledger->nodes.count, sizeof(*sibling));
    for (uint32_t i = NODE_SAMPLED; i < ledger->nodes.count; i++) {
        sibling[i] = next_child[nodes[i].parent];
        next_child[nodes[i].parent] = i;
    }

    // Depth first, to know whether a node's name is already on its path.
    autofree uint32_t *open = xcalloc(name_count, sizeof(*open));
    for (uint32_t at = NODE_ROOT; at != NODE_ROOT || next_child[at];) {
        uint32_t child = next_child[at];
        if (child) {
            next_child[at] = sibling[child];
            at = child;
            if (at >= NODE_ROOT_COUNT)
                open[nodes[at].name]++;
            continue;
        }
        if (at >= NODE_ROOT_COUNT) {
            gpu_cost_add(&ret[nodes[at].name].self, nodes[at].self);
            if (!--open[nodes[at].name])
                gpu_cost_add(&ret[nodes[at].name].total, totals[at]);
        }
        at = nodes[at].parent;
    }
}
