#include "report/end_state.h"

void end_state_add_stack(struct end_state *state, const struct timeline_stack *stack,
                         uint64_t end_ns)
{
    struct open_stack open = { .kind = stack->kind,
                               .owner = stack->thread,
                               .number = stack->number,
                               .domain =
                                   stack->kind == STACK_RANGES ? stack->domain : TIMELINE_NONE };
    vector_reserve(&open.frames, stack->depth);
    for (size_t i = stack->depth; i--;)
        *vector_push(&open.frames) =
            (struct open_frame){ stack->frames[i].name, stack->frames[i].start_ns, end_ns };
    *vector_push(&state->stacks) = open;
}

static void add_to_list(struct end_state *state, unsigned kind, uint32_t owner, uint32_t number,
                        struct open_frame frame)
{
    uint32_t parts[] = { kind, owner, number };
    struct map_entry *list = map_insert(&state->lists, map_key_of(parts, sizeof(parts), 0));
    if (!list->value) {
        *vector_push(&state->stacks) = (struct open_stack){
            .kind = kind, .owner = owner, .number = number, .domain = TIMELINE_NONE
        };
        list->value = state->stacks.count;
    }
    *vector_push(&state->stacks.items[list->value - 1].frames) = frame;
}

void end_state_add_span(struct end_state *state, const struct timeline_span *span)
{
    add_to_list(state, OPEN_SPANS, span->thread, 0,
                (struct open_frame){ span->name, span->start_ns, span->end_ns });
}

void end_state_add_work(struct end_state *state, const struct timeline_work *work)
{
    uint64_t end_ns = work->end_ns > work->start_ns ? work->end_ns : work->start_ns;
    add_to_list(state, OPEN_STREAM, work->device, work->stream,
                (struct open_frame){ work->name, work->start_ns, end_ns });
}

static int oldest_first(const void *left, const void *right)
{
    const struct open_frame *a = left, *b = right;
    return COMPARE(a->start_ns, b->start_ns);
}

static int latest_first(const void *left, const void *right)
{
    return -oldest_first(left, right);
}

static int compare_stacks(const void *left, const void *right)
{
    const struct open_stack *a = left, *b = right;
    if ((a->kind == OPEN_STREAM) != (b->kind == OPEN_STREAM))
        return a->kind == OPEN_STREAM ? 1 : -1;
    if (a->owner != b->owner)
        return COMPARE(a->owner, b->owner);
    return a->kind != b->kind ? COMPARE(a->kind, b->kind) : COMPARE(a->number, b->number);
}

void end_state_finish(struct end_state *state)
{
    map_deinit(&state->lists);
    vector_sort(&state->stacks, compare_stacks);
    vector_for_each (stack, &state->stacks)
        if (stack->kind >= OPEN_SPANS)
            vector_sort(&stack->frames, stack->kind == OPEN_SPANS ? latest_first : oldest_first);
}

void end_state_deinit(struct end_state *state)
{
    vector_for_each (stack, &state->stacks)
        vector_deinit(&stack->frames);
    vector_deinit(&state->stacks);
    map_deinit(&state->lists);
}

const char *open_stack_kind_key(const struct open_stack *stack)
{
    static const char *const keys[OPEN_KIND_COUNT] = {
        [STACK_THREAD] = "thread",       [STACK_COROUTINE] = "coroutine",
        [STACK_SIGNAL] = "signal",       [STACK_RANGES] = "pushed_ranges",
        [OPEN_SPANS] = "started_ranges", [OPEN_STREAM] = "stream",
    };
    return keys[stack->kind];
}

const struct timeline_process *open_stack_process(const struct timeline_catalog *catalog,
                                                  const struct open_stack *stack)
{
    return &catalog->processes[stack->kind == OPEN_STREAM ? catalog->devices[stack->owner].process
                                                          : catalog->threads[stack->owner].process];
}
