#include "export/stacks/stack_tree.h"

#include "base/units.h"

static const char *const placeholders[PLACEHOLDER_COUNT] = {
    [PLACEHOLDER_DEEPER] = "[deeper frames]",
    [PLACEHOLDER_MORE_PATHS] = "[more paths]",
    [PLACEHOLDER_COUNTED] = "[counted calls]",
    [PLACEHOLDER_ESTIMATED] = "[counted calls, estimated]",
};

void stack_tree_deinit(struct stack_tree *tree)
{
    vector_deinit(&tree->nodes);
    map_deinit(&tree->children);
}

static uint32_t find_or_add(struct stack_tree *tree, uint64_t key, struct stack_node node)
{
    struct map_entry *number = map_insert(&tree->children, key);
    if (!number->value) {
        *vector_push(&tree->nodes) = node;
        number->value = tree->nodes.count;
        tree->node_counts[node.family]++;
    }
    return (uint32_t)number->value - 1;
}

uint32_t stack_tree_root(struct stack_tree *tree, enum stack_family family, uint32_t thread)
{
    const struct timeline_catalog *catalog = tree->catalog;
    uint64_t key = map_key_of(&thread, sizeof(thread), family);
    if (!tree->is_detailed && thread != TIMELINE_NONE) {
        const char *program = catalog->processes[catalog->threads[thread].process].name;
        key = map_key_of(program, strlen(program), FAMILY_COUNT + family);
    }
    return find_or_add(
        tree, key,
        (struct stack_node){ .parent = TIMELINE_NONE, .thread = thread, .family = family });
}

static uint64_t key_of(uint32_t parent, struct sample_frame frame)
{
    if (frame.file == TIMELINE_NONE)
        return (uint64_t)(parent + 1) << 32 | frame.name;
    uint32_t parts[] = { parent, frame.name, frame.file, frame.line, frame.is_inlined };
    return map_key_of(parts, sizeof(parts), 0);
}

static uint32_t attach(struct stack_tree *tree, uint32_t parent, struct sample_frame frame,
                       bool is_loose)
{
    const struct stack_node *above = &tree->nodes.items[parent];
    return find_or_add(tree, key_of(parent, frame),
                       (struct stack_node){ .frame = frame,
                                            .parent = parent,
                                            .thread = above->thread,
                                            .depth = above->depth + 1,
                                            .family = above->family,
                                            .is_loose = is_loose });
}

static uint32_t attach_placeholder(struct stack_tree *tree, uint32_t parent, enum placeholder which)
{
    struct sample_frame frame = { stack_tree_placeholder(tree, which), .file = TIMELINE_NONE };
    return attach(tree, parent, frame, false);
}

uint32_t stack_tree_child_at(struct stack_tree *tree, uint32_t parent, struct sample_frame frame)
{
    const struct stack_node above = tree->nodes.items[parent];
    if (!tree->is_detailed)
        frame = (struct sample_frame){ frame.name, .file = TIMELINE_NONE };
    if (above.is_loose) {
        parent = above.parent;
        frame.is_inlined = false;
    }
    const struct map_entry *known = map_find(&tree->children, key_of(parent, frame));
    if (known)
        return (uint32_t)known->value - 1;

    if (tree->node_counts[above.family] >= STACK_MAX_NODES) {
        tree->is_full[above.family] = true;
        parent = attach_placeholder(tree, stack_tree_root(tree, above.family, TIMELINE_NONE),
                                    PLACEHOLDER_MORE_PATHS);
    } else if (above.depth == STACK_MAX_DEPTH) {
        tree->is_too_deep[above.family] = true;
        parent = attach_placeholder(tree, parent, PLACEHOLDER_DEEPER);
    } else {
        return attach(tree, parent, frame, above.is_loose);
    }
    frame.is_inlined = false;
    return attach(tree, parent, frame, true);
}

struct name stack_node_name(const struct stack_tree *tree, const struct stack_node *node)
{
    size_t name_count = tree->catalog->name_count;
    if (node->frame.name < name_count)
        return tree->catalog->names[node->frame.name];
    return (struct name){ NAME_LABEL, placeholders[node->frame.name - name_count], "", "", "", 0 };
}

const char *stack_node_mark(const struct stack_tree *tree, const struct stack_node *node)
{
    return node->family == FAMILY_CALLS && node->frame.name < tree->catalog->name_count
               ? timeline_timing_mark(tree->catalog, node->frame.name)
               : "";
}

const struct metric *stack_tree_default_metric(const struct stack_tree *tree)
{
    bool has_any[METRIC_COUNT] = { 0 };
    vector_for_each (node, &tree->nodes) {
        if (node->family == FAMILY_CALLS && node->self_ns &&
            stack_node_name(tree, node).kind == NAME_FUNCTION)
            return metrics;
        for (size_t i = 0; i < METRIC_COUNT; i++)
            has_any[i] |= stack_node_value(node, &metrics[i]) != 0;
    }
    for (size_t i = 1; i < METRIC_COUNT; i++)
        if (has_any[i] && (metrics[i].is_time || !has_any[0]))
            return &metrics[i];
    return metrics;
}

char *stack_tree_explain_limits(const struct stack_tree *tree, enum stack_family family)
{
    if (tree->is_full[family])
        return xasprintf("paths after the first %s are under %s, without their callers. A window "
                         "or a thread brings them into view",
                         format_count(STACK_MAX_NODES).text, placeholders[PLACEHOLDER_MORE_PATHS]);
    if (tree->is_too_deep[family])
        return xasprintf("frames over %s deep are side by side, under %s",
                         format_count(STACK_MAX_DEPTH).text, placeholders[PLACEHOLDER_DEEPER]);
    return NULL;
}
