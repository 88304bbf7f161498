#include "runtime/thread.h"

#include "runtime/arch/x86_64/offsets.h"
#include "runtime/clock.h"
#include "runtime/counting.h"
#include "runtime/process.h"
#include "runtime/record.h"
#include "runtime/timer.h"
#include "runtime/wait_sites.h"

#include <linux/rseq.h>
#include <sys/param.h>
#include <sys/prctl.h>
#include <sys/resource.h>

enum {
    PREFETCH_SLOTS = 16,
    CLAIM_RETRY_TICKS = 10 * 1000 * 1000,
    DESCRIPTOR_WORDS = 224, // it has at least this many
    MAX_BYTES_ABOVE_DESCRIPTOR = 16 << 10,
    USUAL_STACK_BYTES = 8 << 20,
};

_Static_assert(offsetof(struct thread, rseq_distance) == THREAD_RSEQ_DISTANCE &&
                   offsetof(struct thread, fast_key) == THREAD_FAST_KEY &&
                   offsetof(struct thread, generation) == THREAD_GENERATION &&
                   offsetof(struct thread, writer.ring) == THREAD_RING &&
                   offsetof(struct thread, writer.block_start) == THREAD_BLOCK_START &&
                   offsetof(struct thread, writer.block) == THREAD_BLOCK &&
                   offsetof(struct process, generation) == PROCESS_GENERATION &&
                   offsetof(struct process, key) == PROCESS_KEY &&
                   offsetof(struct thread, counters) == THREAD_COUNTERS &&
                   offsetof(struct process, salt) == PROCESS_SALT &&
                   offsetof(struct wire_counter, from) == COUNTER_FROM &&
                   offsetof(struct wire_counter, count) == COUNTER_COUNT &&
                   offsetof(struct wire_ring, head) == 0 && WIRE_BLOCK_BYTES == WIRE_BLOCK_SIZE,
               "the hooks depend on these");

// NOLINTBEGIN(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp): glibc's
extern __attribute__((weak)) EXPORT const ptrdiff_t __rseq_offset; // since 2.35
extern __attribute__((weak)) EXPORT const unsigned __rseq_size;
extern EXPORT void *__libc_stack_end;
// NOLINTEND(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp)

#define NO_FAST_PATH UINT64_MAX

__thread struct thread this_thread = { .fast_key = NO_FAST_PATH, .counters = no_counters };

static pthread_key_t end_key;
static bool has_end_key;
static const struct thread *main_thread;

static bool thread_has_ring(void)
{
    return this_thread.generation && this_thread.generation == this_process.generation;
}

static void on_thread_end(void *unused)
{
    (void)unused;
    timer_end_thread();
    wait_sites_end_thread();
    process_note_thread_end();
    if (!thread_has_ring())
        return;
    char name[16] = { 0 };
    sys(prctl, PR_GET_NAME, name);
    struct record record;
    record_begin(&record, TO_THREAD, WIRE_THREAD_END, 0);
    record_text(&record, name);
    record_end(&record);
}

void threads_init(void)
{
    main_thread = &this_thread;
    // glibc has room for the first 32 keys, and calls malloc() for later ones.
    has_end_key = pthread_key_create(&end_key, on_thread_end) == 0 && end_key < 32;
}

void thread_watch_for_end(void)
{
    if (has_end_key)
        pthread_setspecific(end_key, &this_thread);
}

// pthread_getattr_np() would call malloc(). glibc keeps the start and size of a thread's stack side
// by side in the thread's descriptor, which lies at the top of that stack.
static uint64_t thread_stack_low(void)
{
    const uint64_t *descriptor = (const uint64_t *)arch_thread_pointer();
    uint64_t top = (uintptr_t)descriptor;
    for (const uint64_t *word = descriptor; word < descriptor + DESCRIPTOR_WORDS; word++)
        if (word[0] > WIRE_PAGE_BYTES && word[0] < top && word[1] < top &&
            word[0] + word[1] - top - DESCRIPTOR_WORDS * 8 < MAX_BYTES_ABOVE_DESCRIPTOR)
            return word[0];
    return top - USUAL_STACK_BYTES;
}

