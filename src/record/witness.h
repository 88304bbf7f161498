// An idle process in our process group. A signal that was sent to the whole group, as Ctrl-C is,
// has reached the command already, and one that was sent to us alone has not. Nothing in the signal
// says which it was, but only the first kind reaches the witness too.
#pragma once

#include "base/error.h"

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

struct witness {
    pid_t pid; // waitpid() does not see it
    int socket;
};

// Block every signal first, and have no other thread. The doorbell is in shared memory.
struct error *witness_start(struct witness *witness, const _Atomic uint32_t *doorbell);
void witness_stop(struct witness *witness);

// Takes the signal from the witness, if it has it or gets it within a moment.
bool witness_take(const struct witness *witness, int signal);

// Has the witness send us SIGCONT once this process is no longer stopped, or with `or_if_needed`
// once another keeps ringing the doorbell. A pid of 0 cancels that.
void witness_continue_us_with(const struct witness *witness, pid_t pid, bool or_if_needed);
