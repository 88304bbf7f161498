// Replays the threads behind a batch of launches, and enters what they show in the ledger.
#include "report/gpu/host.h"

#include <sys/param.h>

enum {
    MAX_SPANS = 1 << 20 // for one thread in one batch
};

struct batch {
    struct analysis *analysis;
    struct host_thread **threads; // NULL for those that do not matter
    bool *selected;
    VECTOR(struct launch *) delegated; // those of helper threads, by time
};

static struct host_thread *need_thread(struct batch *batch, uint32_t index)
{
    if (!batch->threads[index]) {
        batch->threads[index] = xcalloc(1, sizeof(struct host_thread));
        *batch->threads[index] =
            (struct host_thread){ .analysis = batch->analysis, .index = index };
    }
    return batch->threads[index];
}

static void thread_destroy(struct host_thread *thread)
{
    vector_deinit(&thread->questions);
    vector_deinit(&thread->open);
    vector_deinit(&thread->nodes);
    vector_deinit(&thread->range_stacks);
    vector_deinit(&thread->spans);
    vector_deinit(&thread->open_spans);
    vector_deinit(&thread->sightings);
    free(thread);
}

static void ask(struct batch *batch, uint32_t index, struct launch *launch, bool about_idle_time)
{
    struct host_thread *thread = need_thread(batch, index);
    *vector_push(&thread->questions) =
        (struct question){ about_idle_time ? launch->idle_from_ns : launch->launch_ns, launch };
}

static int compare_delegated(const void *left, const void *right)
{
    struct launch *const *a = left, *const *b = right;
    return COMPARE((*a)->launch_ns, (*b)->launch_ns);
}

static void ask_threads(struct batch *batch)
{
    const struct timeline_catalog *catalog = batch->analysis->catalog;
    autofree bool *has_helper = xcalloc(catalog->process_count, sizeof(bool));
    vector_for_each (launch, &batch->analysis->launches) {
        if (launch->thread == TIMELINE_NONE)
            continue;
        ask(batch, launch->thread, launch, !launch->is_handed_over);
        if (launch->owner != TIMELINE_NONE)
            ask(batch, launch->owner, launch, launch->is_handed_over);
        if (is_helper_thread(&catalog->threads[launch->thread])) {
            *vector_push(&batch->delegated) = launch;
            has_helper[catalog->threads[launch->thread].process] = true;
        }
    }
    vector_sort(&batch->delegated, compare_delegated);
    for (uint32_t i = 0; i < catalog->thread_count; i++)
        if (has_helper[catalog->threads[i].process])
            need_thread(batch, i);
}

static void on_span(void *context, const struct timeline_span *span)
{
    struct batch *batch = context;
    struct host_thread *thread = batch->threads[span->thread];
    if (thread->spans.count == MAX_SPANS)
        batch->analysis->report->is_estimate = true;
    else
        *vector_push(&thread->spans) =
            (struct open_range){ span->start_ns, span->end_ns, span->name };
}

static void on_sample(void *context, const struct timeline_sample *sample)
{
    struct batch *batch = context;
    host_add_sample(batch->threads[sample->thread], sample);
}

// The time before an event belongs to the event's own stack, if that had any frames.
static inline struct host_thread *catch_up(const struct batch *batch,
                                           const struct timeline_stack *stack, size_t depth,
                                           uint64_t time_ns, bool is_launch)
{
    struct host_thread *thread = batch->threads[stack->thread];
    if (stack != thread->calls && stack->kind != STACK_RANGES && depth) {
        thread->calls = stack;
        thread->depth = depth;
        thread->nodes.count = 0;
    }
    if (time_ns >= thread->quiet_until_ns)
        host_advance(thread, time_ns, is_launch);
    thread->is_paused = false;
    return thread;
}

static void on_pause(void *context, uint32_t index, uint64_t time_ns)
{
    const struct batch *batch = context;
    host_advance(batch->threads[index], time_ns, false);
    batch->threads[index]->is_paused = true;
}

static void set_range_depth(struct host_thread *thread, const struct timeline_stack *stack,
                            size_t depth)
{
    thread->knows_ranges = false;
    size_t kept = 0;
    bool is_listed = false;
    vector_for_each (pushed, &thread->range_stacks) {
        is_listed |= pushed->stack == stack;
        if (pushed->stack == stack)
            pushed->depth = depth;
        if (pushed->depth)
            thread->range_stacks.items[kept++] = *pushed;
    }
    thread->range_stacks.count = kept;
    if (!is_listed && depth)
        *vector_push(&thread->range_stacks) = (struct pushed_ranges){ stack, depth };
}

