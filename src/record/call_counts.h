// The recorder's side of each thread's table of counters (wire/counters.h), and the calls that were
// counted there or from events.
#pragma once

#include "record/thread.h"

// What a hook is to do from now on.
struct counter_order {
    uint64_t site, from;
    uint32_t caller, callee; // the arc to count, unless it is thrown away
    bool is_thrown_away;
    bool patches; // the hook removes its own call
};

// A call that came as an event.
void call_counts_add_call(struct thread *thread, uint32_t caller, uint32_t callee);

// For the event that is being taken. It may do nothing, and then more such events will come.
void call_counts_order(struct thread *thread, struct counter_order order);

// Call it after each round. It reads the tables every 0.1 s, which is the grain of the counts.
void call_counts_poll(struct recorder *recorder);

// Reads them now, and writes the counts out.
void call_counts_flush(struct recorder *recorder);

// Makes every hook send events again, so that counted and timed calls start or stop together.
void call_counts_void(struct recorder *recorder);

// Before the thread's last chunk.
void call_counts_end_thread(struct thread *thread);