static void find_stack(struct wire_ring *ring)
{
    if (&this_thread != main_thread) {
        ring->stack_low = thread_stack_low();
        ring->stack_high = (uintptr_t)arch_thread_pointer();
        return;
    }
    // The kernel maps nothing else within the limit, nor within 128 MB in case that is raised.
    struct rlimit limit = { 0 };
    sys(prlimit64, 0, RLIMIT_STACK, NULL, &limit);
    ring->stack_high = (uintptr_t)__libc_stack_end;
    ring->stack_low = ring->stack_high - MIN(MAX(limit.rlim_cur, 128 << 20), ring->stack_high / 8);
}

static void find_rseq(struct thread *thread)
{
    if (!&__rseq_size || !__rseq_size)
        return;
    struct rseq *area = (struct rseq *)(arch_thread_pointer() + __rseq_offset);
    if ((int32_t)area->cpu_id >= 0)
        thread->rseq_distance = (char *)&area->rseq_cs - (char *)thread;
}

static bool attach(struct thread *thread)
{
    thread->writer.limit = 0;
    thread->counters = no_counters;
    uint32_t index;
    // The child of a vfork() borrows this thread's TLS, so a ring of its own would die under us.
    struct wire_ring *ring = session_is_live() && process_attach() && process_is_caller()
                                 ? session_claim_ring(&index)
                                 : NULL;
    if (!ring) {
        thread->retry_claim_ticks = clock_ticks() + CLAIM_RETRY_TICKS;
        return false;
    }
    ring->process_serial = this_process.generation;
    ring->fork_id = thread->fork_id;
    thread->fork_id = 0;
    find_stack(ring);
    writer_init(&thread->writer, ring);
    find_rseq(thread);
    thread->has_gap = false;
    thread->generation = this_process.generation;
    session_publish_ring(index);
    thread_watch_for_end();
    // A static program has no other way to tell us of a thread.
    timer_start_thread(NULL);
    // So that the recorder opens a short program's libraries before they can be deleted.
    if (!atomic_exchange(&this_process.has_threads, true))
        session_wake_recorder();
    return true;
}

bool thread_ensure_ring(void)
{
    if (thread_has_ring() || clock_ticks() < this_thread.retry_claim_ticks)
        return thread_has_ring();
    uint64_t mask = signals_block();
    this_thread.fast_key = NO_FAST_PATH;
    bool has_ring = thread_has_ring() || attach(&this_thread);
    signals_restore(mask);
    return has_ring;
}

// Without rseq. If a signal handler writes an event at any point, it changes the slot that we have
// not yet replaced, or the head, so our next step fails and its event stands.
static bool commit_by_exchange(struct wire_ring *ring, uint64_t head, struct wire_slot *to,
                               struct wire_slot *slots, size_t slot_count)
{
    for (size_t i = 0; i < slot_count; i++) {
        struct wire_slot old = to[i];
        // The time makes every slot differ from the one that it replaces.
        wire_stamp(&slots[i], wire_low_ticks(slots[0]));
        atomic_signal_fence(memory_order_seq_cst);
        if (ring->head != head || !thread_has_ring() || !arch_replace_slot(&to[i], old, slots[i]))
            return false;
    }
    return arch_replace_word((void *)&ring->head, head, head + slot_count * WIRE_SLOT_BYTES);
}

// Takes no system call. A handler that changes the writer also moves the head, which the commit
// checks.
static inline __attribute__((always_inline)) bool
emit_quickly(struct thread *thread, struct wire_slot *slots, size_t slot_count)
{
    struct writer *writer = &thread->writer;
    // commit_by_exchange() stamps every slot, and only this record's payload has room for that.
    if (!thread->rseq_distance && slot_count > 1 && wire_kind(slots[0]) == WIRE_RECORD &&
        wire_type(slots[0]) != WIRE_CALLED)
        return false;
    uint64_t size = slot_count * WIRE_SLOT_BYTES;
    while (thread_has_ring()) {
        struct wire_ring *ring = writer->ring;
        uint64_t head = ring->head;
        uint64_t ticks = clock_ticks();
        if (ticks >> 32 != writer->epoch || head + size > writer->limit)
            break;
        wire_stamp(slots, ticks);
        struct wire_slot *to = (struct wire_slot *)(writer->block + head % WIRE_BLOCK_BYTES);
        // The recorder's cache holds these lines, and the program's next fence would wait for one.
        arch_prefetch_for_write(to + PREFETCH_SLOTS);
        if (thread->rseq_distance ? arch_commit_restartable(&ring->head, head, to, slots, size)
                                  : commit_by_exchange(ring, head, to, slots, slot_count))
            return true;
    }
    return false;
}

