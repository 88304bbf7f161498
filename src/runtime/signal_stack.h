// The signal stack that the timer lends to a thread which has none, so that a tick takes nothing
// from the stack that it interrupts.
#pragma once

#include "runtime/sys.h"

enum {
    // The program's own SA_ONSTACK handlers run there too.
    SIGNAL_STACK_BYTES = 256 << 10,
    // What a tick's handler needs below the kernel's frame.
    TICK_STACK_BYTES = 3 << 10,
};

// Returns its lowest address, or NULL.
char *signal_stack_create(bool with_guard);

// Both leave a stack of the program's own in place.
void signal_stack_lend(char *stack);
void signal_stack_take_back(void);

// sigaltstack() as if nothing were lent. `real` is the C library's.
int signal_stack_change(int (*real)(const stack_t *, stack_t *), const stack_t *stack,
                        stack_t *old);

// Whether the caller runs on the lent stack, or on the program's own signal stack.
bool signal_stack_is_in_use(void);
