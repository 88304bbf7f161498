// Where device time and idle time are added up: by path, by cause and by fault.
#pragma once

#include "report/gpu/gpu.h"

enum {
    NODE_ROOT,    // of traced functions and of ranges. As a place, it is nowhere
    NODE_SAMPLED, // the root of sampled stacks
    NODE_OFF_CPU, // where a sampled thread is between its samples
    NODE_ROOT_COUNT
};

struct node {
    uint32_t parent, name; // a parent comes before its children
    bool is_sampled;
    struct gpu_cost self;
};

// What a thread was in.
struct place {
    uint32_t calls, ranges;
};

struct tally_key {
    uint32_t device, phase;
    uint32_t kind; // a cause or a fault
    uint32_t name;
    struct place place;
};

struct tally {
    struct tally_key key;
    uint64_t count, total_ns;
};

struct tallies {
    VECTOR(struct tally) rows;
    struct map numbers;
};

struct ledger {
    VECTOR(struct node) nodes;
    struct map children;
    // The program's own code is all CAUSE_UNTRACED here. What to call it depends on which of its
    // frames launch work, and that is known only at the end.
    struct tallies causes, faults;
    bool is_cut;
};

void ledger_init(struct ledger *ledger);
void ledger_deinit(struct ledger *ledger);

// Once the tree is full, a new child is its parent.
uint32_t ledger_child(struct ledger *ledger, uint32_t parent, uint32_t name);
// Goes on from `base` by the last names of `path`, other than those that `base` has.
uint32_t ledger_graft(struct ledger *ledger, uint32_t base, uint32_t path);
uint32_t ledger_common_ancestor(const struct ledger *ledger, uint32_t a, uint32_t b);

void ledger_add_cost(struct ledger *ledger, struct place place, struct gpu_cost cost);
void ledger_tally(struct ledger *ledger, struct tallies *tallies, struct tally_key key,
                  uint64_t count, uint64_t length_ns);

// The cost of each node with all beneath it, for the caller to free.
struct gpu_cost *ledger_totals(const struct ledger *ledger);

// Adds up the nodes by name.
void ledger_roll_up(const struct ledger *ledger, const struct gpu_cost *totals, size_t name_count,
                    struct launcher *ret);

static inline void gpu_cost_add(struct gpu_cost *sum, struct gpu_cost more)
{
    sum->kernels += more.kernels;
    sum->kernel_ns += more.kernel_ns;
    sum->copies += more.copies;
    sum->copy_ns += more.copy_ns;
    sum->idle_ns += more.idle_ns;
}
