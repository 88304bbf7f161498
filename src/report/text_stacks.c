// What each thread and stream was in at the end. Stacks with the same names are shown once.
#include "report/job/views.h"
#include "report/layout.h"
#include "report/short_names.h"
#include "report/text_samples.h"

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

// A frame of either kind of stack.
struct shown_frame {
    struct sample_frame place; // a traced frame has only the name
    uint64_t open_ns;
};

struct shown_stack {
    bool is_sampled;
    VECTOR(struct shown_frame) frames;
};

static struct run run_at(const struct shown_stack *stack, size_t start)
{
    const struct shown_frame *frames = stack->frames.items + start;
    size_t left = stack->frames.count - start;
    for (size_t period = 1; period <= MAX_CYCLE && period * MIN_REPEATS <= left; period++) {
        size_t end = period;
        while (end < left && frames[end].place.name == frames[end - period].place.name)
            end++;
        if (end / period >= MIN_REPEATS)
            return (struct run){ start, period, end / period };
    }
    return (struct run){ start, 1, 1 };
}

static void print_run(const struct view *view, const struct shown_stack *stack, struct run run)
{
    struct counted_text note = { "" };
    if (run.period == 1 && run.repeats > 1)
        snprintf(note.text, sizeof(note.text), " [%s times]", format_count(run.repeats).text);
    for (size_t i = 0; i < run.period; i++) {
        const struct shown_frame *frame = &stack->frames.items[run.start + i];
        struct name name = stack->is_sampled ? name_at_frame(view, &frame->place)
                                             : view->catalog->names[frame->place.name];
        autofree char *notes =
            xasprintf("%s%s", frame->place.is_inlined ? " [inlined]" : "", note.text);
        int used = printf("%9s  ", stack->is_sampled ? "" : format_duration(frame->open_ns).text);
        print_named(view, (size_t)MAX(used, 0), &name, notes, PLACE_COLUMN, 0);
    }
    if (run.period > 1)
        printf("%9s  [those %zu, %s times]\n", "", run.period, format_count(run.repeats).text);
}

// Both ends of a long stack tell something, so its middle is what goes.
static void print_frames(const struct view *view, const struct shown_stack *stack)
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

void print_open_frames(const struct view *view, const struct open_stack *stack)
{
    struct shown_stack shown = { .is_sampled = false };
    vector_for_each (frame, &stack->frames)
        *vector_push(&shown.frames) =
            (struct shown_frame){ { .name = frame->name }, frame->end_ns - frame->start_ns };
    print_frames(view, &shown);
    vector_deinit(&shown.frames);
}

void print_kept_frames(const struct view *view, const struct kept_sample *kept)
{
    struct shown_stack shown = { .is_sampled = true };
    vector_for_each (frame, &kept->frames)
        *vector_push(&shown.frames) = (struct shown_frame){ .place = *frame };
    print_frames(view, &shown);
    if (kept->flags & SAMPLE_CUT)
        printf("%9s  [its outer frames are missing]\n", "");
    vector_deinit(&shown.frames);
}

static char *describe_owner(const struct timeline_catalog *catalog, const struct open_stack *stack)
{
    static const char *const roles[OPEN_KIND_COUNT] = { [STACK_THREAD] = "Thread",
                                                        [STACK_SIGNAL] = "Signal stack of thread",
                                                        [STACK_RANGES] = "Pushed ranges of thread",
                                                        [OPEN_SPANS] = "Started ranges of thread" };
    if (stack->kind == OPEN_STREAM) {
        const struct timeline_device *device = &catalog->devices[stack->owner];
        const char *given = timeline_stream_name(catalog, stack->owner, stack->number);
        autofree char *name = shorten_text(given ? given : device->name, NAME_WIDTH);
        return xasprintf("Stream %u of GPU %u (%s)", stack->number, device->number, name);
    }
    const struct timeline_thread *thread = &catalog->threads[stack->owner];
    autofree char *name = shorten_text(thread->name, NAME_WIDTH);
    if (stack->kind == STACK_COROUTINE)
        return xasprintf("Coroutine %u of thread %u (%s)", stack->number, thread->tid, name);
    return xasprintf("%s %u (%s)", roles[stack->kind], thread->tid, name);
}

