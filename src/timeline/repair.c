// Each stream's work is a chain in launch order. A backward pass finds how late each link may
// start, and a forward pass places it as near to its given time as the chain allows.
#include "timeline/repair.h"

#include "base/map.h"
#include "base/units.h"
#include "base/vector.h"

#include <inttypes.h>

enum {
    // Work is emitted once this much more has followed it, and before twice as much has. Bounds
    // cannot tell when it is safe: a replayed graph gives millions of operations the same ones.
    BATCH = 8192
};

// The work keeps its given times until it is emitted.
struct held {
    struct timeline_work work;
    uint64_t earliest_ns, latest_ns;
    uint64_t start_ns, length_ns; // as given, but never reversed
    uint64_t last_start_ns;       // the latest that leaves room for what follows
    size_t first_arg;
    bool timed; // it has a start, and so a place in the chain
};

typedef VECTOR(struct arg) arg_vector;

struct stream {
    VECTOR(struct held) held;
    size_t due; // how many were here before the current batch
    bool unsorted;
    // The last timed work that was emitted, and where it went.
    struct held previous;
    uint64_t previous_start_ns, previous_end_ns;
    // From the launch of unfinished work until it was last seen.
    uint64_t blocked_from_ns, blocked_until_ns;
};

struct repairer {
    const struct timeline_catalog *catalog;
    enum device_times times;
    void (*emit)(void *context, const struct timeline_work *work);
    void *context;
    struct map streams;
    VECTOR(struct stream *) holding;
    arg_vector args, spare_args; // they own their texts
    size_t added;                // in the current batch
};

static uint64_t min(uint64_t a, uint64_t b)
{
    return a < b ? a : b;
}

static uint64_t max(uint64_t a, uint64_t b)
{
    return a > b ? a : b;
}

static uint64_t distance(uint64_t a, uint64_t b)
{
    return max(a, b) - min(a, b);
}

struct repairer *repairer_create(const struct timeline_catalog *catalog, enum device_times times,
                                 void (*emit)(void *context, const struct timeline_work *work),
                                 void *context)
{
    struct repairer *repairer = xcalloc(1, sizeof(*repairer));
    *repairer =
        (struct repairer){ .catalog = catalog, .times = times, .emit = emit, .context = context };
    vector_reserve(&repairer->args, 1);
    vector_reserve(&repairer->spare_args, 1);
    return repairer;
}

static struct arg *args_of(const struct repairer *repairer, const struct held *held)
{
    return repairer->args.items + held->first_arg;
}

static void free_texts(const struct repairer *repairer, const struct held *held)
{
    const struct arg *args = args_of(repairer, held);
    for (size_t i = 0; i < held->work.args.count; i++)
        if (args[i].type == ARG_TEXT)
            free((char *)args[i].as_text);
}

void repairer_destroy(struct repairer *repairer)
{
    if (!repairer)
        return;
    map_for_each (entry, &repairer->streams) {
        struct stream *stream = entry->pointer;
        vector_for_each (held, &stream->held)
            free_texts(repairer, held);
        vector_deinit(&stream->held);
        free(stream);
    }
    map_deinit(&repairer->streams);
    vector_deinit(&repairer->holding);
    vector_deinit(&repairer->args);
    vector_deinit(&repairer->spare_args);
    free(repairer);
}

static struct error *violation(const struct repairer *repairer, const struct timeline_work *work,
                               const char *fault, const char *given, uint64_t given_ns,
                               const char *bound, uint64_t bound_ns)
{
    const struct timeline_device *device = &repairer->catalog->devices[work->device];
    return error_create("%s on device %" PRIu32 ", stream %" PRIu32 " %s: %s gave %s of %" PRIu64
                        " ns, and %s %" PRIu64 " ns, a difference of %s. Without --strict-times "
                        "and TICKTRAIL_STRICT_TIMES, such times are repaired",
                        repairer->catalog->names[work->name].text, device->number, work->stream,
                        fault, device->time_source, given, given_ns, bound, bound_ns,
                        format_duration(distance(given_ns, bound_ns)).text);
}

static struct error *check_bounds(const struct repairer *repairer, const struct bounded_work *given)
{
    const struct timeline_work *work = &given->work;
    uint64_t start_ns = work->start_ns, end_ns = work->unfinished ? start_ns : work->end_ns;
    if (work->unfinished && !start_ns)
        return NULL;
    if (!start_ns || !end_ns)
        return violation(repairer, work, "has an unknown time", "a start", start_ns, "an end of",
                         end_ns);
    if (start_ns > end_ns)
        return violation(repairer, work, "starts after its end", "a start", start_ns, "an end of",
                         end_ns);
    if (start_ns < given->earliest_ns)
        return violation(repairer, work, "starts before its launch", "a start", start_ns,
                         "the launch began at", given->earliest_ns);
    if (end_ns > given->latest_ns)
        return violation(repairer, work, "ends after the host saw it",
                         work->unfinished ? "a start" : "an end", end_ns,
                         "its wait or its record came back at", given->latest_ns);
    return NULL;
}

