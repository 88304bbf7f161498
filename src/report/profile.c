#include "report/profile.h"

#include "report/job/gather.h"

#include <sys/param.h>

static struct thread_use *note_activity(struct profile *profile, uint32_t thread, uint64_t start_ns,
                                        uint64_t end_ns)
{
    struct thread_use *use = &profile->threads[thread];
    use->first_ns = MIN(use->first_ns, start_ns);
    use->last_ns = MAX(use->last_ns, end_ns);
    return use;
}

static bool reaches_window_end(const struct profile *profile, uint64_t end_ns)
{
    return profile->selection.to_ns && end_ns >= profile->selection.to_ns;
}

static void on_enter(void *context, struct timeline_stack *stack,
                     const struct timeline_details *details)
{
    (void)details;
    struct profile *profile = context;
    call_paths_enter(&profile->paths, stack);
}

static void on_enter_of_rank(void *context, struct timeline_stack *stack,
                             const struct timeline_details *details)
{
    struct profile *profile = context;
    call_paths_enter(&profile->paths, stack);
    awaited_note_call(&profile->job.awaited, profile->catalog, stack, details);
}

__attribute__((noinline)) static void leave_any(struct profile *profile,
                                                struct timeline_stack *stack, uint64_t end_ns)
{
    const struct timeline_frame *frame = &stack->frames[stack->depth - 1];
    call_paths_leave(&profile->paths, stack, end_ns);
    struct thread_use *use = note_activity(profile, stack->thread, frame->start_ns, end_ns);
    if (call_paths_of(&profile->paths, frame)->kind == NAME_STALL)
        use->stall_ns += end_ns - frame->start_ns;
    else if (!(frame->flags & FRAME_INHERITED))
        use->frames++;

    // The innermost frame leaves first, while the whole stack is still there to copy.
    bool at_end = (frame->flags & FRAME_AT_END) ||
                  ((frame->flags & FRAME_CLIPPED) && reaches_window_end(profile, end_ns));
    if (at_end && profile->request.stacks && !stack->user) {
        end_state_add_stack(&profile->end, stack, end_ns);
        awaited_add_stack(&profile->job.awaited, profile->catalog, stack);
        stack->user = profile;
    }
}

static void on_leave(void *context, struct timeline_stack *stack, uint64_t end_ns,
                     const struct timeline_details *details)
{
    (void)details;
    struct profile *profile = context;
    const struct timeline_frame *frame = &stack->frames[stack->depth - 1];
    if (__builtin_expect(stack->depth == 1 || !call_paths_is_plain(&profile->paths, stack, frame) ||
                             call_paths_of(&profile->paths, frame)->kind == NAME_STALL,
                         0)) {
        leave_any(profile, stack, end_ns);
        return;
    }
    call_paths_leave_plain(&profile->paths, frame, end_ns);
    profile->threads[stack->thread].frames++;
}

static bool on_leaf(void *context, struct timeline_stack *stack, uint32_t name, uint64_t length_ns)
{
    struct profile *profile = context;
    if (!call_paths_add_leaf(&profile->paths, stack, name, length_ns))
        return false;
    profile->threads[stack->thread].frames++;
    return true;
}

static void note_instant(struct profile *profile, uint32_t thread, uint32_t name, uint64_t time_ns)
{
    note_activity(profile, thread, time_ns, time_ns)->instants++;
    profile->names[name].calls++;
}

static void on_mark(void *context, uint32_t thread, uint32_t name, uint64_t time_ns,
                    struct args args)
{
    (void)args;
    note_instant(context, thread, name, time_ns);
}

static void on_counter(void *context, uint32_t thread, uint32_t name, uint64_t time_ns,
                       double value)
{
    (void)value;
    note_instant(context, thread, name, time_ns);
}

static void add_totals(struct totals *sum, struct totals more)
{
    sum->calls += more.calls;
    sum->unfinished += more.unfinished;
    sum->total_ns += more.total_ns;
    sum->self_ns += more.self_ns;
    sum->size_bytes += more.size_bytes;
}

static void on_span(void *context, const struct timeline_span *span)
{
    struct profile *profile = context;
    uint64_t length_ns = span->end_ns - span->start_ns;
    add_totals(&profile->names[span->name],
               (struct totals){ 1, span->unfinished, length_ns, length_ns, 0 });
    share_add(shares_find_thread(profile->shares, span->thread), span->name, 1, length_ns,
              length_ns);
    // Its thread need not live to see it end.
    note_activity(profile, span->thread, span->start_ns, span->start_ns)->frames++;
    if (profile->request.stacks && (span->unfinished || reaches_window_end(profile, span->end_ns)))
        end_state_add_span(&profile->end, span);
}

