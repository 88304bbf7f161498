// Charges the waiting that a straggler caused to what its threads were doing at each moment.
#include "report/stragglers/late_waits.h"

#include "timeline/message_match.h"

#include <sys/param.h>

enum {
    MAX_WITHIN_DEPTH = 64
};

// Each starts as a change, and is then summed into the state from its time on.
struct step {
    uint64_t time_ns;
    double weight;  // of the waits for the thread
    int own_waits;  // which pass the blame on
    double cost_ns; // before this time
};

struct late_thread {
    struct rank_delay *delay;
    struct map *places; // in its activities, plus 1
    VECTOR(struct step) steps;
};

static double rate_of(const struct step *step)
{
    return step->own_waits ? 0 : MAX(step->weight, 0);
}

static double cost_before(const struct late_thread *thread, uint64_t time_ns)
{
    const struct step *steps = thread->steps.items;
    size_t low = 0;
    for (size_t high = thread->steps.count; low < high;) {
        size_t middle = low + (high - low) / 2;
        if (steps[middle].time_ns <= time_ns)
            low = middle + 1;
        else
            high = middle;
    }
    const struct step *step = low ? &steps[low - 1] : NULL;
    return step ? step->cost_ns + rate_of(step) * (double)(time_ns - step->time_ns) : 0;
}

static double cost_within(const struct late_thread *thread, uint64_t from_ns, uint64_t to_ns)
{
    return cost_before(thread, to_ns) - cost_before(thread, from_ns);
}

// Frames of either sort, outermost first.
struct path {
    const struct timeline_frame *traced;
    const struct sample_frame *sampled;
    size_t depth;
};

static uint32_t name_in(struct path path, size_t level)
{
    return path.traced ? path.traced[level].name : path.sampled[level].name;
}

static void charge(struct late_thread *thread, enum activity_kind kind, struct path path,
                   double cost_ns)
{
    if (cost_ns < 1)
        return;
    struct map_entry *place =
        map_insert(thread->places, ((uint64_t)kind + 1) << 32 | name_in(path, path.depth - 1));
    if (!place->value) {
        *vector_push(&thread->delay->activities) = (struct rank_activity){ .kind = kind };
        place->value = thread->delay->activities.count;
    }
    struct rank_activity *activity = &thread->delay->activities.items[place->value - 1];
    activity->caused_ns += cost_ns;
    if (cost_ns <= activity->most_ns)
        return;
    activity->most_ns = cost_ns;
    activity->depth = path.depth;
    for (size_t i = 0; i < MIN(path.depth, ACTIVITY_MAX_DEPTH); i++)
        activity->names[i] = name_in(path, path.depth - 1 - i);
}

// Recursion counts once.
static void charge_within(struct late_thread *thread, struct path path, double cost_ns)
{
    if (cost_ns < 1 || path.depth > MAX_WITHIN_DEPTH)
        return;
    for (size_t level = 0; level + 1 < path.depth; level++)
        if (name_in(path, level) == name_in(path, path.depth - 1))
            return;
    charge(thread, path.traced ? ACTIVITY_WITHIN_CALL : ACTIVITY_WITHIN_SAMPLE, path, cost_ns);
}

// A frame's `user` holds the cost of the frames that it called.
static void on_leave(void *threads, struct timeline_stack *stack, uint64_t end_ns,
                     const struct timeline_details *details)
{
    (void)details;
    struct late_thread *thread = (struct late_thread *)threads + stack->thread;
    struct timeline_frame *frame = &stack->frames[stack->depth - 1];
    double cost_ns = MIN(MAX(cost_within(thread, frame->start_ns, end_ns), 0), 0x1p62);
    if (stack->depth > 1)
        frame[-1].user += whole_ns(cost_ns);
    struct path path = { .traced = stack->frames, .depth = stack->depth };
    bool is_range = stack->kind == STACK_RANGES;
    charge(thread, is_range ? ACTIVITY_RANGE : ACTIVITY_CALL, path, cost_ns - (double)frame->user);
    if (!is_range)
        charge_within(thread, path, cost_ns);
}

static void on_span(void *threads, const struct timeline_span *span)
{
    struct late_thread *thread = (struct late_thread *)threads + span->thread;
    struct path path = { .traced = &(struct timeline_frame){ .name = span->name }, .depth = 1 };
    charge(thread, ACTIVITY_RANGE, path, cost_within(thread, span->start_ns, span->end_ns));
}

static void on_sample(void *threads, const struct timeline_sample *sample)
{
    struct late_thread *thread = (struct late_thread *)threads + sample->thread;
    uint64_t from_ns = sample->start_ns;
    if (sample->kind == SAMPLE_RUNNING)
        from_ns -= MIN(sample->running_ns, from_ns);
    double cost_ns = cost_within(thread, from_ns, sample->end_ns);
    if (sample->kind == SAMPLE_THREAD_TIME && cost_ns > 0) {
        double rate = cost_ns / (double)(sample->end_ns - from_ns);
        thread->delay->blocked_ns += rate * (double)sample_blocked_ns(sample);
        thread->delay->queued_ns += rate * (double)sample->queued_ns;
    }
    struct path path = { .sampled = sample->frames, .depth = sample->depth };
    if (path.depth)
        charge(thread, sample->kind == SAMPLE_RUNNING ? ACTIVITY_SAMPLE : ACTIVITY_WAIT, path,
               cost_ns);
    for (; path.depth; path.depth--)
        charge_within(thread, path, cost_ns);
}

