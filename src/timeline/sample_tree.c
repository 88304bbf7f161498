#include "timeline/sample_tree.h"

// TIMELINE_NONE if the tree has no room for it.
static uint32_t child_of(struct sample_tree *tree, uint32_t parent,
                         const struct sample_frame *frame)
{
    uint32_t parts[] = { parent, frame->name, frame->is_inlined, tree->by_line ? frame->file : 0,
                         tree->by_line ? frame->line : 0 };
    uint64_t key = map_key_of(parts, sizeof(parts), 0);
    const struct map_entry *known = map_find(&tree->children, key);
    if (known)
        return (uint32_t)known->value - 1;
    if (tree->nodes.count == tree->max_nodes) {
        tree->is_cut = true;
        return TIMELINE_NONE;
    }
    *vector_push(&tree->nodes) = (struct sample_node){ .frame = *frame, .parent = parent };
    map_insert(&tree->children, key)->value = tree->nodes.count;
    return (uint32_t)tree->nodes.count - 1;
}

void sample_tree_add(struct sample_tree *tree, const struct timeline_sample *sample)
{
    uint32_t node = TIMELINE_NONE;
    for (size_t i = 0; i < sample->depth; i++) {
        node = child_of(tree, node, &sample->frames[i]);
        if (node == TIMELINE_NONE)
            return;
        sample_weight_add(&tree->nodes.items[node].weight, sample, i + 1 == sample->depth, true);
    }
}

void sample_tree_deinit(struct sample_tree *tree)
{
    vector_deinit(&tree->nodes);
    map_deinit(&tree->children);
}
