#include "export/stacks/stack_reading.h"

#include "report/gpu/analysis.h"

struct reading {
    struct stack_tree *tree;
    bool wants[FAMILY_COUNT];
    VECTOR(uint32_t) path; // names, innermost first
};

static void add(struct stack_tree *tree, uint32_t node, uint64_t self_ns, uint64_t count)
{
    tree->nodes.items[node].self_ns += self_ns;
    tree->nodes.items[node].count += count;
}

static void on_enter(void *context, struct timeline_stack *stack,
                     const struct timeline_details *details)
{
    (void)details;
    struct stack_tree *tree = ((struct reading *)context)->tree;
    struct timeline_frame *frame = &stack->frames[stack->depth - 1];
    enum stack_family family = stack->kind == STACK_RANGES ? FAMILY_RANGES : FAMILY_CALLS;
    uint32_t parent =
        stack->depth > 1 ? (uint32_t)frame[-1].user : stack_tree_root(tree, family, stack->thread);
    frame->user = stack_tree_child(tree, parent, frame->name);
}

static void on_leave(void *context, struct timeline_stack *stack, uint64_t end_ns,
                     const struct timeline_details *details)
{
    (void)details;
    const struct timeline_frame *frame = &stack->frames[stack->depth - 1];
    add(((struct reading *)context)->tree, (uint32_t)frame->user,
        end_ns - frame->start_ns - frame->children_ns, !(frame->flags & FRAME_INHERITED));
}

static bool on_leaf(void *context, struct timeline_stack *stack, uint32_t name, uint64_t length_ns)
{
    struct stack_tree *tree = ((struct reading *)context)->tree;
    add(tree, stack_tree_child(tree, (uint32_t)stack->frames[stack->depth - 1].user, name),
        length_ns, 1);
    return true;
}

static void on_span(void *context, const struct timeline_span *span)
{
    struct stack_tree *tree = ((struct reading *)context)->tree;
    uint32_t root = stack_tree_root(tree, FAMILY_RANGES, span->thread);
    add(tree, stack_tree_child(tree, root, span->name), span->end_ns - span->start_ns, 1);
}

// A counted call has a caller, but no path.
static void on_count(void *context, const struct timeline_count *count)
{
    struct stack_tree *tree = ((struct reading *)context)->tree;
    enum placeholder which = count->is_estimate ? PLACEHOLDER_ESTIMATED : PLACEHOLDER_COUNTED;
    uint32_t node = stack_tree_root(tree, FAMILY_CALLS, count->thread);
    node = stack_tree_child(tree, node, stack_tree_placeholder(tree, which));
    if (count->caller != TIMELINE_NONE)
        node = stack_tree_child(tree, node, count->caller);
    add(tree, stack_tree_child(tree, node, count->callee), 0, count->calls);
}

static void on_sample(void *context, const struct timeline_sample *sample)
{
    struct reading *reading = context;
    bool is_wait = sample->kind == SAMPLE_WAITING;
    enum stack_family family = is_wait ? FAMILY_WAITS : FAMILY_SAMPLES;
    if (!sample->depth || !reading->wants[family])
        return;
    uint32_t node = stack_tree_root(reading->tree, family, sample->thread);
    for (size_t i = 0; i < sample->depth; i++)
        node = stack_tree_child_at(reading->tree, node, sample->frames[i]);
    add(reading->tree, node, is_wait ? sample->end_ns - sample->start_ns : sample->running_ns,
        sample->count);
}

// Ranges go outside functions, so that both have the totals of `report --gpu`.
static void on_launch(void *context, const struct ledger *ledger, const struct launch *launch)
{
    struct reading *reading = context;
    struct gpu_cost cost = launch->cost;
    if (!cost.kernels && !cost.copies)
        return;
    reading->path.count = 0;
    *vector_push(&reading->path) = launch->name;
    const uint32_t places[] = { launch->place.calls, launch->place.ranges };
    for (size_t i = 0; i < COUNT_OF(places); i++)
        for (uint32_t at = places[i]; at >= NODE_ROOT_COUNT; at = ledger->nodes.items[at].parent)
            *vector_push(&reading->path) = ledger->nodes.items[at].name;
    uint32_t node = stack_tree_root(reading->tree, FAMILY_GPU, launch->thread);
    while (reading->path.count)
        node = stack_tree_child(reading->tree, node, reading->path.items[--reading->path.count]);
    add(reading->tree, node, cost.kernel_ns + cost.copy_ns, cost.kernels + cost.copies);
}

static struct error *read_launches(struct timeline *timeline,
                                   const struct timeline_selection *selection,
                                   struct reading *reading)
{
    cleanup(profile_deinit) struct profile profile;
    struct error *error =
        profile_read(timeline, selection, (struct profile_request){ 0 }, &profile);
    cleanup(gpu_report_deinit) struct gpu_report report = { 0 };
    return error ? error : gpu_read_launches(timeline, &profile, on_launch, reading, &report);
}

struct error *read_stacks(struct timeline *timeline, struct timeline_selection selection,
                          const struct metric *only, struct stack_tree *tree)
{
    struct reading reading = { .tree = tree };
    for (enum stack_family family = 0; family < FAMILY_COUNT; family++)
        reading.wants[family] = !only || only->family == family;
    selection.activity = "reading";
    struct error *error = NULL;
    if (reading.wants[FAMILY_GPU] && tree->catalog->device_count)
        error = read_launches(timeline, &selection, &reading);
    vector_deinit(&reading.path);

    selection.skips_calls = !reading.wants[FAMILY_CALLS] && !reading.wants[FAMILY_RANGES];
    struct timeline_visitor visitor = {
        .context = &reading,
        .enter = on_enter,
        .leave = on_leave,
        .leaf = on_leaf,
        .span = reading.wants[FAMILY_RANGES] ? on_span : NULL,
        .count = reading.wants[FAMILY_CALLS] ? on_count : NULL,
        .sample = reading.wants[FAMILY_SAMPLES] || reading.wants[FAMILY_WAITS] ? on_sample : NULL,
    };
    return error ? error : timeline_read(timeline, &selection, &visitor);
}
