// The waits of one thread, from `record --waits`. All of it happens at thread->ticks, and does
// nothing for a thread that has never waited.
#pragma once

#include "record/thread.h"

// Each fails the payload if it makes no sense.
void thread_waits_take_site(struct thread *thread, uint64_t number, struct cursor *payload);
void thread_waits_take_begin(struct thread *thread, uint64_t stack_pointer, struct cursor *payload);
void thread_waits_take_end(struct thread *thread, uint64_t stack_pointer, struct cursor *payload);

// A signal handler has jumped to this stack pointer, out of any wait below it.
void thread_waits_unwind(struct thread *thread, uint64_t stack_pointer);

// The ends of the open waits may be among the events that are missing.
void thread_waits_note_gap(struct thread *thread);

// Call it just before the thread is muted, or stops being so.
void thread_waits_cut(struct thread *thread);

// With `shows_open`, an open wait is written as unfinished so far.
void thread_waits_flush(struct thread *thread, bool shows_open);

// Also frees them.
void thread_waits_end(struct thread *thread);
