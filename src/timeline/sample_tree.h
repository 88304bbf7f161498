// Adds up sampled stacks by the path that led to each frame: what a call tree, a flame graph,
// folded stacks and pprof all show.
#pragma once

#include "base/map.h"
#include "base/vector.h"
#include "timeline/timeline.h"

// Samples, and the CPU time that they stand for.
struct sample_weight {
    uint64_t self, total, self_ns, total_ns;
};

static inline void sample_weight_add(struct sample_weight *weight,
                                     const struct timeline_sample *sample, bool is_self,
                                     bool is_total)
{
    weight->self += is_self ? sample->count : 0;
    weight->self_ns += is_self ? sample->running_ns : 0;
    weight->total += is_total ? sample->count : 0;
    weight->total_ns += is_total ? sample->running_ns : 0;
}

struct sample_node {
    struct sample_frame frame; // the first that was seen here
    uint32_t parent;           // an earlier node, or TIMELINE_NONE
    struct sample_weight weight;
};

// Start from the first two fields.
struct sample_tree {
    size_t max_nodes;
    bool by_line; // each line of a function has a node of its own
    bool is_cut;  // some samples count only in the totals of their outer frames
    VECTOR(struct sample_node) nodes;
    struct map children; // to a node's number plus 1
};

void sample_tree_add(struct sample_tree *tree, const struct timeline_sample *sample);
void sample_tree_deinit(struct sample_tree *tree);
