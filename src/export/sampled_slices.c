#include "export/sampled_slices.h"

#include "base/map.h"
#include "base/vector.h"
#include "timeline/wait_caller.h"

#include <sys/param.h>

enum {
    FINEST_LOG2_NS = 16,
    PLAIN_STATE_PERCENT = 90
};

// The samples of one grain, and the stack that was picked from them.
struct group {
    uint64_t start_ns, end_ns, count;
    uint64_t period_ns; // of the last
    uint32_t flags;
    VECTOR(struct sample_frame) frames;
    bool is_open;
};

struct open_frame {
    struct sample_frame frame;
    uint64_t start_ns, count_before;
};

// In each slice here, an end of 0 means that there is none.
struct thread_slices {
    uint32_t thread;
    struct group group;
    VECTOR(struct open_frame) open;
    uint64_t open_count; // the samples drawn so far
    uint64_t drawn_ns;   // up to when
    uint64_t joins_until_ns;
    struct sampled_slice kernel; // time in it that has no stack, held until the next sample
    struct sampled_slice stretches, state;
    struct sampled_slice waits;
    uint64_t longest_wait_ns, waits_drawn_ns;
};

struct drawing {
    const struct timeline_catalog *catalog;
    const struct sampled_sink *sink;
    uint64_t grain_ns, window_end_ns;
    struct thread_slices **threads;
};

static void draw_whole(const struct drawing *drawing, struct sampled_slice *slice)
{
    const struct sampled_sink *sink = drawing->sink;
    if (slice->end_ns) {
        sink->begin(sink->context, slice);
        if (sink->end)
            sink->end(sink->context, slice);
    }
    *slice = (struct sampled_slice){ 0 };
}

static void close_frames(const struct drawing *drawing, struct thread_slices *slices, size_t depth,
                         uint64_t end_ns)
{
    for (; slices->open.count > depth; slices->open.count--) {
        const struct open_frame *open = vector_last(&slices->open);
        struct sampled_slice slice = { .kind = SAMPLED_FRAME,
                                       .thread = slices->thread,
                                       .start_ns = open->start_ns,
                                       .end_ns = end_ns,
                                       .count = slices->open_count - open->count_before,
                                       .level = slices->open.count - 1,
                                       .frame = open->frame };
        if (drawing->sink->end)
            drawing->sink->end(drawing->sink->context, &slice);
    }
}

// Ends all but the outermost `depth` frames. Time in the kernel goes on top of those, so that a
// system call does not cut the chart in two.
static void end_frames(const struct drawing *drawing, struct thread_slices *slices, size_t depth,
                       uint64_t end_ns)
{
    struct sampled_slice *kernel = &slices->kernel;
    close_frames(drawing, slices, depth, kernel->end_ns ? kernel->start_ns : end_ns);
    if (kernel->end_ns) {
        kernel->level = depth;
        kernel->end_ns = end_ns;
    }
    draw_whole(drawing, kernel);
}

static size_t shared_depth(const struct thread_slices *slices)
{
    size_t depth = 0;
    for (; depth < slices->open.count && depth < slices->group.frames.count; depth++) {
        const struct sample_frame *a = &slices->open.items[depth].frame;
        const struct sample_frame *b = &slices->group.frames.items[depth];
        if (a->name != b->name || a->is_inlined != b->is_inlined)
            break;
    }
    return depth;
}

static void draw_group(const struct drawing *drawing, struct thread_slices *slices)
{
    struct group *group = &slices->group;
    if (!group->is_open)
        return;
    group->is_open = false;
    if (group->start_ns > slices->joins_until_ns)
        end_frames(drawing, slices, 0, slices->drawn_ns);
    slices->drawn_ns = group->end_ns;
    slices->joins_until_ns = group->end_ns + MAX(group->period_ns, drawing->grain_ns);

    if ((group->flags & SAMPLE_IN_KERNEL) && group->frames.count == 1) {
        if (!slices->kernel.end_ns)
            slices->kernel = (struct sampled_slice){ .kind = SAMPLED_FRAME,
                                                     .thread = slices->thread,
                                                     .start_ns = group->start_ns,
                                                     .frame = group->frames.items[0] };
        slices->kernel.end_ns = group->end_ns;
        slices->kernel.count += group->count;
        return;
    }
    end_frames(drawing, slices, shared_depth(slices), group->start_ns);
    for (size_t level = slices->open.count; level < group->frames.count; level++) {
        struct sampled_slice slice = { .kind = SAMPLED_FRAME,
                                       .thread = slices->thread,
                                       .start_ns = group->start_ns,
                                       .level = level,
                                       .frame = group->frames.items[level] };
        drawing->sink->begin(drawing->sink->context, &slice);
        *vector_push(&slices->open) =
            (struct open_frame){ slice.frame, slice.start_ns, slices->open_count };
    }
    slices->open_count += group->count;
}

