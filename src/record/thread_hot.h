// Between thread_calls.c, which times calls, and thread_hot.c, which chooses those to time.
#pragma once

#include "record/thread.h"

static inline bool hook_was_jumped_to(struct wire_slot second)
{
    return wire_kind(second) == 1;
}

// For a hook that was called. It also gives where the function's return address is.
struct site thread_find_site(struct thread *thread, const struct ring_event *event,
                             uint64_t *ret_stack_pointer);
void thread_enter_call(struct thread *thread, struct site site, uint64_t stack_pointer);
// Returns the call that it ended, which lasts until the next entry, or NULL.
const struct open_call *thread_exit_call(struct thread *thread, const struct ring_event *event);

void thread_take_selected_hook(struct thread *thread, const struct ring_event *event);
void thread_end_untimed_frames(struct thread *thread);
// WIRE_CALLED.
void thread_take_called(struct thread *thread, uint64_t from, struct cursor *payload);
