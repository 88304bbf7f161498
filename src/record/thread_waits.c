#include "record/thread_waits.h"

#include "record/host_clock.h"
#include "record/thread_samples.h"
#include "wire/waits.h"

#include <sys/param.h>

enum {
    MAX_NESTED_WAITS = 8, // through signal handlers
    // Waits shorter than the first, within a stretch as long as the second, are added up.
    SHORT_WAIT_NS = 50 * 1000,
    BATCH_NS = 1000 * 1000,
};

struct known_site {
    uint64_t stack_pointer, return_address;
    sample_stack frames;
    bool is_whole;
};

// Who waits for what. It has no padding, so its bytes can be hashed.
struct waiter {
    uint64_t stack_pointer, return_address, object;
    uint32_t call, site;
};

struct open_wait {
    struct waiter waiter;
    uint64_t since_ticks; // what came before has been written, or was muted
    bool is_counted;
};

struct wait_sum {
    struct waiter waiter;
    uint64_t count, ticks;
};

struct thread_waits {
    VECTOR(struct known_site) sites; // by number
    struct open_wait open[MAX_NESTED_WAITS];
    size_t open_count;

    VECTOR(struct wait_sum) batch;
    struct map batch_positions; // plus 1
    uint64_t batch_start_ticks;
    uint64_t short_ticks, batch_ticks;
    sample_stack stack;
};

static struct thread_waits *waits_of(struct thread *thread)
{
    if (!thread->waits) {
        thread->waits = xcalloc(1, sizeof(*thread->waits));
        thread->waits->short_ticks = host_clock_ticks_in(SHORT_WAIT_NS);
        thread->waits->batch_ticks = host_clock_ticks_in(BATCH_NS);
    }
    return thread->waits;
}

// Returns whether it is whole.
static bool find_stack(struct thread *thread, const struct waiter *waiter, sample_stack *ret)
{
    const struct thread_waits *waits = thread->waits;
    // A signal handler's wait may have taken the number since.
    const struct known_site *site =
        waiter->site < waits->sites.count ? &waits->sites.items[waiter->site] : NULL;
    if (site && site->frames.count && site->stack_pointer == waiter->stack_pointer &&
        site->return_address == waiter->return_address) {
        ret->count = 0;
        vector_for_each (frame, &site->frames)
            *vector_push(ret) = *frame;
        return site->is_whole;
    }
    struct snapshot caller = { .registers = { .values[SNAPSHOT_PROGRAM_COUNTER] =
                                                  waiter->return_address,
                                              .known = 1U << SNAPSHOT_PROGRAM_COUNTER,
                                              .is_return_address = true } };
    return thread_stack_of(thread, &caller, ret);
}

static void write_sum(struct thread *thread, const struct wait_sum *sum, uint64_t start_ticks,
                      uint32_t flags)
{
#define CALL_NAME(name) #name,
    static const char *const call_names[] = { WIRE_WAIT_CALLS(CALL_NAME) };
    struct recorder *recorder = thread->recorder;
    sample_stack *stack = &thread->waits->stack;
    flags |= find_stack(thread, &sum->waiter, stack) ? 0 : SAMPLE_CUT;
    *vector_push(stack) = sample_frame_named(&recorder->names, call_names[sum->waiter.call]);
    struct stored_sample sample = { .kind = SAMPLE_WAITING,
                                    .flags = flags,
                                    .thread = thread_id(thread),
                                    .start_ticks = start_ticks,
                                    .end_ticks = start_ticks + sum->ticks,
                                    .count = sum->count,
                                    .object = sum->waiter.object };
    sample_output_put(&recorder->samples, &sample, stack->items, stack->count);
}

// End to end, which takes no more time than they did.
static void write_batch(struct thread *thread)
{
    struct thread_waits *waits = thread->waits;
    vector_for_each (sum, &waits->batch) {
        write_sum(thread, sum, waits->batch_start_ticks, 0);
        waits->batch_start_ticks += sum->ticks;
    }
    waits->batch.count = 0;
    map_deinit(&waits->batch_positions);
}

static void add_to_batch(struct thread *thread, const struct wait_sum *wait, uint64_t start_ticks)
{
    struct thread_waits *waits = thread->waits;
    if (start_ticks - waits->batch_start_ticks > waits->batch_ticks)
        write_batch(thread);
    if (!waits->batch.count)
        waits->batch_start_ticks = start_ticks;
    struct map_entry *position =
        map_insert(&waits->batch_positions, map_key_of(&wait->waiter, sizeof(wait->waiter), 0));
    if (!position->value) {
        *vector_push(&waits->batch) = (struct wait_sum){ .waiter = wait->waiter };
        position->value = waits->batch.count;
    }
    waits->batch.items[position->value - 1].count += wait->count;
    waits->batch.items[position->value - 1].ticks += wait->ticks;
}

// Passes on the innermost wait up to this time. Those around it stand still meanwhile, so that a
// thread's waits never overlap.
static void advance(struct thread *thread, uint64_t ticks, uint32_t flags)
{
    struct thread_waits *waits = thread->waits;
    if (!waits->open_count)
        return;
    struct open_wait *wait = &waits->open[waits->open_count - 1];
    uint64_t start_ticks = wait->since_ticks;
    wait->since_ticks = MAX(ticks, start_ticks);
    if (thread->state.is_muted)
        return;
    struct wait_sum sum = { wait->waiter, !wait->is_counted, wait->since_ticks - start_ticks };
    wait->is_counted = true;
    if (!flags && sum.ticks < waits->short_ticks) {
        add_to_batch(thread, &sum, start_ticks);
    } else {
        write_batch(thread);
        write_sum(thread, &sum, start_ticks, flags);
    }
}

