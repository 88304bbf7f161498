// What a thread says about itself: the ticks of its CPU-time timer, and its waits.
#pragma once

#include "record/sample_stacks.h"
#include "record/thread.h"

// Takes any record that thread_records.c does not know. Returns false if it makes no sense.
bool thread_take_sample_record(struct thread *thread, struct ring_event *event);

// Reads a <snapshot>. The result points into the payload.
struct snapshot get_snapshot(struct cursor *payload);

// sample_stack_of(), in the thread's process as it was at the thread's time.
bool thread_stack_of(struct thread *thread, const struct snapshot *snapshot, sample_stack *ret);
