// What each thread and stream was in at the end. Stacks with the same names are shown once.
#include "report/layout.h"
#include "report/short_names.h"

#include <stdio.h>
#include <sys/param.h>

enum {
    USUAL_STACKS = 50,
    USUAL_LINES = 60,
    MAX_CYCLE = 16,
    MIN_REPEATS = 4,
    NAME_WIDTH = 40,
    PLACE_COLUMN = 48
};

struct group {
    const struct open_stack *first;
    size_t count;
};

// A frame, or a cycle of `period` frames that repeats.
struct run {
    size_t start, period, repeats;
};

static struct run run_at(const struct open_stack *stack, size_t start)
{
    const struct open_frame *frames = stack->frames.items + start;
    size_t left = stack->frames.count - start;
    for (size_t period = 1; period <= MAX_CYCLE && period * MIN_REPEATS <= left; period++) {
        size_t end = period;
        while (end < left && frames[end].name == frames[end - period].name)
            end++;
        if (end / period >= MIN_REPEATS)
            return (struct run){ start, period, end / period };
    }
    return (struct run){ start, 1, 1 };
}

static void print_run(const struct view *view, const struct open_stack *stack, struct run run)
{
    struct counted_text note = { "" };
    if (run.period == 1 && run.repeats > 1)
        snprintf(note.text, sizeof(note.text), " [%s times]", format_count(run.repeats).text);
    for (size_t i = 0; i < run.period; i++) {
        const struct open_frame *frame = &stack->frames.items[run.start + i];
        int used = printf("%9s  ", format_duration(frame->end_ns - frame->start_ns).text);
        print_name(view, (size_t)MAX(used, 0), frame->name, note.text, PLACE_COLUMN, 0);
    }
    if (run.period > 1)
        printf("%9s  [those %zu, %s times]\n", "", run.period, format_count(run.repeats).text);
}

// Both ends of a long stack tell something, so its middle is what goes.
static void print_frames(const struct view *view, const struct open_stack *stack)
{
    VECTOR(struct run) runs = { 0 };
    for (size_t i = 0; i < stack->frames.count;) {
        struct run run = run_at(stack, i);
        *vector_push(&runs) = run;
        i += run.period * run.repeats;
    }
    size_t limit = MAX(view_limit(view, USUAL_LINES), USUAL_LINES), tail = limit / 4;
    for (size_t i = 0; i < runs.count; i++) {
        if (runs.count > limit && i == limit - tail) {
            size_t skipped = runs.items[runs.count - tail].start - runs.items[i].start;
            printf("%9s  [%s more: --limit all shows them]\n", "", format_count(skipped).text);
            i = runs.count - tail;
        }
        print_run(view, stack, runs.items[i]);
    }
    vector_deinit(&runs);
}

static char *describe_owner(const struct timeline_catalog *catalog, const struct open_stack *stack)
{
    static const char *const roles[OPEN_KIND_COUNT] = { [STACK_THREAD] = "Thread",
                                                        [STACK_SIGNAL] = "Signal stack of thread",
                                                        [STACK_RANGES] = "Pushed ranges of thread",
                                                        [OPEN_SPANS] = "Started ranges of thread" };
    if (stack->kind == OPEN_STREAM) {
        const struct timeline_device *device = &catalog->devices[stack->owner];
        autofree char *name = shorten_text(device->name, NAME_WIDTH);
        return xasprintf("Stream %u of GPU %u (%s)", stack->number, device->number, name);
    }
    const struct timeline_thread *thread = &catalog->threads[stack->owner];
    autofree char *name = shorten_text(thread->name, NAME_WIDTH);
    if (stack->kind == STACK_COROUTINE)
        return xasprintf("Coroutine %u of thread %u (%s)", stack->number, thread->tid, name);
    return xasprintf("%s %u (%s)", roles[stack->kind], thread->tid, name);
}

static void print_group(const struct view *view, const struct group *group)
{
    const struct open_stack *stack = group->first;
    autofree char *title = describe_owner(view->catalog, stack);
    if (view->catalog->process_count > 1)
        append_phrase(&title, "pid %u", open_stack_process(view->catalog, stack)->pid);
    if (stack->domain != TIMELINE_NONE) {
        autofree char *domain = shorten_text(view->catalog->names[stack->domain].text, NAME_WIDTH);
        append_phrase(&title, "domain %s", domain);
    }
    if (stack->kind == OPEN_STREAM)
        append_phrase(&title, "oldest work first");
    if (group->count > 1)
        append_phrase(&title, "and %s more like it", format_count(group->count - 1).text);
    putchar('\n');
    print_paragraph(view->options->width, "%s", title);
    print_frames(view, stack);
}

static uint64_t key_of(const struct open_stack *stack)
{
    uint64_t key = map_key_of(&stack->kind, sizeof(stack->kind), stack->domain);
    vector_for_each (frame, &stack->frames)
        key = map_key_of(&frame->name, sizeof(frame->name), key);
    return key;
}

void print_stacks(const struct view *view)
{
    VECTOR(struct group) groups = { 0 };
    cleanup(map_deinit) struct map numbers = { 0 };
    bool apart = view->options->limit == NO_LIMIT;
    vector_for_each (stack, &view->profile->end.stacks) {
        if (!view_shows_stack(view, stack))
            continue;
        struct map_entry *number = map_insert(&numbers, key_of(stack));
        if (apart || !number->value) {
            *vector_push(&groups) = (struct group){ stack, 1 };
            number->value = groups.count;
        } else {
            // NOLINTNEXTLINE(clang-analyzer-core.NullDereference): a value comes from a push
            groups.items[number->value - 1].count++;
        }
    }

    const char *when = view->profile->selection.to_ns ? "end of the window" : "end";
    if (groups.count)
        printf("\nOpen at the %s, innermost first, and for how long\n", when);
    else
        printf("\nNo %scall, range or GPU work was open at the %s.\n",
               view->options->patterns.count ? "matching " : "traced ", when);
    // Streams are few and come last, so they are never what the limit takes.
    size_t limit = view_limit(view, USUAL_STACKS), hidden = 0;
    for (size_t i = 0; i < groups.count; i++) {
        if (i < limit || groups.items[i].first->kind == OPEN_STREAM)
            print_group(view, &groups.items[i]);
        else
            hidden += groups.items[i].count;
    }
    if (hidden)
        putchar('\n');
    print_hidden(hidden);
    vector_deinit(&groups);
}
