#include "record/call_counts.h"

#include "record/host_clock.h"

#include <sys/param.h>

enum {
    GRAIN_NS = 100 * 1000 * 1000,
    // Fewer events than this cost less than the pages of a table.
    MIN_ORDERS = 256,
    VOID_KEY = 1, // no call has it, and a search goes on past it
};

#define PATCH_FLAG (1ULL << WIRE_PATCH_BIT)

// A counter never changes its meaning, since a hook that has found it may be about to add to it.
struct counter {
    struct counter_order order;
    uint32_t index; // in the table
    uint32_t arc;   // in `arcs`
    uint64_t key, seen;
};

struct call_counts {
    VECTOR(struct counter) all;
    uint16_t *positions; // in `all`, plus 1, for each place in the table
    uint32_t order_count;

    VECTOR(struct stored_count) arcs; // with the calls since `start_ticks`
    struct map arc_numbers;
    uint64_t start_ticks;
};

_Static_assert((WIRE_MAX_BLOCKS * WIRE_COUNTERS_PER_BLOCK) + WIRE_COUNTER_PROBES <= UINT16_MAX &&
                   WIRE_RING_HEADER_BYTES + (WIRE_COUNTER_PROBES * WIRE_COUNTER_BYTES) <=
                       WIRE_PAGE_BYTES,
               "a search may run past the end of the table");

static struct call_counts *counts_of(struct thread *thread)
{
    if (!thread->counts) {
        thread->counts = xcalloc(1, sizeof(*thread->counts));
        thread->counts->start_ticks = thread->ticks;
    }
    return thread->counts;
}

static struct wire_counter *table_of(const struct thread *thread)
{
    return wire_counters(thread->ring->shared, thread->ring->block_count);
}

static uint32_t arc_number(struct call_counts *counts, uint32_t caller, uint32_t callee)
{
    struct map_entry *entry =
        map_insert(&counts->arc_numbers, (uint64_t)caller << 32 | (callee + 1));
    if (!entry->value) {
        *vector_push(&counts->arcs) = (struct stored_count){ caller, callee, 0 };
        entry->value = counts->arcs.count;
    }
    return (uint32_t)entry->value - 1;
}

void call_counts_add_call(struct thread *thread, uint32_t caller, uint32_t callee)
{
    if (thread->state.is_muted)
        return;
    struct call_counts *counts = counts_of(thread);
    uint32_t number = arc_number(counts, caller, callee);
    counts->arcs.items[number].calls++;
}

static bool are_equal(const struct counter_order *a, const struct counter_order *b)
{
    return a->site == b->site && a->from == b->from && a->is_thrown_away == b->is_thrown_away &&
           a->patches == b->patches &&
           (a->is_thrown_away || (a->caller == b->caller && a->callee == b->callee));
}

// NULL if there is no room for it.
static struct counter *find_or_add(struct thread *thread, const struct counter_order *order,
                                   uint64_t key)
{
    struct call_counts *counts = thread->counts;
    uint32_t blocks = thread->ring->block_count;
    if (!counts->positions)
        counts->positions = xcalloc(blocks * WIRE_COUNTERS_PER_BLOCK + WIRE_COUNTER_PROBES,
                                    sizeof(*counts->positions));
    uint32_t first = wire_counter_index(blocks, order->site, order->from);
    for (uint32_t index = first; index < first + WIRE_COUNTER_PROBES; index++) {
        if (counts->positions[index]) {
            struct counter *counter = &counts->all.items[counts->positions[index] - 1];
            if (are_equal(&counter->order, order))
                return counter;
            if (counter->key == key && counter->order.from == order->from)
                return NULL;
            continue;
        }
        uint32_t arc = order->is_thrown_away ? 0 : arc_number(counts, order->caller, order->callee);
        *vector_push(&counts->all) = (struct counter){ *order, index, arc, 0, 0 };
        counts->positions[index] = (uint16_t)counts->all.count;
        table_of(thread)[index].count = 0;
        return vector_last(&counts->all);
    }
    return NULL;
}