static void pop(struct thread *thread)
{
    struct thread_waits *waits = thread->waits;
    if (--waits->open_count)
        waits->open[waits->open_count - 1].since_ticks =
            MAX(thread->ticks, waits->open[waits->open_count].since_ticks);
}

static void finish(struct thread *thread)
{
    advance(thread, thread->ticks, 0);
    pop(thread);
}

static uint64_t innermost_stack_pointer(const struct thread_waits *waits)
{
    return waits->open[waits->open_count - 1].waiter.stack_pointer;
}

void thread_waits_take_site(struct thread *thread, uint64_t number, struct cursor *payload)
{
    struct snapshot snapshot = get_snapshot(payload);
    if (!number || number > WIRE_WAIT_SITES)
        cursor_fail(payload);
    if (payload->failed)
        return;
    struct thread_waits *waits = waits_of(thread);
    vector_extend_to(&waits->sites, number + 1);
    struct known_site *site = &waits->sites.items[number];
    if (site->frames.count)
        write_batch(thread);
    site->stack_pointer = snapshot.registers.values[SNAPSHOT_STACK_POINTER];
    site->return_address = snapshot.registers.values[SNAPSHOT_PROGRAM_COUNTER];
    site->is_whole = thread_stack_of(thread, &snapshot, &site->frames);
}

static bool get_words(struct cursor *payload, uint64_t words[static 2])
{
    struct cursor part = get_part(payload, 2 * sizeof(*words));
    memcpy(words, part.at, cursor_left(&part));
    return !payload->failed;
}

// As by cancellation, or by an exception from a signal handler.
static bool was_left(const struct thread *thread, uint64_t old_pointer, uint64_t new_pointer)
{
    const struct ring *ring = thread->ring;
    return new_pointer == old_pointer ||
           (ring->stack_low <= old_pointer && old_pointer < new_pointer &&
            new_pointer < ring->stack_high);
}

void thread_waits_take_begin(struct thread *thread, uint64_t stack_pointer, struct cursor *payload)
{
    uint64_t words[2] = { 0 };
    if (!get_words(payload, words) || words[0] >> 48 >= WAIT_CALL_COUNT) {
        cursor_fail(payload);
        return;
    }
    struct thread_waits *waits = waits_of(thread);
    while (waits->open_count == MAX_NESTED_WAITS ||
           (waits->open_count && was_left(thread, innermost_stack_pointer(waits), stack_pointer)))
        finish(thread);
    advance(thread, thread->ticks, 0);
    waits->open[waits->open_count++] =
        (struct open_wait){ .waiter = { .stack_pointer = stack_pointer,
                                        .return_address = words[1] & WIRE_48_BITS,
                                        .object = words[0] & WIRE_48_BITS,
                                        .call = (uint32_t)(words[0] >> 48),
                                        .site = (uint32_t)(words[1] >> 48) },
                            .since_ticks = thread->ticks };
}

void thread_waits_take_end(struct thread *thread, uint64_t stack_pointer, struct cursor *payload)
{
    uint64_t words[2] = { 0 };
    struct thread_waits *waits = thread->waits;
    if (!get_words(payload, words) || !waits)
        return;
    // There is none if its beginning was dropped, or came before a fork.
    size_t level = waits->open_count;
    while (level && waits->open[level - 1].waiter.stack_pointer != stack_pointer)
        level--;
    if (!level)
        return;
    while (waits->open_count > level)
        finish(thread);
    waits->open[level - 1].waiter.site = (uint32_t)words[1];
    if (words[0])
        advance(thread, thread->ticks, 0);
    pop(thread);
}

void thread_waits_unwind(struct thread *thread, uint64_t stack_pointer)
{
    const struct thread_waits *waits = thread->waits;
    while (waits && waits->open_count && innermost_stack_pointer(waits) <= stack_pointer)
        finish(thread);
}

void thread_waits_note_gap(struct thread *thread)
{
    struct thread_waits *waits = thread->waits;
    for (; waits && waits->open_count; waits->open_count--)
        thread->recorder->lost[LOSS_RING_FULL] += !waits->open[waits->open_count - 1].is_counted;
}

void thread_waits_cut(struct thread *thread)
{
    if (!thread->waits)
        return;
    advance(thread, thread->ticks, 0);
    write_batch(thread);
}

void thread_waits_flush(struct thread *thread, bool shows_open)
{
    if (!thread->waits)
        return;
    if (shows_open)
        advance(thread, thread->recorder->settled_ticks, SAMPLE_UNFINISHED);
    write_batch(thread);
}

void thread_waits_end(struct thread *thread)
{
    struct thread_waits *waits = thread->waits;
    if (!waits)
        return;
    advance(thread, thread->ticks, thread->has_exited ? 0 : SAMPLE_UNFINISHED);
    write_batch(thread);
    vector_for_each (site, &waits->sites)
        vector_deinit(&site->frames);
    vector_deinit(&waits->sites);
    vector_deinit(&waits->batch);
    vector_deinit(&waits->stack);
    free(waits);
    thread->waits = NULL;
}
