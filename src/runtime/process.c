#include "runtime/process.h"

#include "runtime/clock.h"
#include "runtime/modules.h"
#include "runtime/record.h"
#include "runtime/thread.h"
#include "runtime/timer.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

struct process this_process;

// Hooks count the calls made before the start, as by IFUNC resolvers.
bool runtime_has_started;
uint64_t runtime_early_calls;

// Outside the wiped page, so a child finds its parent's here.
static uint64_t last_generation;

static void take(_Atomic bool *lock)
{
    // A sleep, since yielding would never let a holder of lower real-time priority run.
    static const struct timespec moment = { .tv_nsec = 10000 };
    while (atomic_exchange(lock, true))
        sys(nanosleep, &moment, NULL);
}

void process_lock(void)
{
    take(&this_process.locked);
}

void process_unlock(void)
{
    this_process.locked = false;
}

bool process_is_caller(void)
{
    return (uint32_t)sys(getpid, 0) == this_process.pid;
}

void process_emit(struct wire_slot *slots, size_t slot_count)
{
    while (!writer_reserve(&this_process.writer, slot_count)) {
        if (!session_is_live() || writer_has_lost_ring(&this_process.writer))
            return;
        writer_wait(&this_process.writer);
    }
    writer_put(&this_process.writer, slots, slot_count);
}

void process_emit_value(enum wire_record_type type, uint64_t value)
{
    struct record record;
    record_begin(&record, TO_PROCESS, type, value);
    record_end(&record);
}

// A forked child has its parent's command line, so it sends none.
static void describe_process(uint64_t parent_generation)
{
    struct record record;
    record_begin(&record, TO_PROCESS, WIRE_PROCESS, parent_generation);
    record_number(&record, (uint64_t)sys(getppid, 0));
    long fd = parent_generation ? -1 : sys(openat, AT_FDCWD, "/proc/self/cmdline", O_CLOEXEC);
    if (fd >= 0) {
        static char words[WIRE_PAGE_BYTES];
        long size = sys(read, fd, words, sizeof(words) - 1);
        sys(close, fd);
        for (long i = 0; i < size; i++)
            if (i == 0 || !words[i - 1])
                record_text(&record, &words[i]);
    }
    record_end(&record);
}

static void claim_ring(void)
{
    uint32_t index;
    struct wire_ring *ring = session_claim_ring(&index);
    if (!ring)
        return;
    ring->process_serial = ring->serial;
    ring->fork_id = this_thread.fork_id;
    this_process.pid = ring->pid;
    this_process.first_tid = ring->tid;
    writer_init(&this_process.writer, ring);
    session_publish_ring(index);
    thread_watch_for_end();
    uint64_t parent_generation = last_generation;
    this_process.key = ring->serial << 32;
    this_process.generation = last_generation = ring->serial;
    describe_process(parent_generation);
}

bool process_attach(void)
{
    if (!this_process.generation && session_is_live()) {
        take(&this_process.attaching);
        if (!this_process.generation)
            claim_ring();
        this_process.attaching = false;
    }
    return this_process.generation && runtime_is_on;
}

void process_note_thread_end(void)
{
    if (this_process.generation && (uint32_t)sys(gettid, 0) == this_process.first_tid)
        this_process.writer.ring->outlives_writer = true;
}

// The recorder notes the modules and open calls at this point, for the child to inherit.
static void before_fork(void)
{
    if (!runtime_is_on)
        return;
    uint64_t id = ++session->last_serial;
    process_emit_value(WIRE_FORK, id);
    if (thread_has_calls())
        thread_emit_value(WIRE_FORK, id);
    this_thread.fork_id = id;
}

static void after_fork_in_parent(void)
{
    this_thread.fork_id = 0;
}

static void after_fork_in_child(void)
{
    uint64_t mask = signals_block();
    process_attach();
    signals_restore(mask);
    timer_start_process();
}

static void connect_and_attach(const char *variable)
{
    if (!session_connect(variable) ||
        sys(madvise, &this_process, sizeof(this_process), MADV_WIPEONFORK) < 0)
        return;
    clock_init();
    threads_init();
    pthread_atfork(before_fork, after_fork_in_parent, after_fork_in_child);
    session->lost_without_ring += runtime_early_calls;
    runtime_is_on = true;
    if (!process_attach())
        runtime_is_on = false;
    modules_report_new();
}

// In a static program, before the program's own constructors.
__attribute__((constructor(101))) void runtime_start(void)
{
    if (runtime_has_started)
        return;
    runtime_has_started = true;
    const char *variable = session_variable(environ);
    if (!variable)
        return;
    int saved_errno = errno;
    uint64_t mask = signals_block();
    connect_and_attach(variable);
    signals_restore(mask);
    timer_start_process();
    errno = saved_errno;
}
