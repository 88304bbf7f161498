#include "runtime/arch/x86_64/signals.h"
#include "runtime/clock.h"
#include "runtime/process.h"
#include "runtime/thread.h"
#include "runtime/wait_sites.h"
#include "runtime/waits.h"

enum {
    // A wait of this length gets its whole stack, however many have been sent.
    LONG_WAIT_TICKS = 500 * 1000,
};

// The child of a vfork() must not try for a ring, or its parent would go without for a while.
static bool has_ring(void)
{
    if (this_thread.generation && this_thread.generation == this_process.generation)
        return true;
    if (this_process.generation && !process_is_caller())
        return false;
    if (thread_ensure_ring())
        return true;
    session->lost_without_ring += runtime_is_on;
    return false;
}

static __attribute__((noinline)) uint32_t send_site(const struct wait *wait, bool is_worth_it)
{
    struct snapshot_registers registers;
    for (int i = 0; i < SNAPSHOT_REGISTER_COUNT; i++)
        registers.values[i] = 0;
    arch_caller_registers(wait->frame, &registers);
    return wait_sites_send(&registers, is_worth_it);
}

static void begin(struct wait *wait)
{
    wait->is_recorded = runtime_is_on && has_ring();
    if (!wait->is_recorded)
        return;
    struct snapshot_registers registers;
    arch_caller_registers(wait->frame, &registers);
    uint64_t site = wait_sites_find(&registers);
    if (!site)
        site = send_site(wait, false);
    wait->site = (uint32_t)site;
    wait->start_ticks = site ? 0 : clock_ticks();
    thread_emit_words(WIRE_WAIT_BEGIN, registers.values[SNAPSHOT_STACK_POINTER],
                      (wait->object & WIRE_48_BITS) | (uint64_t)wait->call << 48,
                      registers.values[SNAPSHOT_PROGRAM_COUNTER] | site << 48, true);
}

static void end(struct wait *wait, bool has_waited)
{
    if (!wait->is_recorded)
        return;
    if (!wait->site && has_waited && clock_ticks() - wait->start_ticks > LONG_WAIT_TICKS &&
        runtime_is_on && has_ring())
        wait->site = send_site(wait, true);
    struct snapshot_registers registers;
    arch_caller_registers(wait->frame, &registers);
    thread_emit_words(WIRE_WAIT_END, registers.values[SNAPSHOT_STACK_POINTER], has_waited,
                      wait->site, false);
}

const struct waits_host ticktrail_waits_host = { &session_layout.waits, begin, end };
