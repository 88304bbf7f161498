// The ranges that were open when each node of a process's graphs was captured.
#pragma once

#include "record/names.h"
#include "stacks/stacks.h"

// All zeros is an empty one. Of the nodes that were lately made or run, it keeps a million or more.
struct graph_nodes {
    struct map young, old;
    struct map paths; // by a hash of their names
};

void graph_nodes_capture(struct graph_nodes *nodes, struct names *names, uint64_t node,
                         const struct stack_set *stacks);
void graph_nodes_copy(struct graph_nodes *nodes, uint64_t node, uint64_t original);

// "captured_in[0]" and so on, outermost first. They last until graph_nodes_deinit().
struct args graph_nodes_ranges(struct graph_nodes *nodes, uint64_t node);

void graph_nodes_deinit(struct graph_nodes *nodes);
