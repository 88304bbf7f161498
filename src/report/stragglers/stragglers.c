// Follows each wait to the rank that was not itself waiting, and judges which ranks stand out.
#include "report/stragglers/late_waits.h"

#include "timeline/job_clock.h"
#include "timeline/message_match.h"

#include <sys/param.h>

enum {
    MIN_HELD_WAITS = 1 << 19,
    HELD_WAITS_PER_RANK = 256,
    // A straggler causes this many times what the median rank does, and that part of the worst.
    STANDING_OUT = 4,
    // Together they cost the other ranks this much of their time.
    MIN_COST_PERCENT = 5,
    QUICK_BYTES = 8 << 20,
    QUICK_SLICES = 100000,
};

// What passes to a wait from the later ones that were waiting for its thread.
struct handover {
    double weight;       // to this wait and all earlier ones of its thread
    double cost_ns;      // to this one alone
    uint64_t earlier_ns; // the lengths of all the waits before it, added up
};

struct ledger {
    const struct timeline_catalog *catalog;
    struct stragglers *stragglers;
    struct map places; // in its ranks, by rank plus 1
    late_waits waits;
    struct handover *handovers; // one for each wait, and one more
};

static struct rank_delay *delay_of(const struct ledger *ledger, uint32_t thread)
{
    uint64_t rank = rank_of_thread(ledger->catalog, thread);
    return &ledger->stragglers->ranks.items[map_find(&ledger->places, rank + 1)->value - 1];
}

static void list_ranks(struct ledger *ledger)
{
    for (size_t i = 0; i < ledger->catalog->process_count; i++) {
        const struct timeline_process *process = &ledger->catalog->processes[i];
        struct map_entry *place =
            process->has_rank ? map_insert(&ledger->places, (uint64_t)process->rank + 1) : NULL;
        if (!place || place->value)
            continue;
        *vector_push(&ledger->stragglers->ranks) =
            (struct rank_delay){ .rank = process->rank, .source = process->source };
        place->value = ledger->stragglers->ranks.count;
    }
}

