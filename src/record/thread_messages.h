// A thread's API calls that pass messages. The calls go among its other events, and the messages
// into chunks of their own.
#pragma once

#include "record/thread.h"
#include "wire/messages.h"

// Takes as many of the ring's next slots as are whole calls with nothing inside them, and returns
// how many. The thread must have had such a record before.
size_t thread_take_plain_messages(struct thread *thread, const volatile struct wire_slot *slots,
                                  size_t slot_count);

// False if the record makes no sense.
bool thread_take_messages(struct thread *thread, const struct ring_event *first);

void thread_messages_note_gap(struct thread *thread);
// `going_idle` frees the chunk's memory too.
void thread_messages_flush(struct thread *thread, bool going_idle);
// Stores what its open calls are waiting for, and frees everything.
void thread_messages_end(struct thread *thread);
