#include "export/gmon_tally.h"

#include "report/untimed.h"

static struct process_tally *process_of(const struct gmon_tally *tally, uint32_t thread)
{
    return &tally->processes[tally->catalog->threads[thread].process];
}

static bool is_function(const struct gmon_tally *tally, uint32_t name)
{
    return tally->catalog->names[name].kind == NAME_FUNCTION;
}

static void add(struct gmon_tally *tally, uint32_t thread, struct tallied_arc more)
{
    if (!is_function(tally, more.callee))
        return;
    struct process_tally *process = process_of(tally, thread);
    uint64_t key = arc_key(more.caller, more.callee);
    struct map_entry *number = map_find(&process->arc_numbers, key);
    if (!number) {
        *vector_push(&process->arcs) = more;
        map_insert(&process->arc_numbers, key)->value = process->arcs.count;
        return;
    }
    process->arcs.items[number->value - 1].calls += more.calls;
    process->arcs.items[number->value - 1].self_ns += more.self_ns;
}

// A frame's `user` is its name if it is a function, and otherwise its caller's.
static uint32_t function_at(const struct timeline_stack *stack, size_t depth)
{
    return depth ? (uint32_t)stack->frames[depth - 1].user : TIMELINE_NONE;
}

static void on_enter(void *context, struct timeline_stack *stack,
                     const struct timeline_details *details)
{
    (void)details;
    struct timeline_frame *frame = &stack->frames[stack->depth - 1];
    frame->user =
        is_function(context, frame->name) ? frame->name : function_at(stack, stack->depth - 1);
}

static void on_leave(void *context, struct timeline_stack *stack, uint64_t end_ns,
                     const struct timeline_details *details)
{
    (void)details;
    const struct timeline_frame *frame = &stack->frames[stack->depth - 1];
    add(context, stack->thread,
        (struct tallied_arc){ function_at(stack, stack->depth - 1), frame->name,
                              !(frame->flags & FRAME_INHERITED),
                              end_ns - frame->start_ns - frame->children_ns });
}

static bool on_leaf(void *context, struct timeline_stack *stack, uint32_t name, uint64_t length_ns)
{
    add(context, stack->thread,
        (struct tallied_arc){ function_at(stack, stack->depth), name, 1, length_ns });
    return true;
}

static void on_count(void *context, const struct timeline_count *count)
{
    add(context, count->thread,
        (struct tallied_arc){ count->caller, count->callee, count->calls, 0 });
}

static void on_sample(void *context, const struct timeline_sample *sample)
{
    if (sample->kind != SAMPLE_RUNNING)
        return;
    const struct sample_frame *frame = &sample->frames[sample->depth - 1];
    while (frame->is_inlined && frame > sample->frames)
        frame--;
    map_insert(&process_of(context, sample->thread)->sampled_ns, frame->name + 1)->value +=
        sample->running_ns;
}

struct error *gmon_tally_read(struct timeline *timeline, const struct timeline_selection *selection,
                              struct gmon_tally *ret)
{
    ret->catalog = timeline_catalog(timeline);
    ret->processes = xcalloc(ret->catalog->process_count, sizeof(*ret->processes));
    struct timeline_selection shown = *selection;
    shown.activity = "exporting";
    struct timeline_visitor visitor = { .context = ret,
                                        .enter = on_enter,
                                        .leave = on_leave,
                                        .leaf = on_leaf,
                                        .count = on_count,
                                        .sample = on_sample };
    return timeline_read(timeline, &shown, &visitor);
}

void gmon_tally_deinit(struct gmon_tally *tally)
{
    for (size_t i = 0; i < tally->catalog->process_count; i++) {
        vector_deinit(&tally->processes[i].arcs);
        map_deinit(&tally->processes[i].arc_numbers);
        map_deinit(&tally->processes[i].sampled_ns);
    }
    free(tally->processes);
}
