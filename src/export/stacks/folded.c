// One line for each stack, as flame graph tools read it: "app;main;parse 1200".
#include "export/stacks/folded.h"

#include "base/text.h"
#include "export/stacks/stack_reading.h"
#include "export/text_buffer.h"
#include "report/facts.h"

// The format has no quoting, so whatever it would take for syntax is respelled.
static void spell_frame(byte_buffer *out, const char *raw)
{
    autofree char *text = text_for_terminal(raw[strspn(raw, " ")] ? raw : "[unnamed]");
    // A number after a space would pass for the first count of a differential graph.
    char *space = strrchr(text, ' ');
    if (space && space[1] && !space[1 + strspn(space + 1, "0123456789.")])
        *space = '_';
    for (const char *at = text; *at; at++) {
        if (*at == ';' || (*at == '#' && at == text))
            put_string(out, *at == ';' ? "\\x3b" : "\\x23");
        else
            put_char(out, *at);
    }
}

struct folder {
    const struct stack_tree *tree;
    struct spellings spellings;
    bool is_incomplete;
    byte_buffer out;
};

static void put_line(struct folder *folder, const struct stack_node *leaf, uint64_t value)
{
    const struct stack_tree *tree = folder->tree;
    const struct timeline_catalog *catalog = tree->catalog;
    const struct stack_node *path[STACK_MAX_DEPTH + 2];
    size_t depth = 0;
    for (const struct stack_node *node = leaf; node->depth; node = &tree->nodes.items[node->parent])
        path[depth++] = node;

    // There are no comments, and a picture outlives the warning that came with its file.
    if (folder->is_incomplete)
        put_string(&folder->out, "[incomplete trail];");
    if (leaf->thread != TIMELINE_NONE) {
        put_spelled(&folder->out, &folder->spellings,
                    catalog->processes[catalog->threads[leaf->thread].process].name);
        put_char(&folder->out, ';');
    }
    while (depth--) {
        put_spelled(&folder->out, &folder->spellings, stack_node_name(tree, path[depth]).text);
        put_string(&folder->out, stack_node_mark(tree, path[depth]));
        put_char(&folder->out, depth ? ';' : ' ');
    }
    put_unsigned(&folder->out, value);
    put_char(&folder->out, '\n');
}

struct error *folded_export(const struct export_request *request, struct output *output,
                            struct export_result *ret)
{
    const struct timeline_catalog *catalog = timeline_catalog(request->timeline);
    cleanup(stack_tree_deinit) struct stack_tree tree = { .catalog = catalog };
    struct error *error = output_start(output);
    if (!error)
        error = read_stacks(request->timeline, request->selection, request->metric, &tree);
    if (error)
        return error;
    const struct metric *metric =
        request->metric ? request->metric : stack_tree_default_metric(&tree);
    struct folder folder = {
        .tree = &tree,
        .spellings.spell = spell_frame,
        .is_incomplete = has_gaps(catalog) || !timeline_is_complete(request->timeline),
    };
    vector_for_each (node, &tree.nodes) {
        if (!stack_node_value(node, metric))
            continue;
        put_line(&folder, node, stack_node_value(node, metric));
        drain_if_full(&folder.out, output);
        ret->count++;
    }
    drain(&folder.out, output);
    vector_deinit(&folder.out);
    spellings_deinit(&folder.spellings);
    ret->metric = metric;
    ret->warning = stack_tree_explain_limits(&tree, metric->family);
    return NULL;
}
