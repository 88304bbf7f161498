// Every distinct stack with its own time and count. Past its limits a stack loses outer frames but
// never its innermost one, so the sums by name stay exact.
#pragma once

#include "base/vector.h"
#include "export/stacks/metric.h"
#include "timeline/timeline.h"

enum {
    // Both formats spell out each stack, so their size grows with the square of the depth.
    STACK_MAX_DEPTH = 1024,
    STACK_MAX_NODES = 1000000, // in each family
};

// Frames that are not the program's. Their names are numbered after the catalog's.
enum placeholder {
    PLACEHOLDER_DEEPER,
    PLACEHOLDER_MORE_PATHS,
    PLACEHOLDER_COUNTED,
    PLACEHOLDER_ESTIMATED,
    PLACEHOLDER_COUNT
};

// A root has a depth of 0 and no frame.
struct stack_node {
    uint64_t self_ns, count;
    struct sample_frame frame; // its file is TIMELINE_NONE unless it has a line of its own
    uint32_t parent;           // an earlier node
    uint32_t thread;           // or TIMELINE_NONE
    uint16_t depth;
    uint8_t family;
    bool is_loose; // it lies under a placeholder for its real callers
};

// Start from the first two fields.
struct stack_tree {
    const struct timeline_catalog *catalog;
    // Threads and lines have nodes of their own. Otherwise only programs' names are kept apart, and
    // a node's thread is the first that it was seen in.
    bool is_detailed;

    VECTOR(struct stack_node) nodes;
    struct map children; // to a node's number plus 1
    size_t node_counts[FAMILY_COUNT];
    bool is_too_deep[FAMILY_COUNT], is_full[FAMILY_COUNT];
};

void stack_tree_deinit(struct stack_tree *tree);

// The thread may be TIMELINE_NONE.
uint32_t stack_tree_root(struct stack_tree *tree, enum stack_family family, uint32_t thread);
uint32_t stack_tree_child_at(struct stack_tree *tree, uint32_t parent, struct sample_frame frame);

// The quick way to a child that has no line.
static inline uint32_t stack_tree_child(struct stack_tree *tree, uint32_t parent, uint32_t name)
{
    const struct map_entry *known = map_find(&tree->children, (uint64_t)(parent + 1) << 32 | name);
    return known ? (uint32_t)known->value - 1
                 : stack_tree_child_at(tree, parent,
                                       (struct sample_frame){ name, .file = TIMELINE_NONE });
}

static inline uint32_t stack_tree_placeholder(const struct stack_tree *tree, enum placeholder which)
{
    return (uint32_t)tree->catalog->name_count + which;
}

static inline uint64_t stack_node_value(const struct stack_node *node, const struct metric *metric)
{
    return node->family != metric->family ? 0 : metric->is_time ? node->self_ns : node->count;
}

// As the catalog has it, or a placeholder's.
struct name stack_node_name(const struct stack_tree *tree, const struct stack_node *node);

// What follows the name where the node has only a part of its calls or time: " [counted]", or "".
const char *stack_node_mark(const struct stack_tree *tree, const struct stack_node *node);

// The first that has anything, where API calls alone count for less than GPU work and samples.
const struct metric *stack_tree_default_metric(const struct stack_tree *tree);

// Which limit the family passed and what that means, for the caller to free. NULL if none.
char *stack_tree_explain_limits(const struct stack_tree *tree, enum stack_family family);
