// Between the hooks' machine code and the rest of the runtime.
#pragma once

// Why a hook calls hook_slowly(), besides the kinds of wire/events.h.
#define HOOK_MCOUNT 6 // these two are entries from plain -pg
#define HOOK_FENTRY 7
#define HOOK_PATCH 8

// A hook_mode, besides those of wire/counters.h.
#define HOOKS_OFF 3

#ifndef __ASSEMBLER__

#include "runtime/sys.h"

// It follows runtime_is_on, as of the last hook that took the slow path.
extern HIDDEN _Atomic uint8_t hook_mode;

// `stack` holds the hook's return address. The rest are registers as the hook found them.
void hook_slowly(unsigned kind, const uint64_t *stack, const uint64_t *frame_pointer,
                 uint64_t function, uint64_t caller);

// Turns the call of a hook that returns to this address into an instruction that changes only the
// flags. Other threads may be running it. False if the call is unknown or the write is refused.
// `memory_fd` is the process's own memory.
bool arch_remove_hook_call(long memory_fd, uint64_t return_address);

#endif
