// Tells the recorder what the stack pointer alone cannot: where a longjmp() lands, and which memory
// is another stack and not a large frame. See observers.S for the observe_ functions.

#include "runtime/preload/next.h"
#include "runtime/process.h"
#include "runtime/record.h"
#include "runtime/signal_stack.h"
#include "runtime/thread.h"
#include "runtime/timer.h"

#include <setjmp.h>
#include <ucontext.h>

// A handler on a signal stack holds the timer's ticks back, and a plain jump out of it would leave
// them so.
static void release_ticks(const struct __jmp_buf_tag *jump_buffer)
{
    uint64_t tick = SIGNAL_BIT(TIMER_SIGNAL);
    if (signal_stack_is_in_use() && !jump_buffer->__mask_was_saved)
        sys(rt_sigprocmask, SIG_UNBLOCK, &tick, NULL, sizeof(tick));
}

#define OBSERVE_JUMP(name)                                                                         \
    void *observe_##name(const void *jump_buffer)                                                  \
    {                                                                                              \
        ticktrail_unwind_v1(arch_jump_target(jump_buffer));                                        \
        release_ticks(jump_buffer);                                                                \
        return next_function(NEXT_##name);                                                         \
    }

OBSERVE_JUMP(longjmp)
OBSERVE_JUMP(_longjmp)
OBSERVE_JUMP(siglongjmp)
OBSERVE_JUMP(__longjmp_chk)

static void declare_stack(const stack_t *stack, bool for_signals)
{
    // Runtimes such as Rust's give every thread a signal stack, which is no reason to take a ring.
    if (!runtime_is_on || (for_signals && !this_process.has_threads))
        return;
    struct record record;
    record_begin(&record, TO_THREAD, WIRE_STACK, (uintptr_t)stack->ss_sp);
    record_number(&record, stack->ss_size);
    record_number(&record, for_signals);
    record_number(&record, (uintptr_t)__builtin_frame_address(0));
    record_end(&record);
}

void *observe_makecontext(const ucontext_t *context)
{
    declare_stack(&context->uc_stack, false);
    return next_function(NEXT_makecontext);
}

EXPORT int sigaltstack(const stack_t *stack, stack_t *old)
{
    int result = signal_stack_change(NEXT(sigaltstack), stack, old);
    if (result == 0 && stack && !(stack->ss_flags & SS_DISABLE))
        declare_stack(stack, true);
    return result;
}
