// Random stacks, far more of them and far deeper than the tree may hold.
#include "export/stacks/stack_tree.h"

#include <setjmp.h>
#include <stdarg.h>

#include <cmocka.h>

enum {
    NAMES = 50
};

static void sums_by_name_survive_both_limits(void **state)
{
    (void)state;
    const struct timeline_catalog catalog = { .name_count = NAMES };
    struct stack_tree tree = { .catalog = &catalog, .is_detailed = true };
    uint64_t expected[NAMES] = { 0 };
    unsigned seed = 1;
    for (size_t frames = 0; frames < 2 * (size_t)STACK_MAX_NODES;) {
        uint32_t node = stack_tree_root(&tree, FAMILY_SAMPLES, (uint32_t)rand_r(&seed) % 3);
        size_t depth = 1 + (size_t)rand_r(&seed) % (rand_r(&seed) % 100 ? 20 : 3 * STACK_MAX_DEPTH);
        uint32_t name = 0;
        for (size_t i = 0; i < depth; i++, frames++) {
            name = (uint32_t)rand_r(&seed) % NAMES;
            node = stack_tree_child_at(&tree, node,
                                       (struct sample_frame){ name, 0, name % 2, name % 5 == 0 });
        }
        tree.nodes.items[node].count++;
        expected[name]++;
    }
    assert_true(tree.is_full[FAMILY_SAMPLES] && tree.is_too_deep[FAMILY_SAMPLES]);
    assert_in_range(tree.nodes.count, STACK_MAX_NODES, STACK_MAX_NODES + 2 * NAMES + 3);

    uint64_t found[NAMES + PLACEHOLDER_COUNT] = { 0 };
    vector_for_each (node, &tree.nodes) {
        found[node->frame.name] += node->count;
        assert_in_range(node->depth, 0, STACK_MAX_DEPTH + 2);
        if (!node->depth)
            continue;
        const struct stack_node *parent = &tree.nodes.items[node->parent];
        assert_true(parent < node && parent->depth + 1 == node->depth);
        // No frame passes for a call from, or a copy inside, what did not call it.
        assert_int_equal(node->is_loose, parent->depth && parent->frame.name >= NAMES);
        assert_false(parent->is_loose || (node->is_loose && node->frame.is_inlined));
    }
    assert_memory_equal(found, expected, sizeof(expected));

    // One family's paths leave room for another's.
    uint32_t call = stack_tree_child(&tree, stack_tree_root(&tree, FAMILY_CALLS, 0), 7);
    assert_int_equal(tree.nodes.items[call].depth, 1);
    assert_null(stack_tree_explain_limits(&tree, FAMILY_CALLS));
    stack_tree_deinit(&tree);
}

int main(void)
{
    const struct CMUnitTest tests[] = { cmocka_unit_test(sums_by_name_survive_both_limits) };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