static inline void set_depth(struct host_thread *thread, const struct timeline_stack *stack,
                             size_t depth)
{
    if (stack->kind == STACK_RANGES) {
        set_range_depth(thread, stack, depth);
        return;
    }
    thread->nodes.count = stack == thread->calls ? MIN(thread->nodes.count, depth) : 0;
    thread->calls = depth ? stack : NULL;
    thread->depth = depth;
}

static void on_enter(void *context, struct timeline_stack *stack,
                     const struct timeline_details *details)
{
    uint64_t start_ns = stack->frames[stack->depth - 1].start_ns;
    set_depth(catch_up(context, stack, stack->depth - 1, start_ns, details && details->link), stack,
              stack->depth);
}

// The thread's innermost frame, which ends now, waited for helper threads.
static void claim_delegated(struct batch *batch, struct host_thread *thread, uint64_t end_ns)
{
    const struct timeline_thread *threads = batch->analysis->catalog->threads;
    uint64_t start_ns = thread->calls->frames[thread->depth - 1].start_ns;
    if (is_helper_thread(&threads[thread->index]))
        return;
    size_t low = 0;
    for (size_t high = batch->delegated.count; low < high;) {
        size_t middle = low + (high - low) / 2;
        if (batch->delegated.items[middle]->launch_ns < start_ns)
            low = middle + 1;
        else
            high = middle;
    }
    for (; low < batch->delegated.count && batch->delegated.items[low]->launch_ns < end_ns; low++) {
        struct launch *launch = batch->delegated.items[low];
        if (threads[launch->thread].process != threads[thread->index].process)
            continue;
        // The owner was asked where it was at that very moment, which is more exact.
        if (launch->owner == thread->index) {
            launch->base = launch->owner_place;
        } else if (!launch->has_delegator) {
            host_follow_spans(thread, end_ns);
            launch->base = host_place(thread, (struct place){ NODE_ROOT, NODE_ROOT });
        }
        launch->has_delegator = true;
    }
}

static void on_leave(void *context, struct timeline_stack *stack, uint64_t end_ns,
                     const struct timeline_details *details)
{
    (void)details;
    struct batch *batch = context;
    struct host_thread *thread = catch_up(batch, stack, stack->depth, end_ns, false);
    uint32_t name = stack->frames[stack->depth - 1].name;
    if (batch->analysis->catalog->names[name].kind == NAME_API_CALL)
        host_end_call(thread, end_ns);
    else if (batch->analysis->roles[name] == ROLE_DELEGATES)
        claim_delegated(batch, thread, end_ns);
    set_depth(thread, stack, stack->depth - 1);
}

static int compare_questions(const void *left, const void *right)
{
    const struct question *a = left, *b = right;
    return COMPARE(a->from_ns, b->from_ns);
}

static int compare_spans(const void *left, const void *right)
{
    const struct open_range *a = left, *b = right;
    return a->start_ns != b->start_ns ? COMPARE(a->start_ns, b->start_ns)
                                      : COMPARE(b->end_ns, a->end_ns);
}

static struct timeline_selection select_batch(const struct batch *batch)
{
    // From just before the first launch, so that it finds its callers open.
    const struct analysis *analysis = batch->analysis;
    return (struct timeline_selection){ .from_ns = MAX(analysis->batch_from_ns, 1) - 1,
                                        .to_ns = analysis->batch_to_ns + 1,
                                        .threads = batch->selected,
                                        .times = TIMES_RAW };
}

static struct error *read_samples_and_spans(struct batch *batch)
{
    const struct analysis *analysis = batch->analysis;
    for (size_t i = 0; i < analysis->catalog->thread_count; i++)
        batch->selected[i] = batch->threads[i] && batch->threads[i]->questions.count;
    struct timeline_selection selection = select_batch(batch);
    selection.skips_calls = true;
    // Spans are stored among the work, which is slow to go through for nothing.
    struct timeline_visitor visitor = { .context = batch,
                                        .span = analysis->has_ranges ? on_span : NULL,
                                        .sample = on_sample };
    return timeline_read(analysis->timeline, &selection, &visitor);
}