static void append_process(const struct view *view, char **title,
                           const struct timeline_process *process)
{
    if (process->has_rank)
        append_phrase(title, "rank %u", process->rank);
    if (view->catalog->process_count > 1)
        append_phrase(title, "pid %u", process->pid);
}

static void print_group(const struct view *view, const struct group *group)
{
    const struct open_stack *stack = group->first;
    autofree char *title = describe_owner(view->catalog, stack);
    append_process(view, &title, open_stack_process(view->catalog, stack));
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
    print_open_frames(view, stack);
}

static uint64_t key_of(const struct open_stack *stack)
{
    uint64_t key = map_key_of(&stack->kind, sizeof(stack->kind), stack->domain);
    vector_for_each (frame, &stack->frames)
        key = map_key_of(&frame->name, sizeof(frame->name), key);
    return key;
}

// Waits for different objects stay apart: which thread wants which lock is the point of a deadlock.
static uint64_t key_of_kept(const struct kept_sample *kept)
{
    uint64_t key = map_key_of(&kept->object, sizeof(kept->object), kept->kind);
    vector_for_each (frame, &kept->frames) {
        uint32_t parts[] = { frame->name, frame->line };
        key = map_key_of(parts, sizeof(parts), key);
    }
    return key;
}

static void print_kept(const struct view *view, const struct kept_sample *kept, size_t others)
{
    const struct timeline_thread *thread = &view->catalog->threads[kept->thread];
    autofree char *name = shorten_text(thread->name, NAME_WIDTH);
    autofree char *title = xasprintf("Thread %u (%s)", thread->tid, name);
    append_process(view, &title, &view->catalog->processes[thread->process]);
    struct short_text age = format_duration(kept_sample_age_ns(view, kept));
    if (kept->kind == SAMPLE_WAITING)
        append_phrase(&title, "waiting for %s%s", age.text, format_wait_object(kept).text);
    else
        append_phrase(&title, "last sampled %s before the end", age.text);
    if (others)
        append_phrase(&title, "and %s more like it", format_count(others).text);
    putchar('\n');
    print_paragraph(view->options->width, "%s", title);
    print_kept_frames(view, kept);
}

static void print_sampled_stacks(const struct view *view, const struct name_list *list)
{
    const struct sampled_thread *threads = view->profile->samples.threads;
    bool apart = view->options->limit == NO_LIMIT;
    cleanup(map_deinit) struct map unshown = { 0 };
    for (size_t i = 0; i < list->count; i++)
        map_insert(&unshown, key_of_kept(&threads[list->items[i]].last))->value++;
    size_t room = view_limit(view, USUAL_STACKS), hidden = list->count;
    for (size_t i = 0; i < list->count && room; i++) {
        const struct kept_sample *kept = &threads[list->items[i]].last;
        struct map_entry *alike = map_insert(&unshown, key_of_kept(kept));
        size_t count = apart ? 1 : alike->value;
        if (!count)
            continue;
        print_kept(view, kept, count - 1);
        alike->value -= count;
        hidden -= count;
        room--;
    }
    if (hidden)
        putchar('\n');
    print_hidden(hidden);
}

static void print_open_stacks(const struct view *view, const char *when)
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

void print_stacks(const struct view *view)
{
    if (view->profile->job.ranks.count > 1) {
        job_print_stacks(view);
        if (view->options->limit != NO_LIMIT)
            return;
    }
    const char *when = view->profile->selection.to_ns ? "end of the window" : "end";
    print_open_stacks(view, when);
    cleanup(name_list_deinit) struct name_list threads = view_sampled_stacks(view);
    if (threads.count)
        printf("\nWaits and last samples at the %s, innermost first\n", when);
    print_sampled_stacks(view, &threads);
}