// Where the thread's waits that end at this time or later begin.
static size_t first_ending_from(const late_waits *waits, uint32_t thread, uint64_t time_ns)
{
    size_t low = 0;
    for (size_t high = waits->count; low < high;) {
        size_t middle = low + (high - low) / 2;
        const struct late_wait *wait = &waits->items[middle];
        if (wait->thread < thread || (wait->thread == thread && wait->to_ns < time_ns))
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

// Hands on the parts of a wait in which the late thread was waiting too. Returns their length.
static uint64_t hand_on(struct ledger *ledger, const struct late_wait *wait)
{
    size_t first = first_ending_from(&ledger->waits, wait->late_thread, wait->from_ns);
    size_t end = first_ending_from(&ledger->waits, wait->late_thread, wait->to_ns);
    if (first == end)
        return 0;
    struct handover *handovers = ledger->handovers;
    const struct late_wait *earliest = &ledger->waits.items[first];
    uint64_t overlap_ns = earliest->to_ns - MAX(earliest->from_ns, wait->from_ns);
    handovers[first].cost_ns += wait->weight * (double)overlap_ns;
    handovers[first].weight -= wait->weight;
    handovers[end - 1].weight += wait->weight;
    return overlap_ns + handovers[end].earlier_ns - handovers[first + 1].earlier_ns;
}

static int compare_latest_first(const void *left, const void *right)
{
    const struct late_wait *a = *(const void *const *)left, *b = *(const void *const *)right;
    return a->to_ns != b->to_ns ? COMPARE(b->to_ns, a->to_ns) : COMPARE(a, b);
}

// A wait is handed only to those that end before it does, so each is complete when its turn comes.
static void charge_waits(struct ledger *ledger)
{
    struct late_wait *waits = ledger->waits.items;
    size_t count = ledger->waits.count;
    autofree struct handover *handovers = xcalloc(count + 1, sizeof(*handovers));
    autofree struct late_wait **order = xcalloc(count, sizeof(void *));
    ledger->handovers = handovers;
    for (size_t i = 0; i < count; i++) {
        order[i] = &waits[i];
        handovers[i + 1].earlier_ns = handovers[i].earlier_ns + waits[i].to_ns - waits[i].from_ns;
    }
    qsort((void *)order, count, sizeof(void *), compare_latest_first);
    for (size_t turn = 0; turn < count; turn++) {
        struct late_wait *wait = order[turn];
        struct handover *handover = &handovers[wait - waits];
        uint64_t length_ns = wait->to_ns - wait->from_ns;
        delay_of(ledger, wait->thread)->waited_ns += wait->weight * (double)length_ns;
        ledger->stragglers->waited_ns += wait->weight * (double)length_ns;
        if (wait > waits && wait[-1].thread == wait->thread)
            handover[-1].weight += handover->weight;
        wait->weight += handover->weight + handover->cost_ns / (double)length_ns;
        delay_of(ledger, wait->late_thread)->caused_ns +=
            wait->weight * (double)(length_ns - hand_on(ledger, wait));
    }
}

static int compare_causes(const void *left, const void *right)
{
    const struct rank_delay *a = left, *b = right;
    return a->caused_ns != b->caused_ns ? COMPARE(b->caused_ns, a->caused_ns)
                                        : COMPARE(a->rank, b->rank);
}

static size_t count_stragglers(const struct stragglers *stragglers)
{
    const struct rank_delay *ranks = stragglers->ranks.items;
    size_t rank_count = stragglers->ranks.count, count = 0;
    double least_ns =
        MAX(STANDING_OUT * ranks[rank_count / 2].caused_ns, ranks[0].caused_ns / STANDING_OUT);
    double caused_ns = 0;
    for (; count < rank_count && ranks[count].caused_ns > least_ns; count++)
        caused_ns += ranks[count].caused_ns;
    double others_ns = (double)(rank_count - count) * (double)stragglers->window_ns;
    return 100 * caused_ns >= MIN_COST_PERCENT * others_ns ? count : 0;
}

struct error *stragglers_read(struct timeline *timeline, const struct timeline_selection *selection,
                              struct stragglers *ret)
{
    const struct timeline_catalog *catalog = timeline_catalog(timeline);
    struct error *error = timeline_refine_clock(timeline);
    *ret =
        (struct stragglers){ .window_ns = (selection->to_ns ? selection->to_ns : catalog->end_ns) -
                                          MAX(selection->from_ns, catalog->start_ns) };
    if (error || !messages_can_match(catalog))
        return error;
    struct ledger ledger = { .catalog = catalog, .stragglers = ret };
    list_ranks(&ledger);
    size_t max_count = MAX(MIN_HELD_WAITS, HELD_WAITS_PER_RANK * ret->ranks.count);
    error = find_late_waits(timeline, selection, max_count, ret, &ledger.waits);
    if (!error && ledger.waits.count)
        charge_waits(&ledger);
    vector_sort(&ret->ranks, compare_causes);
    ret->straggler_count = ledger.waits.count && !error ? count_stragglers(ret) : 0;
    if (ret->straggler_count)
        error = explain_stragglers(timeline, selection, &ledger.waits, ret);
    vector_deinit(&ledger.waits);
    map_deinit(&ledger.places);
    return error;
}

void stragglers_deinit(struct stragglers *stragglers)
{
    vector_for_each (rank, &stragglers->ranks)
        vector_deinit(&rank->activities);
    vector_deinit(&stragglers->ranks);
}

bool stragglers_are_quick(struct timeline *timeline)
{
    const struct timeline_catalog *catalog = timeline_catalog(timeline);
    uint64_t size_bytes = 0;
    for (size_t i = 0; i < catalog->source_count; i++)
        size_bytes += catalog->sources[i].size_bytes;
    return catalog->job_size > 1 && size_bytes <= QUICK_BYTES &&
           timeline_count_slices(timeline, &(struct timeline_selection){ 0 }) <= QUICK_SLICES;
}