static void put_value(struct writer *writer, enum wire_record_type type, uint64_t value)
{
    struct wire_slot slot = wire_record_of(type, 0, value);
    writer_put(writer, &slot, 1);
}

enum outcome {
    WRITTEN,
    FULL,
    NO_RING
};

// Signals are blocked.
static enum outcome emit_carefully(struct thread *thread, struct wire_slot *slots,
                                   size_t slot_count, uint64_t waiting_since_ticks)
{
    struct writer *writer = &thread->writer;
    thread->fast_key = NO_FAST_PATH;
    if ((!thread_has_ring() || writer_has_lost_ring(writer)) && !attach(thread))
        return NO_RING;
    counting_find_table(thread);
    if (!writer_reserve(writer, slot_count)) {
        thread->has_gap = session_layout.drops_when_full;
        return FULL;
    }
    if (thread->has_gap)
        put_value(writer, WIRE_GAP, writer->ring->lost);
    thread->has_gap = false;
    if (waiting_since_ticks)
        put_value(writer, WIRE_STALL, clock_ticks() - waiting_since_ticks);
    writer_put(writer, slots, slot_count);
    if (thread->rseq_distance && session_layout.uses_tsc)
        thread->fast_key = this_process.key | writer->epoch;
    return WRITTEN;
}

// Losing an event must be as cheap as writing one, so these cases take no system call.
static enum outcome foresee(const struct thread *thread)
{
    if (!thread_has_ring())
        return clock_ticks() < thread->retry_claim_ticks ? NO_RING : WRITTEN;
    const struct writer *writer = &thread->writer;
    return thread->has_gap && writer_is_full(writer) && !writer_has_lost_ring(writer) ? FULL
                                                                                      : WRITTEN;
}

static __attribute__((noinline)) bool emit_slowly(struct thread *thread, struct wire_slot *slots,
                                                  size_t slot_count, bool counts)
{
    uint64_t waiting_since_ticks = 0;
    while (session_is_live()) {
        enum outcome outcome = foresee(thread);
        if (outcome == WRITTEN) {
            uint64_t mask = signals_block();
            outcome = emit_carefully(thread, slots, slot_count, waiting_since_ticks);
            signals_restore(mask);
        }
        if (outcome == WRITTEN)
            return true;
        if (outcome == NO_RING || session_layout.drops_when_full) {
            *(outcome == NO_RING ? &session->lost_without_ring : &thread->writer.ring->lost) +=
                counts;
            break;
        }
        if (!waiting_since_ticks)
            waiting_since_ticks = clock_ticks();
        // With signals allowed, so that a stopped recorder cannot make the program deaf.
        writer_wait(&thread->writer);
    }
    return false;
}

bool thread_emit(struct wire_slot *slots, size_t slot_count, bool counts)
{
    return runtime_is_on && (emit_quickly(&this_thread, slots, slot_count) ||
                             emit_slowly(&this_thread, slots, slot_count, counts));
}

void thread_emit_words(enum wire_record_type type, uint64_t value, uint64_t low, uint64_t high,
                       bool counts)
{
    struct wire_slot slots[] = { wire_record_of(type, WIRE_SLOT_BYTES, value), { low, high } };
    if (runtime_is_on && __builtin_expect(!emit_quickly(&this_thread, slots, 2), 0))
        emit_slowly(&this_thread, slots, 2, counts);
}

EXPORT void ticktrail_unwind_v1(uint64_t stack_pointer)
{
    if (thread_has_calls())
        thread_emit_value(WIRE_UNWIND, stack_pointer);
}
