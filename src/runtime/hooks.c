#include "runtime/hooks.h"

#include "runtime/clock.h"
#include "runtime/preload/gprof.h"
#include "runtime/record.h"
#include "runtime/thread.h"

#include <fcntl.h>
#include <time.h>

enum {
    CALLS_BETWEEN_WAKES = 2048,
    MAX_LEAD_BLOCKS = 3,
    NAP_NS = 100 * 1000,
    MAX_NAPS = 1000, // in a thread's life
};

_Atomic uint8_t hook_mode = HOOKS_OFF;

static __attribute__((noinline)) void say_code_is_fixed(void)
{
    static _Atomic bool has_said;
    if (atomic_exchange(&has_said, true))
        return;
    struct record record;
    record_begin(&record, TO_PROCESS, WIRE_NOTICE, 0);
    record_text(&record, "some hooks cannot be patched out of the program's code, so they still "
                         "cost a few ns a call. The results are the same");
    record_end(&record);
}

// The thread that runs the code patches it, so the code cannot be unloaded meanwhile, and no right
// to trace another process is needed. Writing through /proc changes no page's protection.
static void remove_call(uint64_t return_address)
{
    uint64_t mask = signals_block();
    long fd = sys(openat, AT_FDCWD, "/proc/thread-self/mem", O_RDWR | O_CLOEXEC);
    bool is_removed = fd >= 0 && arch_remove_hook_call(fd, return_address);
    if (fd >= 0)
        sys(close, fd);
    signals_restore(mask);
    if (!is_removed)
        say_code_is_fixed();
}

// Until the recorder has judged a function, each of its calls costs far more as an event than it
// will as a count. So a thread that runs a whole ring ahead only makes work that it must then wait
// for. The limit spares a program whose calls will stay events.
static __attribute__((noinline)) void let_recorder_catch_up(void)
{
    static const struct timespec nap = { .tv_nsec = NAP_NS };
    static __thread uint32_t nap_count;
    uint32_t old_count = nap_count;
    uint64_t start_ticks = clock_ticks();
    for (; nap_count < MAX_NAPS && thread_ensure_ring() &&
           writer_free_blocks(&this_thread.writer) + MAX_LEAD_BLOCKS < session_layout.ring_blocks;
         nap_count++)
        sys(nanosleep, &nap, NULL);
    if (nap_count != old_count)
        thread_emit_value(WIRE_STALL, clock_ticks() - start_ticks);
}

static void emit_called(uint64_t from, struct wire_slot first, struct wire_slot second,
                        uint32_t slot_count)
{
    struct wire_slot slots[] = { wire_record_of(WIRE_CALLED, slot_count * WIRE_SLOT_BYTES, from),
                                 first, second };
    thread_emit(slots, 1 + slot_count, true);
    // The sooner the recorder sees these, the sooner they stop.
    static __thread uint32_t count;
    if (++count % CALLS_BETWEEN_WAKES || !runtime_is_on)
        return;
    session_wake_recorder();
    if (session_layout.hook_mode == WIRE_HOOKS_HOT && !session_layout.drops_when_full)
        let_recorder_catch_up();
}

static void emit_hook(unsigned kind, const uint64_t *stack, uint64_t frame_pointer,
                      uint64_t function, uint64_t caller)
{
    bool inside = kind == WIRE_ENTER_INSIDE || kind == WIRE_EXIT_INSIDE;
    bool is_entry = kind == WIRE_ENTER || kind == WIRE_ENTER_INSIDE;
    struct wire_slot slots[] = {
        wire_slot_of(kind, (uintptr_t)(inside ? stack : stack + 1), *stack),
        wire_slot_of(*stack == caller, frame_pointer, function),
    };
    if (is_entry && session_layout.hook_mode == WIRE_HOOKS_HOT)
        emit_called(inside ? caller : stack[1], slots[0], slots[1], inside ? 2 : 1);
    else
        thread_emit(slots, inside ? 2 : 1, is_entry);
}

void hook_slowly(unsigned kind, const uint64_t *stack, const uint64_t *frame_pointer,
                 uint64_t function, uint64_t caller)
{
    uint8_t mode = runtime_is_on ? session_layout.hook_mode : HOOKS_OFF;
    if (hook_mode != mode)
        hook_mode = mode;
    if (kind < HOOK_MCOUNT) {
        emit_hook(kind, stack, (uintptr_t)frame_pointer, function, caller);
    } else if (kind == HOOK_PATCH) {
        remove_call(*stack);
    } else {
#ifdef RUNTIME_PRELOADED
        gprof_look_for_module(*stack);
#endif
        struct wire_slot slot = wire_slot_of(WIRE_ENTER_ONLY, 0, *stack);
        emit_called(kind == HOOK_MCOUNT ? frame_pointer[1] : stack[1], slot, slot, 1);
    }
}
