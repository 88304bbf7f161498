#include "report/sample_profile.h"

#include "timeline/wait_caller.h"

#include <sys/param.h>

enum {
    // A thread whose times stop longer than this before its process's end had ended by itself.
    // Taking a large process down can last that long after its threads were last seen.
    EXIT_SLACK_NS = 100000000
};

void sample_profile_init(struct sample_profile *samples, const struct timeline_catalog *catalog,
                         const struct timeline_selection *selection, struct sample_request request)
{
    *samples = (struct sample_profile){
        .names = xcalloc(catalog->name_count, sizeof(*samples->names)),
        .threads = xcalloc(catalog->thread_count, sizeof(*samples->threads)),
        .tree.max_nodes = request.max_tree_nodes,
        .catalog = catalog,
        .request = request,
        .window_end_ns = selection->to_ns,
    };
}

static void keep(struct kept_sample *kept, const struct timeline_sample *sample)
{
    *kept = (struct kept_sample){ sample->kind,   sample->flags,  sample->thread, sample->start_ns,
                                  sample->end_ns, sample->object, kept->frames };
    kept->frames.count = 0;
    vector_reserve(&kept->frames, sample->depth);
    for (size_t i = sample->depth; i--;)
        *vector_push(&kept->frames) = sample->frames[i];
}

static struct sampled_arc *arc_of(struct sample_profile *samples, uint32_t caller, uint32_t callee)
{
    struct map_entry *number =
        map_insert(&samples->arc_numbers, (uint64_t)caller << 32 | (callee + 1));
    if (!number->value) {
        *vector_push(&samples->arcs) = (struct sampled_arc){ .caller = caller, .callee = callee };
        number->value = samples->arcs.count;
    }
    return &samples->arcs.items[number->value - 1];
}

static struct sampled_line *line_of(struct sample_profile *samples,
                                    const struct sample_frame *frame)
{
    uint32_t parts[] = { frame->name, frame->file, frame->line };
    struct map_entry *number =
        map_insert(&samples->line_numbers, map_key_of(parts, sizeof(parts), 0));
    if (!number->value) {
        *vector_push(&samples->lines) = (struct sampled_line){ .frame = *frame };
        number->value = samples->lines.count;
    }
    return &samples->lines.items[number->value - 1];
}

static void add_frame(struct sample_profile *samples, const struct timeline_sample *sample,
                      size_t level)
{
    const struct sample_frame *frame = &sample->frames[level];
    struct sampled_name *name = &samples->names[frame->name];
    bool is_self = level + 1 == sample->depth;
    bool is_outermost = name->last_sample != samples->sample_number;
    sample_weight_add(&name->weight, sample, is_self, is_outermost);
    name->last_sample = samples->sample_number;
    name->was_inlined |= frame->is_inlined;
    name->was_called |= !frame->is_inlined;
    if (samples->request.arcs && level)
        sample_weight_add(&arc_of(samples, frame[-1].name, frame->name)->weight, sample, is_self,
                          is_outermost);
    if (samples->request.lines) {
        struct sampled_line *line = line_of(samples, frame);
        sample_weight_add(&line->weight, sample, is_self,
                          line->last_sample != samples->sample_number);
        line->last_sample = samples->sample_number;
    }
}

static void add_running(struct sample_profile *samples, const struct timeline_sample *sample)
{
    samples->sample_number++;
    samples->count += sample->count;
    samples->whole += sample->flags & SAMPLE_CUT ? 0 : sample->count;
    samples->in_kernel += sample->flags & SAMPLE_IN_KERNEL ? sample->count : 0;
    samples->running_ns += sample->running_ns;
    for (size_t level = 0; level < sample->depth; level++)
        add_frame(samples, sample, level);
    if (samples->request.max_tree_nodes)
        sample_tree_add(&samples->tree, sample);

    struct sampled_thread *thread = &samples->threads[sample->thread];
    thread->samples += sample->count;
    // A bare "[kernel]" says less about where a thread was than the sample before it.
    bool has_place = !(sample->flags & SAMPLE_IN_KERNEL) || sample->depth > 1;
    if (samples->request.stacks && has_place && thread->last.kind != SAMPLE_WAITING)
        keep(&thread->last, sample);
}

