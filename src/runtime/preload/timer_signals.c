// Keeps the timer's ticks out of the way of the program's own signal handlers and sandboxes.

#include "runtime/arch/x86_64/signals.h"
#include "runtime/preload/next.h"
#include "runtime/timer.h"

#include <linux/seccomp.h>
#include <sys/prctl.h>
#include <ucontext.h>

typedef void signal_handler(int number, siginfo_t *info, void *context);

// The program's handlers for SIGVTALRM and SIGPROF.
static struct relayed {
    signal_handler *_Atomic handler;
    int siginfo_flag;
} relayed[2];

static struct relayed *relayed_of(int number)
{
    return number == SIGVTALRM || number == SIGPROF ? &relayed[number == SIGPROF] : NULL;
}

// The program's own CPU timers fire on the same ticks of the kernel as ours, and second. If a tick
// blocked their signal, the kernel would hand it to another thread, even a sleeping one. So it is
// taken here, and sent again to arrive in this thread once the tick is over.
static void relay(int number, siginfo_t *info, void *context)
{
    ucontext_t *interrupted = context;
    if (timer_interrupts_tick(interrupted)) {
        uint64_t bit = SIGNAL_BIT(number);
        sys(rt_sigprocmask, SIG_BLOCK, &bit, NULL, sizeof(bit));
        interrupted->uc_sigmask.__val[0] |= bit;
        sys(rt_tgsigqueueinfo, sys(getpid, 0), sys(gettid, 0), number, info);
    } else {
        relayed_of(number)->handler(number, info, context);
    }
}

static bool has_function(const struct sigaction *action)
{
    return action->sa_handler != SIG_DFL && action->sa_handler != SIG_IGN;
}

// The program sized its signal stack for its own handler, without a tick on top. One with
// SA_NODEFER is likely to leave without restoring the mask.
static bool holds_ticks_back(const struct sigaction *action)
{
    return has_function(action) && (action->sa_flags & (SA_ONSTACK | SA_NODEFER)) == SA_ONSTACK;
}

EXPORT int sigaction(int number, const struct sigaction *action, struct sigaction *old)
{
    if (!timer_is_wanted())
        return NEXT(sigaction)(number, action, old);
    struct relayed *theirs = relayed_of(number);
    struct relayed before = { theirs ? theirs->handler : NULL, theirs ? theirs->siginfo_flag : 0 };
    struct sigaction changed;
    if (action) {
        arch_copy(&changed, action, sizeof(changed));
        if (holds_ticks_back(action))
            changed.sa_mask.__val[0] |= SIGNAL_BIT(TIMER_SIGNAL);
        if (theirs && has_function(action) && !(action->sa_flags & SA_RESETHAND) &&
            action->sa_sigaction != relay) {
            theirs->handler = action->sa_sigaction;
            theirs->siginfo_flag = action->sa_flags & SA_SIGINFO;
            changed.sa_sigaction = relay;
            changed.sa_flags |= SA_SIGINFO;
            timer_allow_during_ticks(number);
        }
    }
    int result = NEXT(sigaction)(number, action ? &changed : NULL, old);
    if (result != 0 || !old)
        return result;
    if (holds_ticks_back(old))
        old->sa_mask.__val[0] &= ~SIGNAL_BIT(TIMER_SIGNAL);
    if (old->sa_sigaction == relay) {
        old->sa_sigaction = before.handler;
        old->sa_flags = (old->sa_flags & ~SA_SIGINFO) | before.siginfo_flag;
    }
    return result;
}

EXPORT sighandler_t signal(int number, sighandler_t handler)
{
    sighandler_t old = NEXT(signal)(number, handler);
    if (!timer_is_wanted() || !relayed_of(number) || old == SIG_ERR)
        return old;
    if ((void *)old == (void *)relay)
        old = (void *)relayed_of(number)->handler;
    struct sigaction action;
    if (NEXT(sigaction)(number, NULL, &action) == 0)
        sigaction(number, &action, NULL);
    return old;
}

static void stop_for_sandbox(void)
{
    timer_stop_process("a process is not sampled after it enters a seccomp sandbox, which might "
                       "kill it for the timer's system calls");
}

// See observers.S.
void *observe_syscall(long number, uint64_t stack_pointer, long first, long second)
{
    (void)stack_pointer;
    if (number == SYS_rt_sigaction && (int)first == TIMER_SIGNAL && second)
        timer_stop_process("a process is not sampled after it takes the timer's signal, 33");
    else if ((number == SYS_seccomp && (unsigned)first <= SECCOMP_SET_MODE_FILTER) ||
             (number == SYS_prctl && (int)first == PR_SET_SECCOMP))
        stop_for_sandbox();
    return next_function(NEXT_syscall);
}

void *observe_prctl(int option)
{
    if (option == PR_SET_SECCOMP)
        stop_for_sandbox();
    return next_function(NEXT_prctl);
}