static void take_sample(const struct drawing *drawing, struct thread_slices *slices,
                        const struct timeline_sample *sample)
{
    struct group *group = &slices->group;
    uint64_t now_ns = MAX(sample->start_ns, group->start_ns);
    if (!group->is_open || now_ns - group->start_ns >= drawing->grain_ns) {
        draw_group(drawing, slices);
        *group = (struct group){ .start_ns = now_ns, .frames = group->frames, .is_open = true };
    }
    const struct timeline_catalog *catalog = drawing->catalog;
    uint64_t last_ns = MIN(catalog->processes[catalog->threads[sample->thread].process].end_ns,
                           drawing->window_end_ns);
    group->end_ns = now_ns + MIN(sample->running_ns, MAX(last_ns, now_ns) - now_ns);
    group->period_ns = sample->running_ns;
    // Each has the same chance. The first would always be what a thread does on waking.
    bool is_picked = !group->count || map_key_of(&now_ns, sizeof(now_ns), 0) / 2 %
                                              MAX(group->count + sample->count, 1) <
                                          sample->count;
    group->count += sample->count;
    if (is_picked) {
        group->flags = sample->flags;
        group->frames.count = 0;
        vector_reserve(&group->frames, sample->depth);
        for (size_t i = 0; i < sample->depth; i++)
            *vector_push(&group->frames) = sample->frames[i];
    }
}

static const char *state_of(const struct sampled_slice *slice)
{
    static const char *const words[][2] = {
        { "mostly running", "running" },
        { "mostly waiting for a CPU", "waiting for a CPU" },
        { "mostly blocked", "blocked" },
    };
    uint64_t length_ns = slice->end_ns - slice->start_ns;
    uint64_t parts_ns[] = { slice->running_ns, slice->queued_ns,
                            length_ns - MIN(slice->running_ns + slice->queued_ns, length_ns) };
    size_t most = 0;
    for (size_t i = 1; i < COUNT_OF(parts_ns); i++)
        most = parts_ns[i] > parts_ns[most] ? i : most;
    return words[most][(double)parts_ns[most] * 100 >= (double)length_ns * PLAIN_STATE_PERCENT];
}

static void extend_state(struct sampled_slice *state, const struct sampled_slice *more)
{
    if (!state->end_ns) {
        *state = *more;
        return;
    }
    state->end_ns = more->end_ns;
    state->running_ns += more->running_ns;
    state->queued_ns += more->queued_ns;
}

static void draw_stretches(const struct drawing *drawing, struct thread_slices *slices)
{
    struct sampled_slice *stretches = &slices->stretches;
    if (!stretches->end_ns)
        return;
    stretches->state = state_of(stretches);
    if (stretches->state != slices->state.state || stretches->start_ns != slices->state.end_ns)
        draw_whole(drawing, &slices->state);
    extend_state(&slices->state, stretches);
    *stretches = (struct sampled_slice){ 0 };
}

static void take_stretch(const struct drawing *drawing, struct thread_slices *slices,
                         const struct timeline_sample *sample)
{
    const struct sampled_slice *earlier = &slices->stretches;
    uint64_t start_ns = MAX(sample->start_ns, earlier->end_ns);
    struct sampled_slice stretch = { .kind = SAMPLED_STATE,
                                     .thread = slices->thread,
                                     .start_ns = start_ns,
                                     .end_ns = MAX(sample->end_ns, start_ns),
                                     .running_ns = sample->running_ns,
                                     .queued_ns = sample->queued_ns };
    if (stretch.end_ns - earlier->start_ns > drawing->grain_ns)
        draw_stretches(drawing, slices);
    extend_state(&slices->stretches, &stretch);
}

