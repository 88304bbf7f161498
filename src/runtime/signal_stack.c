#include "runtime/signal_stack.h"

#include "runtime/arch/x86_64/signals.h"
#include "runtime/timer.h"
#include "wire/session.h"

#include <errno.h>
#include <sys/mman.h>

static __thread char *lent;
static __thread stack_t installed; // as far as we have seen

char *signal_stack_create(bool with_guard)
{
    char *guard =
        sys_pointer(sys(mmap, NULL, WIRE_PAGE_BYTES + SIGNAL_STACK_BYTES, PROT_READ | PROT_WRITE,
                        MAP_PRIVATE | MAP_ANONYMOUS | MAP_STACK, -1));
    if (guard && with_guard)
        sys(mprotect, guard, WIRE_PAGE_BYTES, PROT_NONE);
    return guard ? guard + WIRE_PAGE_BYTES : NULL;
}

// The kernel kills a thread whose signal stack cannot hold a tick.
static void settle(void)
{
    sys(sigaltstack, NULL, &installed);
    if (installed.ss_flags & SS_DISABLE) {
        installed = (stack_t){ .ss_sp = lent, .ss_size = SIGNAL_STACK_BYTES };
        sys(sigaltstack, &installed, NULL);
    }
    if (installed.ss_size >= ARCH_SIGNAL_FRAME_BYTES + TICK_STACK_BYTES)
        timer_set_ticking(true);
    else
        timer_notice("threads with a signal stack of less than 7 KB are not sampled");
}

void signal_stack_lend(char *stack)
{
    lent = stack;
    settle();
}

void signal_stack_take_back(void)
{
    static const stack_t none = { .ss_flags = SS_DISABLE };
    sys(sigaltstack, NULL, &installed);
    if (installed.ss_sp == lent)
        sys(sigaltstack, &none, NULL);
    lent = NULL;
}

int signal_stack_change(int (*real)(const stack_t *, stack_t *), const stack_t *stack, stack_t *old)
{
    if (!lent)
        return real(stack, old);
    // The new stack may be too small for a tick, and a blocked one would still be delivered.
    bool is_change = stack && timer_is_callers();
    if (is_change)
        timer_set_ticking(false);
    int result = real(stack, old);
    if (result == 0 && old && old->ss_sp == lent)
        *old = (stack_t){ .ss_flags = SS_DISABLE };
    if (is_change)
        settle();
    return result;
}

bool signal_stack_is_in_use(void)
{
    return (uintptr_t)__builtin_frame_address(0) - (uintptr_t)installed.ss_sp < installed.ss_size;
}

#ifndef RUNTIME_PRELOADED
static int ask_kernel(const stack_t *stack, stack_t *old)
{
    long result = sys(sigaltstack, stack, old);
    if (result < 0)
        errno = (int)-result;
    return result < 0 ? -1 : 0;
}

// In a static program it takes the place of the C library's.
EXPORT __attribute__((weak)) int sigaltstack(const stack_t *stack, stack_t *old)
{
    return signal_stack_change(ask_kernel, stack, old);
}
#endif