static int compare_steps(const void *left, const void *right)
{
    const struct step *a = left, *b = right;
    return COMPARE(a->time_ns, b->time_ns);
}

static void add_steps(struct late_thread *thread, const struct late_wait *wait, double weight,
                      int own_waits)
{
    if (!thread->delay)
        return;
    *vector_push(&thread->steps) = (struct step){ wait->from_ns, weight, own_waits, 0 };
    *vector_push(&thread->steps) = (struct step){ wait->to_ns, -weight, -own_waits, 0 };
}

static void sum_steps(struct late_thread *thread)
{
    vector_sort(&thread->steps, compare_steps);
    for (size_t i = 1; i < thread->steps.count; i++) {
        struct step *step = &thread->steps.items[i];
        step->weight += step[-1].weight;
        step->own_waits += step[-1].own_waits;
        step->cost_ns =
            step[-1].cost_ns + rate_of(&step[-1]) * (double)(step->time_ns - step[-1].time_ns);
    }
}

static int compare_activities(const void *left, const void *right)
{
    const struct rank_activity *a = left, *b = right;
    return a->caused_ns != b->caused_ns ? COMPARE(b->caused_ns, a->caused_ns)
           : a->kind != b->kind         ? COMPARE(a->kind, b->kind)
                                        : COMPARE(a->names[0], b->names[0]);
}

static bool is_within(const struct rank_activity *activity)
{
    return activity->kind == ACTIVITY_WITHIN_CALL || activity->kind == ACTIVITY_WITHIN_SAMPLE;
}

// The innermost function that covers half of the time, by itself if any does. Its `depth` is 0 if
// there is none.
static struct rank_activity find_cover(const struct rank_delay *delay)
{
    struct rank_activity cover = { 0 };
    vector_for_each (activity, &delay->activities) {
        if (2 * activity->caused_ns < delay->caused_ns || activity->kind == ACTIVITY_RANGE)
            continue;
        if (!is_within(activity))
            return *activity;
        if (activity->depth > cover.depth)
            cover = *activity;
    }
    return cover;
}

static void keep_costliest(struct rank_delay *delay)
{
    vector_sort(&delay->activities, compare_activities);
    struct rank_activity cover = find_cover(delay);
    size_t count = 0;
    vector_for_each (activity, &delay->activities) {
        bool is_cover = activity->kind == cover.kind && activity->names[0] == cover.names[0];
        if (count < MAX_ACTIVITIES && (!is_within(activity) || is_cover) &&
            100 * activity->caused_ns >= MIN_ACTIVITY_PERCENT * delay->caused_ns)
            delay->activities.items[count++] = *activity;
    }
    delay->activities.count = count;
}

struct error *explain_stragglers(struct timeline *timeline,
                                 const struct timeline_selection *selection,
                                 const late_waits *waits, struct stragglers *stragglers)
{
    const struct timeline_catalog *catalog = timeline_catalog(timeline);
    size_t count = MIN(stragglers->straggler_count, MAX_EXPLAINED_STRAGGLERS);
    struct map places[MAX_EXPLAINED_STRAGGLERS] = { 0 };
    autofree struct late_thread *threads = xcalloc(catalog->thread_count, sizeof(*threads));
    autofree bool *chosen_threads = xcalloc(catalog->thread_count, sizeof(bool));
    autofree bool *chosen_sources = xcalloc(catalog->source_count, sizeof(bool));
    vector_for_each (wait, waits) {
        for (size_t i = 0; i < count; i++) {
            struct rank_delay *delay = &stragglers->ranks.items[i];
            if (delay->rank != rank_of_thread(catalog, wait->late_thread))
                continue;
            threads[wait->late_thread] =
                (struct late_thread){ .delay = delay, .places = &places[i] };
            chosen_threads[wait->late_thread] = chosen_sources[delay->source] = true;
        }
    }
    vector_for_each (wait, waits) {
        add_steps(&threads[wait->late_thread], wait, wait->weight, 0);
        add_steps(&threads[wait->thread], wait, 0, 1);
    }
    for (size_t i = 0; i < catalog->thread_count; i++)
        sum_steps(&threads[i]);

    struct timeline_selection chosen = { .from_ns = selection->from_ns,
                                         .to_ns = selection->to_ns,
                                         .threads = chosen_threads,
                                         .sources = chosen_sources,
                                         .times = TIMES_RAW,
                                         .activity = "reading the stragglers" };
    struct timeline_visitor visitor = {
        .context = threads, .leave = on_leave, .span = on_span, .sample = on_sample
    };
    struct error *error = timeline_read(timeline, &chosen, &visitor);
    for (size_t i = 0; i < catalog->thread_count; i++)
        vector_deinit(&threads[i].steps);
    for (size_t i = 0; i < count; i++) {
        keep_costliest(&stragglers->ranks.items[i]);
        map_deinit(&places[i]);
    }
    return error;
}
