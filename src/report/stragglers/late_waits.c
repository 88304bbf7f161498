// One pass keeps the calls that may have waited, and a second finds who came last to each.
#include "report/stragglers/late_waits.h"

#include "report/stragglers/probes.h"
#include "timeline/message_match.h"

#include <sys/param.h>

struct arrival {
    uint64_t time_ns;
    uint32_t thread;
};

struct arrivals {
    struct arrival last, root; // a message's root is its sender
};

struct search {
    const struct timeline_catalog *catalog;
    late_waits *waits;
    size_t max_count;
    uint64_t from_ns, to_ns;
    double sure_ns; // a call this long is sure to be kept
    bool has_messages;
    const bool *is_probe; // by name, or NULL
    struct map places;    // in `arrivals`, by id
    struct arrivals *arrivals;
};

static unsigned log2_length(const struct late_wait *wait)
{
    return 63 - (unsigned)__builtin_clzll(wait->to_ns - wait->from_ns);
}

static double chance_of(const struct search *search, const struct late_wait *wait)
{
    return MIN((double)(UINT64_C(1) << log2_length(wait)) / search->sure_ns, 1);
}

// Calls of about one length that end together share their lot, which keeps chains of waits whole.
static bool is_kept(const struct search *search, const struct late_wait *wait)
{
    uint64_t cell = wait->to_ns >> log2_length(wait) >> 1;
    return (double)map_key_of(&cell, sizeof(cell), log2_length(wait)) * 0x1p-64 <=
           chance_of(search, wait);
}

static void thin(struct search *search)
{
    late_waits *waits = search->waits;
    while (waits->count > search->max_count / 4 * 3) {
        search->sure_ns *= 2;
        size_t kept = 0;
        vector_for_each (wait, waits)
            if (is_kept(search, wait))
                waits->items[kept++] = *wait;
        waits->count = kept;
    }
}

static void hold(struct search *search, struct late_wait wait)
{
    *vector_push(search->waits) = wait;
    if (search->waits->count >= search->max_count)
        thin(search);
}

static void note_call(void *context, const struct timeline_message *message)
{
    struct search *search = context;
    struct late_wait wait = {
        .from_ns = MAX(message->wait_start_ns, search->from_ns),
        .to_ns = message->end_ns,
        .thread = message->thread,
        .may_pass = message->kind != MESSAGE_RECEIVE && !message->needs_all,
    };
    search->has_messages = true;
    if (wait.from_ns >= MIN(wait.to_ns, search->to_ns) || !is_kept(search, &wait))
        return;
    wait.id = message_id(search->catalog, message);
    if (wait.id)
        hold(search, wait);
}

// If it returned before the next receive's message was sent, it was waiting for some other.
static void note_probe(void *context, struct timeline_stack *stack, uint64_t end_ns,
                       const struct timeline_details *details)
{
    (void)details;
    struct search *search = context;
    const struct timeline_frame *frame = &stack->frames[stack->depth - 1];
    struct late_wait wait = { .from_ns = frame->start_ns,
                              .to_ns = end_ns,
                              .thread = stack->thread,
                              .may_pass = !(frame->flags & FRAME_CLIPPED),
                              .is_probe = true };
    if (search->is_probe[frame->name] && wait.from_ns < wait.to_ns && is_kept(search, &wait))
        hold(search, wait);
}

static void note_arrival(void *context, const struct timeline_message *message)
{
    struct search *search = context;
    const struct map_entry *place = map_find(&search->places, message_id(search->catalog, message));
    if (!place)
        return;
    struct arrivals *arrivals = &search->arrivals[place->value];
    struct arrival arrival = { message->start_ns, message->thread };
    if (arrival.time_ns > arrivals->last.time_ns)
        arrivals->last = arrival;
    if (message->kind == MESSAGE_SEND ||
        (message->kind == MESSAGE_COLLECTIVE &&
         message->peer == rank_of_thread(search->catalog, message->thread)))
        arrivals->root = arrival;
}