static void on_work(void *context, const struct timeline_work *work)
{
    struct profile *profile = context;
    uint64_t length_ns = work->end_ns > work->start_ns ? work->end_ns - work->start_ns : 0;
    add_totals(&profile->names[work->name],
               (struct totals){ 1, work->unfinished, length_ns, length_ns, work->size_bytes });
    if (profile->shares)
        share_add(shares_find(profile->shares, profile->catalog->devices[work->device].process),
                  work->name, 1, length_ns, length_ns);
    struct device_use *device = &profile->devices[work->device];
    device->operations++;
    busy_time_add(&device->busy, work->start_ns, work->end_ns);

    for (unsigned kind = 0; kind < REPAIR_KIND_COUNT; kind++) {
        struct repair_count *repairs = &profile->repairs[kind];
        if ((work->repairs & 1U << kind) &&
            (!repairs->count++ || work->repair_ns > repairs->largest_ns)) {
            repairs->largest_ns = work->repair_ns;
            repairs->largest_name = work->name;
        }
    }
    if (profile->request.stacks && (work->unfinished || reaches_window_end(profile, work->end_ns)))
        end_state_add_work(&profile->end, work);
}

static void on_sample(void *context, const struct timeline_sample *sample)
{
    struct profile *profile = context;
    sample_profile_add(&profile->samples, sample);
    if (profile->shares)
        shares_add_sample(profile->shares, sample);
}

static void on_count(void *context, const struct timeline_count *count)
{
    struct profile *profile = context;
    untimed_take_count(profile, count);
    share_add(shares_find_thread(profile->shares, count->thread), count->callee, count->calls, 0,
              0);
}

static void on_message(void *context, const struct timeline_message *message)
{
    struct profile *profile = context;
    shares_add_message(profile->shares, message);
}

static void on_awaited(void *context, const struct timeline_message *message)
{
    struct profile *profile = context;
    if (message->kind != MESSAGE_COLLECTIVE)
        awaited_add(&profile->job.awaited, profile->catalog, message->thread, message->peer);
}

static void sum_paths(struct profile *profile)
{
    cleanup(map_deinit) struct map arc_numbers = { 0 };
    for (size_t i = PATH_ROOT_COUNT; i < profile->paths.paths.count; i++) {
        const struct call_path *path = &profile->paths.paths.items[i];
        struct totals totals = { path->calls, path->unfinished, path->outermost_ns, path->self_ns,
                                 0 };
        add_totals(&profile->names[path->name], totals);
        if (path->kind != NAME_FUNCTION)
            continue;
        struct map_entry *number = map_insert(&arc_numbers, arc_key(path->caller, path->name));
        if (!number->value) {
            *vector_push(&profile->arcs) =
                (struct arc){ .caller = path->caller, .callee = path->name };
            number->value = profile->arcs.count;
        }
        add_totals(&profile->arcs.items[number->value - 1].totals, totals);
    }
    untimed_add_up(profile, &arc_numbers);
    for (size_t i = 0; i < profile->catalog->name_count; i++)
        add_totals(&profile->kinds[profile->catalog->names[i].kind], profile->names[i]);
}

static uint64_t time_in_window(const struct profile *profile, uint32_t process_index)
{
    const struct timeline_process *process = &profile->catalog->processes[process_index];
    uint64_t start_ns = MAX(process->start_ns, profile->from_ns);
    uint64_t end_ns = MIN(process->end_ns, profile->to_ns);
    return end_ns > start_ns ? end_ns - start_ns : 0;
}

// Files hold events about in proportion to their sizes.
static uint64_t mean_event_cost_ps(const struct timeline_catalog *catalog)
{
    unsigned __int128 cost_ps = 0, size_bytes = 0;
    for (size_t i = 0; i < catalog->source_count; i++) {
        const struct timeline_source *source = &catalog->sources[i];
        cost_ps += (unsigned __int128)source->event_cost_ps * source->size_bytes;
        size_bytes += source->size_bytes;
    }
    return size_bytes ? (uint64_t)(cost_ps / size_bytes) : 0;
}