static int compare_launches(const void *left, const void *right)
{
    const struct held *a = left, *b = right;
    int order = COMPARE(a->work.launch_ns, b->work.launch_ns);
    return order ? order : COMPARE(a->start_ns, b->start_ns);
}

// Launches from two threads can race, so only one thread's prove an order.
static bool jumps_queue(const struct held *first, const struct held *next)
{
    return next->start_ns < first->start_ns && first->work.launch_ns < next->work.launch_ns &&
           first->work.launch_thread == next->work.launch_thread &&
           first->work.launch_thread != TIMELINE_NONE;
}

// How long after `first` starts `next` may. An overlap that the device reported is kept, since
// graph branches and dependent launches really do overlap.
static uint64_t spacing(const struct held *first, const struct held *next)
{
    if (next->start_ns >= first->start_ns)
        return min(first->length_ns, next->start_ns - first->start_ns);
    return jumps_queue(first, next) ? first->length_ns : 0;
}

// False if nothing is known to keep `next` from starting before `first`.
static bool follows(const struct held *first, const struct held *next)
{
    return first->timed && (next->start_ns >= first->start_ns || jumps_queue(first, next));
}

static struct error *check_order(const struct repairer *repairer, struct stream *stream)
{
    const struct held *first = &stream->previous;
    vector_for_each (next, &stream->held) {
        if (!next->timed)
            continue;
        if (first->timed && jumps_queue(first, next))
            return violation(repairer, &next->work, "starts before earlier work on its stream",
                             "a start", next->start_ns, "the earlier work started at",
                             first->start_ns);
        first = next;
    }
    return NULL;
}

static void find_last_starts(struct stream *stream)
{
    const struct held *next = NULL;
    for (size_t i = stream->held.count; i--;) {
        struct held *held = &stream->held.items[i];
        if (!held->timed)
            continue;
        uint64_t last_ns = held->latest_ns - min(held->length_ns, held->latest_ns);
        if (next && follows(held, next))
            last_ns =
                min(last_ns, next->last_start_ns - min(spacing(held, next), next->last_start_ns));
        held->last_start_ns = max(last_ns, held->earliest_ns);
        next = held;
    }
}

static bool is_timed(const struct timeline_work *work)
{
    return work->start_ns && (work->end_ns || work->unfinished);
}

// Work that was still queued cannot have begun before `free_ns`.
static void place_untimed(struct timeline_work *work, uint64_t earliest_ns, uint64_t latest_ns,
                          uint64_t free_ns)
{
    if (work->unfinished) {
        work->start_ns = min(max(earliest_ns, free_ns), latest_ns);
        work->end_ns = latest_ns;
    } else {
        work->start_ns = work->end_ns = earliest_ns;
        work->repairs = 1U << REPAIR_UNKNOWN;
    }
}

// Work with no start, launched behind work that never ended, never ran.
static void queue_unfinished(struct stream *stream, struct timeline_work *work, bool timed)
{
    if (!work->unfinished)
        return;
    if (work->launch_ns < stream->blocked_from_ns || work->launch_ns >= stream->blocked_until_ns) {
        stream->blocked_from_ns = work->launch_ns;
        stream->blocked_until_ns = work->end_ns;
    } else if (!timed) {
        work->start_ns = work->end_ns;
    }
}

static void place_timed(struct stream *stream, struct held *held)
{
    uint64_t start_ns = max(min(held->start_ns, held->last_start_ns), held->earliest_ns);
    if (follows(&stream->previous, held) && compare_launches(&stream->previous, held) <= 0)
        start_ns = max(start_ns, stream->previous_start_ns +
                                     min(spacing(&stream->previous, held),
                                         stream->previous_end_ns - stream->previous_start_ns));
    start_ns = min(start_ns, held->latest_ns);
    uint64_t end_ns = start_ns + min(held->length_ns, held->latest_ns - start_ns);
    stream->previous = *held;
    stream->previous_start_ns = start_ns;
    stream->previous_end_ns = end_ns;

    struct timeline_work *work = &held->work;
    if (held->start_ns != work->start_ns)
        work->repairs |= 1U << REPAIR_SWAPPED;
    if (end_ns - start_ns < held->length_ns)
        work->repairs |= 1U << REPAIR_CLAMPED;
    else if (start_ns != held->start_ns)
        work->repairs |= 1U << (start_ns < held->start_ns ? REPAIR_SLID_BACK : REPAIR_SLID_FORWARD);
    work->repair_ns = max(distance(start_ns, work->start_ns),
                          work->unfinished ? 0 : distance(end_ns, work->end_ns));
    work->start_ns = start_ns;
    work->end_ns = work->unfinished ? held->latest_ns : end_ns;
}