// Ends the wait when the rank that it was for came. Returns false if that was there already.
static bool settle(const struct search *search, struct late_wait *wait)
{
    if (!wait->id)
        return false;
    const struct arrivals *arrivals = &search->arrivals[map_find(&search->places, wait->id)->value];
    struct arrival late = arrivals->last;
    if (wait->is_probe || (wait->may_pass && late.time_ns > wait->to_ns))
        late = arrivals->root;
    if (late.time_ns <= wait->from_ns || (wait->may_pass && late.time_ns > wait->to_ns) ||
        rank_of_thread(search->catalog, late.thread) ==
            rank_of_thread(search->catalog, wait->thread))
        return false;
    wait->weight = 1 / chance_of(search, wait);
    wait->to_ns = MIN(MIN(wait->to_ns, late.time_ns), search->to_ns);
    wait->late_thread = late.thread;
    return true;
}

static int compare_waits(const void *left, const void *right)
{
    const struct late_wait *a = left, *b = right;
    return a->thread != b->thread     ? COMPARE(a->thread, b->thread)
           : a->from_ns != b->from_ns ? COMPARE(a->from_ns, b->from_ns)
           : a->to_ns != b->to_ns     ? COMPARE(b->to_ns, a->to_ns)
                                      : COMPARE(a->late_thread, b->late_thread);
}

// A call that completes several requests waited for the last of them.
static void drop_overlaps(late_waits *waits)
{
    vector_sort(waits, compare_waits);
    size_t kept = 0;
    vector_for_each (wait, waits) {
        const struct late_wait *before = kept ? &waits->items[kept - 1] : NULL;
        if (!before || before->thread != wait->thread || before->to_ns <= wait->from_ns)
            waits->items[kept++] = *wait;
    }
    waits->count = kept;
}

struct error *find_late_waits(struct timeline *timeline, const struct timeline_selection *selection,
                              size_t max_count, struct stragglers *stragglers, late_waits *ret)
{
    struct search search = { .catalog = timeline_catalog(timeline),
                             .waits = ret,
                             .max_count = max_count,
                             .from_ns =
                                 MAX(selection->from_ns, timeline_catalog(timeline)->start_ns),
                             .to_ns = selection->to_ns ? selection->to_ns : UINT64_MAX,
                             .sure_ns = 1 };
    autofree bool *is_probe = list_probe_names(search.catalog);
    search.is_probe = is_probe;
    struct timeline_selection chosen = *selection;
    chosen.skips_calls = !is_probe;
    chosen.times = TIMES_RAW;
    chosen.activity = "finding the waits";
    struct timeline_visitor visitor = { .context = &search,
                                        .leave = is_probe ? note_probe : NULL,
                                        .message = note_call };
    struct error *error = timeline_read(timeline, &chosen, &visitor);
    stragglers->is_estimate = search.sure_ns > 1;
    stragglers->has_messages = search.has_messages;
    if (error || !ret->count)
        return error;

    // The rank that was waited for need not be a chosen one, nor have come within the window.
    struct timeline_selection all = { .from_ns = chosen.from_ns,
                                      .skips_calls = true,
                                      .activity = "finding who came late" };
    error = is_probe ? identify_probes(timeline, &all, ret) : NULL;
    if (error)
        return error;
    for (size_t i = 0; i < ret->count; i++) {
        if (ret->items[i].id)
            map_insert(&search.places, ret->items[i].id)->value = i;
        if (!is_probe) // the window has cut off when those returned
            all.to_ns = MAX(all.to_ns, ret->items[i].to_ns + 1);
    }
    search.arrivals = xcalloc(ret->count, sizeof(*search.arrivals));
    visitor = (struct timeline_visitor){ .context = &search, .message = note_arrival };
    error = timeline_read(timeline, &all, &visitor);
    size_t kept = 0;
    vector_for_each (wait, ret)
        if (settle(&search, wait))
            ret->items[kept++] = *wait;
    ret->count = kept;
    drop_overlaps(ret);
    free(search.arrivals);
    map_deinit(&search.places);
    return error;
}