static void estimate_overhead(struct profile *profile)
{
    const struct timeline_catalog *catalog = profile->catalog;
    struct overhead *overhead = &profile->overhead;
    overhead->event_cost_ps = mean_event_cost_ps(catalog);
    overhead->worst_thread = TIMELINE_NONE;
    uint64_t worst_ns = 0;
    for (uint32_t i = 0; i < catalog->thread_count; i++) {
        if (profile->selection.threads && !profile->selection.threads[i])
            continue;
        // A process's first thread lives as long as it does. Others are known only by their events.
        const struct timeline_thread *thread = &catalog->threads[i];
        struct thread_use *use = &profile->threads[i];
        use->time_ns = use->last_ns > use->first_ns ? use->last_ns - use->first_ns : 0;
        if (thread->tid == catalog->processes[thread->process].pid)
            use->time_ns = MAX(use->time_ns, time_in_window(profile, thread->process));

        uint64_t events = 2 * use->frames + use->instants;
        unsigned __int128 cost_ns = (unsigned __int128)events * overhead->event_cost_ps / 1000;
        use->overhead_ns = (uint64_t)MIN(cost_ns + use->stall_ns, use->time_ns);
        overhead->events += events;
        overhead->stall_ns += use->stall_ns;
        overhead->total_ns += use->overhead_ns;
        overhead->thread_ns += use->time_ns;
        if (use->overhead_ns > worst_ns) {
            worst_ns = use->overhead_ns;
            overhead->worst_thread = i;
        }
    }
}

void profile_init(struct profile *profile, const struct timeline_catalog *catalog,
                  const struct timeline_selection *selection, struct profile_request request)
{
    *profile =
        (struct profile){ .threads = xcalloc(catalog->thread_count, sizeof(*profile->threads)),
                          .names = xcalloc(catalog->name_count, sizeof(*profile->names)),
                          .devices = xcalloc(catalog->device_count, sizeof(*profile->devices)),
                          .catalog = catalog,
                          .selection = *selection,
                          .request = request,
                          .from_ns = MAX(selection->from_ns, catalog->start_ns),
                          .to_ns = selection->to_ns ? selection->to_ns : catalog->end_ns };
    call_paths_init(&profile->paths, catalog->names, catalog->name_count, request.max_tree_nodes);
    sample_profile_init(&profile->samples, catalog, selection,
                        (struct sample_request){ request.max_tree_nodes, request.sampled_arcs,
                                                 request.sampled_lines, request.stacks });
    for (size_t i = 0; i < catalog->thread_count; i++)
        profile->threads[i].first_ns = UINT64_MAX;
    for (size_t i = 0; i < catalog->device_count; i++)
        busy_time_init(&profile->devices[i].busy, profile->from_ns, profile->to_ns);
}

struct timeline_visitor profile_visitor(struct profile *profile)
{
    bool wants_peers = profile->shares && profile->request.stacks;
    return (struct timeline_visitor){ .context = profile,
                                      .enter = wants_peers ? on_enter_of_rank : on_enter,
                                      .leave = on_leave,
                                      .leaf = on_leaf,
                                      .mark = on_mark,
                                      .counter = on_counter,
                                      .span = on_span,
                                      .sample = on_sample,
                                      .count = on_count,
                                      .message = profile->shares ? on_message : NULL,
                                      .awaited = profile->request.stacks ? on_awaited : NULL,
                                      .work = on_work };
}

static struct error *read_at_once(struct timeline *timeline, struct profile *profile)
{
    struct timeline_visitor visitor = profile_visitor(profile);
    struct error *error = timeline_read(timeline, &profile->selection, &visitor);
    resources_read(timeline, &profile->selection, &profile->resources);
    return error;
}

struct error *profile_read(struct timeline *timeline, const struct timeline_selection *selection,
                           struct profile_request request, struct profile *ret)
{
    const struct timeline_catalog *catalog = timeline_catalog(timeline);
    profile_init(ret, catalog, selection, request);
    if (request.scouted)
        call_paths_seed(&ret->paths, request.scouted);
    struct error *error =
        catalog->job_size ? job_gather(timeline, ret) : read_at_once(timeline, ret);
    call_paths_finish(&ret->paths);
    end_state_finish(&ret->end);
    sample_profile_finish(&ret->samples);
    for (size_t i = 0; i < catalog->device_count; i++) {
        struct device_use *device = &ret->devices[i];
        busy_time_finish(&device->busy);
        device->available_ns =
            MAX(time_in_window(ret, catalog->devices[i].process), device->busy.total_ns);
    }
    sum_paths(ret);
    estimate_overhead(ret);
    ret->is_complete = timeline_is_complete(timeline);
    return error;
}

void profile_deinit(struct profile *profile)
{
    call_paths_deinit(&profile->paths);
    resources_deinit(&profile->resources);
    end_state_deinit(&profile->end);
    sample_profile_deinit(&profile->samples);
    vector_deinit(&profile->arcs);
    map_deinit(&profile->counted.arcs);
    job_figures_deinit(&profile->job);
    free(profile->threads);
    free(profile->names);
    free(profile->devices);
}