static struct error *replay_threads(struct batch *batch, bool helpers)
{
    const struct timeline_catalog *catalog = batch->analysis->catalog;
    bool has_any = false;
    for (size_t i = 0; i < catalog->thread_count; i++) {
        struct host_thread *thread = batch->threads[i];
        batch->selected[i] = thread && is_helper_thread(&catalog->threads[i]) == helpers;
        if (!batch->selected[i])
            continue;
        has_any = true;
        vector_sort(&thread->questions, compare_questions);
        vector_sort(&thread->spans, compare_spans);
        host_sort_samples(thread);
    }
    if (!has_any)
        return NULL;
    struct timeline_selection selection = select_batch(batch);
    struct timeline_visitor visitor = {
        .context = batch, .enter = on_enter, .leave = on_leave, .pause = on_pause
    };
    struct error *error = timeline_read(batch->analysis->timeline, &selection, &visitor);
    for (size_t i = 0; i < catalog->thread_count; i++) {
        if (batch->selected[i]) {
            host_advance(batch->threads[i], UINT64_MAX, true);
            host_place_by_samples(batch->threads[i]);
        }
    }
    return error;
}

static void enter_fault(struct ledger *ledger, const struct launch *launch)
{
    struct tally_key key = { launch->device, PHASE_STEADY, FAULT_LAUNCH_BOUND, launch->name,
                             launch->place };
    uint64_t stake_ns = launch->phase == PHASE_STEADY ? launch->latency_ns : 0;
    if (launch->is_pageable) {
        key.kind = FAULT_PAGEABLE;
        ledger_tally(ledger, &ledger->faults, key, launch->cost.copies,
                     stake_ns + launch->pageable_ns);
    } else if (launch->phase != PHASE_STEADY) {
        return;
    } else if (launch->fault != FAULT_NONE) {
        key.kind = launch->fault;
        key.name = launch->fault_name;
        key.place = launch->fault_place;
        ledger_tally(ledger, &ledger->faults, key, launch->fault == FAULT_SYNC, stake_ns);
    } else if (launch->is_short) {
        ledger_tally(ledger, &ledger->faults, key, launch->is_launch_bound,
                     stake_ns + launch->arriving_ns + launch->queued_ns);
    }
}

static void enter_launch(struct analysis *analysis, struct launch *launch)
{
    struct ledger *ledger = &analysis->ledger;
    struct gpu_report *report = analysis->report;
    launch->place.ranges = ledger_graft(ledger, launch->place.ranges, launch->captured);
    ledger_add_cost(ledger, launch->place, launch->cost);
    if (analysis->visit)
        analysis->visit(analysis->context, ledger, launch);
    gpu_cost_add(&report->all, launch->cost);
    if (launch->place.calls == NODE_ROOT && launch->place.ranges == NODE_ROOT)
        gpu_cost_add(&report->unattributed, launch->cost);
    if (ledger->nodes.items[launch->place.calls].is_sampled)
        gpu_cost_add(&report->sampled, launch->cost);

    const uint64_t idle_ns[CAUSE_COUNT] = { [CAUSE_UNTRACED] = launch->unexplained_ns,
                                            [CAUSE_LAUNCH] =
                                                launch->latency_ns + launch->arriving_ns,
                                            [CAUSE_QUEUED] = launch->queued_ns };
    for (uint32_t cause = 0; cause < CAUSE_COUNT; cause++) {
        struct tally_key key = { launch->device, launch->phase, cause,
                                 .name = cause == CAUSE_UNTRACED ? launch->name : TIMELINE_NONE };
        ledger_tally(ledger, &ledger->causes, key, 0, idle_ns[cause]);
    }
    enter_fault(ledger, launch);
}

struct error *charge_launches(struct analysis *analysis)
{
    size_t thread_count = analysis->catalog->thread_count;
    autofree struct host_thread **threads = xcalloc(thread_count, sizeof(struct host_thread *));
    autofree bool *selected = xcalloc(thread_count, sizeof(bool));
    struct batch batch = { .analysis = analysis, .threads = threads, .selected = selected };
    ask_threads(&batch);
    // Helpers go last, to build on the places of the threads that they work for.
    struct error *error = read_samples_and_spans(&batch);
    for (int helpers = 0; helpers < 2 && !error; helpers++)
        error = replay_threads(&batch, helpers);
    vector_for_each (launch, &analysis->launches)
        enter_launch(analysis, launch);

    for (size_t i = 0; i < thread_count; i++)
        if (threads[i])
            thread_destroy(threads[i]);
    vector_deinit(&batch.delegated);
    analysis->launches.count = 0;
    analysis->batch_from_ns = UINT64_MAX;
    analysis->batch_to_ns = 0;
    return error;
}