void call_counts_order(struct thread *thread, struct counter_order order)
{
    struct call_counts *counts = counts_of(thread);
    if (counts->order_count < MIN_ORDERS) {
        if (++counts->order_count == MIN_ORDERS)
            thread->ring->shared->wants_counters = true;
        return;
    }
    // What we know of the event must still hold for the calls that the counter will get.
    const struct process *process = thread->process;
    uint64_t salt_ticks = process->ring ? process->ring->shared->salt_ticks : 0;
    if (!salt_ticks || thread->ticks <= salt_ticks || thread->next_state_ticks != UINT64_MAX ||
        thread->recorder->arena->session->stopped)
        return;

    order.is_thrown_away |= thread->state.is_muted;
    uint64_t key = order.site ^ wire_salt(process->serial, salt_ticks);
    struct counter *counter = find_or_add(thread, &order, key);
    if (!counter || counter->key == key)
        return;
    struct wire_counter *shared = &table_of(thread)[counter->index];
    shared->from = order.from;
    if (order.patches)
        shared->count = PATCH_FLAG;
    shared->key = counter->key = key;
}

static void read_table(struct thread *thread)
{
    struct call_counts *counts = thread->counts;
    vector_for_each (counter, &counts->all) {
        if (counter->order.is_thrown_away)
            continue;
        struct wire_counter *shared = &table_of(thread)[counter->index];
        uint64_t count = shared->count;
        // No call takes less than a quarter of a tick.
        bool is_possible = count / 4 <= host_clock_ticks() - thread->ring->start_ticks;
        if (is_possible && count >= counter->seen && shared->from == counter->order.from) {
            counts->arcs.items[counter->arc].calls += count - counter->seen;
        } else {
            thread->recorder->lost[LOSS_CORRUPT]++;
            shared->key = counter->key = VOID_KEY;
            shared->from = counter->order.from;
            shared->count = count = 0;
        }
        counter->seen = count;
    }
}

static void write_chunk(struct recorder *recorder)
{
    struct hot *hot = &recorder->hot;
    if (hot->chunk.header.slice_count &&
        sink_chunk(recorder->sink, hot->chunk.header, hot->chunk.columns))
        recorder->kept.calls += hot->calls_in_chunk;
    hot->calls_in_chunk = 0;
    count_chunk_deinit(&hot->chunk);
}

static void harvest(struct thread *thread, uint64_t ticks)
{
    struct call_counts *counts = thread->counts;
    if (!counts)
        return;
    read_table(thread);
    struct recorder *recorder = thread->recorder;
    VECTOR(struct stored_count) arcs = { 0 };
    vector_for_each (arc, &counts->arcs) {
        if (arc->calls)
            *vector_push(&arcs) = *arc;
        recorder->hot.calls_in_chunk += arc->calls;
        arc->calls = 0;
    }
    struct count_stretch stretch = {
        .arc_count = (uint32_t)arcs.count,
        .start_ticks = MAX(counts->start_ticks, recorder->hot.begin_ticks),
    };
    counts->start_ticks = stretch.end_ticks = MAX(ticks, stretch.start_ticks);
    if (arcs.count) {
        stretch.thread = thread_id(thread);
        sink_use_thread(recorder->sink, stretch.thread, stretch.end_ticks);
        count_chunk_put(&recorder->hot.chunk, &stretch, arcs.items);
    }
    vector_deinit(&arcs);
    if (count_chunk_bytes(&recorder->hot.chunk) >= sink_chunk_bytes(recorder->sink))
        write_chunk(recorder);
}

static void harvest_all(struct recorder *recorder)
{
    recorder->hot.harvest_ticks = host_clock_ticks();
    vector_for_each (thread, &recorder->threads)
        harvest(*thread, recorder->hot.harvest_ticks);
}

void call_counts_poll(struct recorder *recorder)
{
    if (recorder->settled_ticks > recorder->hot.harvest_ticks + host_clock_ticks_in(GRAIN_NS))
        harvest_all(recorder);
}

void call_counts_flush(struct recorder *recorder)
{
    harvest_all(recorder);
    write_chunk(recorder);
}

void call_counts_void(struct recorder *recorder)
{
    vector_for_each (thread, &recorder->threads)
        if ((*thread)->counts)
            vector_for_each (counter, &(*thread)->counts->all)
                table_of(*thread)[counter->index].key = counter->key = VOID_KEY;
}

void call_counts_end_thread(struct thread *thread)
{
    struct hot *hot = &thread->recorder->hot;
    hot->most_timed_calls = MAX(hot->most_timed_calls, thread->timed_calls);
    struct call_counts *counts = thread->counts;
    if (!counts)
        return;
    harvest(thread, thread->has_exited ? thread->ticks
                                       : MAX(thread->ticks, process_last_ticks(thread->process)));
    vector_deinit(&counts->all);
    vector_deinit(&counts->arcs);
    map_deinit(&counts->arc_numbers);
    free(counts->positions);
    free(counts);
    thread->counts = NULL;
}
