// The CPU-time timers by which threads sample themselves where perf events are refused.
// Signal-safe, and all of it keeps errno.
#pragma once

#include "runtime/session.h"

// glibc keeps this signal for itself, to carry setuid() to other threads. So it lets no program
// handle it, block it or wait for it, and its own handler ignores a timer's.
#define TIMER_SIGNAL 33
#define SIGNAL_BIT(number) (1ULL << ((number)-1))

// What a thread needs for its timer. They are reused.
struct timer_slot {
    _Atomic bool is_taken;
    _Atomic int timer; // the kernel's id plus 1, or 0
    uint64_t generation;
    char *signal_stack;
    void *scratch;
    // For its creator to pass to the thread.
    void *(*routine)(void *);
    void *argument;
};

static inline bool timer_is_wanted(void)
{
    return session_layout.timer_period_ns != 0;
}

// In a new program, and in the child of a fork().
void timer_start_process(void);

// NULL if no more threads can be sampled.
struct timer_slot *timer_take_slot(void);

// Does nothing if the thread has been started before. Given NULL, it takes a slot itself.
void timer_start_thread(struct timer_slot *slot);
void timer_end_thread(void);

// Whether the calling thread has a timer, which the child of a vfork() has not.
bool timer_is_callers(void);
void timer_set_ticking(bool is_ticking);

// Call it after the C library may have started its first thread, when it installs its own handler.
void timer_keep_handler(void);

// From now on this signal can interrupt a tick. See timer_interrupts_tick().
void timer_allow_during_ticks(int number);
bool timer_interrupts_tick(const ucontext_t *context);

// For good, in every thread of the process.
void timer_stop_process(const char *notice);

void timer_notice(const char *text);