static void take_wait(const struct drawing *drawing, struct thread_slices *slices,
                      const struct timeline_sample *wait)
{
    // Whatever the file says, slices of one track may not overlap.
    struct sampled_slice *run = &slices->waits;
    uint64_t start_ns = MAX(wait->start_ns, slices->waits_drawn_ns);
    uint64_t end_ns = slices->waits_drawn_ns = MAX(wait->end_ns, start_ns);
    bool goes_on = !wait->count && run->end_ns == start_ns && run->object == wait->object &&
                   run->frame.name == wait->frames[wait->depth - 1].name;
    if (!goes_on && end_ns - run->start_ns >= drawing->grain_ns)
        draw_whole(drawing, run);
    uint64_t length_ns = wait->end_ns - wait->start_ns;
    if (!run->end_ns || length_ns > slices->longest_wait_ns) {
        const struct sample_frame *caller = wait_caller(drawing->catalog, wait);
        run->caller = caller ? *caller : (struct sample_frame){ .name = TIMELINE_NONE };
        run->frame = wait->frames[wait->depth - 1];
        run->object = wait->object;
        slices->longest_wait_ns = length_ns;
    }
    run->kind = SAMPLED_WAIT;
    run->thread = slices->thread;
    run->start_ns = run->end_ns ? run->start_ns : start_ns;
    run->end_ns = end_ns;
    run->count += wait->count;
    run->waited_ns += length_ns;
    run->is_unfinished = wait->flags & SAMPLE_UNFINISHED;
}

static void on_sample(void *context, const struct timeline_sample *sample)
{
    struct drawing *drawing = context;
    struct thread_slices *slices = drawing->threads[sample->thread];
    if (!slices) {
        slices = drawing->threads[sample->thread] = xcalloc(1, sizeof(*slices));
        slices->thread = sample->thread;
    }
    if (sample->kind == SAMPLE_RUNNING)
        take_sample(drawing, slices, sample);
    else if (sample->kind == SAMPLE_WAITING)
        take_wait(drawing, slices, sample);
    else
        take_stretch(drawing, slices, sample);
}

static void finish_thread(const struct drawing *drawing, struct thread_slices *slices)
{
    draw_group(drawing, slices);
    end_frames(drawing, slices, 0, slices->drawn_ns);
    draw_stretches(drawing, slices);
    draw_whole(drawing, &slices->state);
    draw_whole(drawing, &slices->waits);
    vector_deinit(&slices->group.frames);
    vector_deinit(&slices->open);
    free(slices);
}

struct error *read_sampled_slices(struct timeline *timeline,
                                  const struct timeline_selection *selection, uint64_t grain_ns,
                                  const struct sampled_sink *sink)
{
    const struct timeline_catalog *catalog = timeline_catalog(timeline);
    autofree struct thread_slices **threads =
        xcalloc(catalog->thread_count, sizeof(struct thread_slices *));
    struct drawing drawing = { catalog, sink, grain_ns,
                               selection->to_ns ? selection->to_ns : UINT64_MAX, threads };
    struct timeline_selection samples_alone = *selection;
    samples_alone.skips_calls = true;
    samples_alone.times = TIMES_REPAIRED;
    struct error *error =
        timeline_read(timeline, &samples_alone,
                      &(struct timeline_visitor){ .context = &drawing, .sample = on_sample });
    for (size_t i = 0; i < catalog->thread_count; i++)
        if (threads[i])
            finish_thread(&drawing, threads[i]);
    return error;
}

static void count_one(void *count, const struct sampled_slice *slice)
{
    (void)slice;
    ++*(uint64_t *)count;
}

struct error *count_sampled_slices(struct timeline *timeline,
                                   const struct timeline_selection *selection, uint64_t grain_ns,
                                   uint64_t *ret)
{
    *ret = 0;
    return read_sampled_slices(timeline, selection, grain_ns,
                               &(struct sampled_sink){ .context = ret, .begin = count_one });
}

// The count falls as the grain grows, though not strictly, so only a grain that was tried is given.
struct error *fit_sampled_slices(struct timeline *timeline,
                                 const struct timeline_selection *selection, uint64_t max_slices,
                                 uint64_t *ret_grain_ns)
{
    const struct timeline_catalog *catalog = timeline_catalog(timeline);
    int low = FINEST_LOG2_NS;
    int high = MAX(64 - __builtin_clzll((catalog->end_ns - catalog->start_ns) / 2 | 1) + 1, low);
    high = MIN(high, 62);
    *ret_grain_ns = 0;
    while (low <= high) {
        int middle = (low + high) / 2;
        uint64_t count;
        struct error *error =
            count_sampled_slices(timeline, selection, UINT64_C(1) << middle, &count);
        if (error)
            return error;
        if (count <= max_slices) {
            *ret_grain_ns = UINT64_C(1) << middle;
            high = middle - 1;
        } else {
            low = middle + 1;
        }
    }
    return NULL;
}