static void emit_due(struct repairer *repairer, struct stream *stream)
{
    find_last_starts(stream);
    for (size_t i = 0; i < stream->due; i++) {
        struct held *held = &stream->held.items[i];
        if (held->timed)
            place_timed(stream, held);
        else
            place_untimed(&held->work, held->earliest_ns, held->latest_ns, stream->previous_end_ns);
        queue_unfinished(stream, &held->work, held->timed);
        held->work.args.items = args_of(repairer, held);
        repairer->emit(repairer->context, &held->work);
        free_texts(repairer, held);
    }
    vector_remove_front(&stream->held, stream->due);
    stream->due = stream->held.count;
}

static size_t append_args(arg_vector *to, const struct arg *args, size_t count)
{
    vector_reserve(to, count);
    if (count)
        memcpy(to->items + to->count, args, count * sizeof(*args));
    to->count += count;
    return to->count - count;
}

static struct error *end_batch(struct repairer *repairer)
{
    vector_for_each (stream, &repairer->holding) {
        if ((*stream)->unsorted)
            vector_sort(&(*stream)->held, compare_launches);
        (*stream)->unsorted = false;
        struct error *error =
            repairer->times == TIMES_STRICT ? check_order(repairer, *stream) : NULL;
        if (error)
            return error;
    }

    arg_vector kept = repairer->spare_args;
    kept.count = 0;
    size_t still_holding = 0;
    for (size_t i = 0; i < repairer->holding.count; i++) {
        struct stream *stream = repairer->holding.items[i];
        emit_due(repairer, stream);
        vector_for_each (held, &stream->held)
            held->first_arg = append_args(&kept, args_of(repairer, held), held->work.args.count);
        if (stream->held.count)
            repairer->holding.items[still_holding++] = stream;
        else
            vector_deinit(&stream->held);
    }
    repairer->holding.count = still_holding;
    repairer->spare_args = repairer->args;
    repairer->args = kept;
    repairer->added = 0;
    return NULL;
}

static struct stream *stream_of(struct repairer *repairer, const struct timeline_work *work)
{
    struct map_entry *entry =
        map_insert(&repairer->streams, ((uint64_t)work->device + 1) << 32 | work->stream);
    if (!entry->pointer)
        entry->pointer = xcalloc(1, sizeof(struct stream));
    return entry->pointer;
}

static void emit_raw(struct repairer *repairer, const struct bounded_work *given)
{
    struct timeline_work work = given->work;
    if (!is_timed(&work))
        place_untimed(&work, given->earliest_ns, given->latest_ns, 0);
    else if (work.unfinished)
        work.end_ns = given->latest_ns;
    if (work.unfinished)
        queue_unfinished(stream_of(repairer, &work), &work, is_timed(&given->work));
    repairer->emit(repairer->context, &work);
}

static void hold(struct repairer *repairer, const struct bounded_work *given)
{
    const struct timeline_work *work = &given->work;
    struct stream *stream = stream_of(repairer, work);
    if (!stream->held.count)
        *vector_push(&repairer->holding) = stream;

    uint64_t end_ns = work->unfinished ? work->start_ns : work->end_ns;
    struct held *held = vector_push(&stream->held);
    *held = (struct held){
        .work = *work,
        .earliest_ns = given->earliest_ns,
        .latest_ns = given->latest_ns,
        // A graph's queued work belongs after those of its operations that ran.
        .start_ns = is_timed(work) ? min(work->start_ns, end_ns) : UINT64_MAX,
        .length_ns = distance(work->start_ns, end_ns),
        .first_arg = append_args(&repairer->args, work->args.items, work->args.count),
        .timed = is_timed(work),
    };
    struct arg *args = args_of(repairer, held);
    for (size_t i = 0; i < work->args.count; i++)
        if (args[i].type == ARG_TEXT)
            args[i].as_text = xstrdup(args[i].as_text);
    if (stream->held.count > 1 && compare_launches(held - 1, held) > 0)
        stream->unsorted = true;
}

struct error *repairer_add(struct repairer *repairer, const struct bounded_work *work)
{
    if (repairer->times == TIMES_RAW) {
        emit_raw(repairer, work);
        return NULL;
    }
    struct error *error = repairer->times == TIMES_STRICT ? check_bounds(repairer, work) : NULL;
    if (error)
        return error;
    hold(repairer, work);
    return ++repairer->added < BATCH ? NULL : end_batch(repairer);
}

struct error *repairer_finish(struct repairer *repairer)
{
    vector_for_each (stream, &repairer->holding)
        (*stream)->due = (*stream)->held.count;
    return end_batch(repairer);
}