static void add_wait(struct sample_profile *samples, const struct timeline_sample *wait)
{
    const struct sample_frame *found = wait_caller(samples->catalog, wait);
    struct sample_frame caller = found ? *found : (struct sample_frame){ .name = TIMELINE_NONE };
    uint32_t call = wait->frames[wait->depth - 1].name;
    uint32_t parts[] = { wait->thread, call, caller.name };
    struct map_entry *number =
        map_insert(&samples->wait_numbers, map_key_of(parts, sizeof(parts), 0));
    if (!number->value) {
        *vector_push(&samples->waits) = (struct wait_site){ .call = call };
        number->value = samples->waits.count;
    }
    struct wait_site *site = &samples->waits.items[number->value - 1];
    uint64_t length_ns = wait->end_ns - wait->start_ns;
    bool is_unfinished = wait->flags & SAMPLE_UNFINISHED;
    site->count += wait->count;
    site->unfinished += is_unfinished;
    site->total_ns += length_ns;
    samples->wait_count += wait->count;
    samples->wait_ns += length_ns;
    for (size_t i = 0; i < wait->depth; i++)
        samples->names[wait->frames[i].name].was_waiting = true;

    struct sampled_thread *thread = &samples->threads[wait->thread];
    struct timeline_sample joined = *wait;
    if (!wait->count && thread->wait_number == number->value &&
        thread->wait_end_ns == wait->start_ns) {
        joined.start_ns = thread->wait_start_ns;
        site->unfinished -= thread->is_waiting; // it was, when a flight recorder last saved
    }
    thread->is_waiting = is_unfinished;
    if (thread->last.kind == SAMPLE_WAITING) {
        thread->last.kind = SAMPLE_RUNNING;
        thread->last.frames.count = 0;
    }
    thread->wait_number = number->value;
    thread->wait_start_ns = wait->count > 1 ? wait->end_ns : joined.start_ns;
    thread->wait_end_ns = wait->end_ns;

    // Of a record that stands for several waits, only the mean is known.
    uint64_t each_ns = (joined.end_ns - joined.start_ns) / MAX(wait->count, 1);
    if (each_ns > site->longest_ns || !site->longest.frames.count) {
        site->longest_ns = each_ns;
        site->caller = caller;
        keep(&site->longest, &joined);
    }
    if (samples->request.stacks &&
        (is_unfinished || (samples->window_end_ns && wait->end_ns >= samples->window_end_ns)))
        keep(&thread->last, &joined);
}

static void add_stretch(struct thread_time *time, const struct timeline_sample *stretch)
{
    time->running_ns += stretch->running_ns;
    time->queued_ns += stretch->queued_ns;
    time->blocked_ns += sample_blocked_ns(stretch);
}

void sample_profile_add(struct sample_profile *samples, const struct timeline_sample *sample)
{
    if (sample->kind == SAMPLE_RUNNING) {
        add_running(samples, sample);
    } else if (sample->kind == SAMPLE_WAITING) {
        add_wait(samples, sample);
    } else {
        struct sampled_thread *thread = &samples->threads[sample->thread];
        add_stretch(&thread->time, sample);
        add_stretch(&samples->time, sample);
        thread->timed_until_ns = sample->end_ns;
    }
}

uint64_t sample_profile_end_ns(const struct sample_profile *samples, uint32_t thread)
{
    const struct timeline_catalog *catalog = samples->catalog;
    uint64_t end_ns = catalog->processes[catalog->threads[thread].process].end_ns;
    return samples->window_end_ns ? MIN(end_ns, samples->window_end_ns) : end_ns;
}

void sample_profile_finish(struct sample_profile *samples)
{
    for (uint32_t i = 0; i < samples->catalog->thread_count; i++) {
        struct sampled_thread *thread = &samples->threads[i];
        if (thread->last.kind == SAMPLE_RUNNING && thread->timed_until_ns &&
            MAX(thread->timed_until_ns, thread->last.end_ns) + EXIT_SLACK_NS <
                sample_profile_end_ns(samples, i))
            vector_deinit(&thread->last.frames);
    }
}

void sample_profile_deinit(struct sample_profile *samples)
{
    for (size_t i = 0; i < samples->catalog->thread_count; i++)
        vector_deinit(&samples->threads[i].last.frames);
    vector_for_each (site, &samples->waits)
        vector_deinit(&site->longest.frames);
    free(samples->names);
    free(samples->threads);
    sample_tree_deinit(&samples->tree);
    vector_deinit(&samples->arcs);
    vector_deinit(&samples->lines);
    vector_deinit(&samples->waits);
    map_deinit(&samples->arc_numbers);
    map_deinit(&samples->line_numbers);
    map_deinit(&samples->wait_numbers);
}
