// Starts each new thread's timer.

#include "runtime/preload/next.h"
#include "runtime/timer.h"

#include <threads.h>

// The tail call leaves no frame of ours on the thread's stack. A C11 routine's int passes through
// it unchanged.
static void *start_sampled(void *argument)
{
    struct timer_slot *slot = argument;
    void *(*routine)(void *) = slot->routine;
    argument = slot->argument;
    timer_start_thread(slot);
    return routine(argument);
}

static struct timer_slot *prepare(void *routine, void *argument)
{
    struct timer_slot *slot = timer_take_slot();
    if (slot) {
        slot->routine = routine;
        slot->argument = argument;
    }
    return slot;
}

static int finish(struct timer_slot *slot, int error)
{
    if (slot && error)
        slot->is_taken = false;
    timer_keep_handler();
    return error;
}

EXPORT int pthread_create(pthread_t *thread, const pthread_attr_t *attributes,
                          void *(*routine)(void *), void *argument)
{
    if (!timer_is_wanted())
        return NEXT(pthread_create)(thread, attributes, routine, argument);
    struct timer_slot *slot = prepare(routine, argument);
    return finish(slot, NEXT(pthread_create)(thread, attributes, slot ? start_sampled : routine,
                                             slot ? slot : argument));
}

EXPORT int thrd_create(thrd_t *thread, thrd_start_t routine, void *argument)
{
    struct timer_slot *slot = prepare(routine, argument);
    return finish(slot,
                  NEXT(thrd_create)(thread, slot ? (thrd_start_t)(void *)start_sampled : routine,
                                    slot ? slot : argument));
}

// The C library may start its first thread inside these. None takes more than four words.
#define STAND_IN(name)                                                                             \
    EXPORT long stand_in_##name(long a, long b, long c, long d) __asm__(#name);                    \
    long stand_in_##name(long a, long b, long c, long d)                                           \
    {                                                                                              \
        long result = ((__typeof__(&stand_in_##name))next_function(NEXT_##name))(a, b, c, d);      \
        timer_keep_handler();                                                                      \
        return result;                                                                             \
    }

HIDDEN_THREAD_STARTERS(STAND_IN)
