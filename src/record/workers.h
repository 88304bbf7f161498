// The ranks that the command's own launcher, such as torchrun, gives its workers. Thread-safe.
#pragma once

#include "base/map.h"
#include "record/sink.h"

#include <pthread.h>

// Start from { options, command_pid, PTHREAD_MUTEX_INITIALIZER }.
struct workers {
    const struct record_options *options;
    const pid_t *command_pid;
    pthread_mutex_t lock;
    bool has_met_command, has_met_chosen;
    struct map places; // by pid: the job's size above the rank
};

// For a new program, while it waits to be let in and so is sure to be in /proc. False if --ranks
// leaves it out. `workers` may be NULL, here and below.
bool workers_admit(struct workers *workers, uint32_t pid);

// Whether it was not admitted.
bool workers_leaves_out(struct workers *workers, uint32_t pid);

// Writes the rank of a program that was admitted, if it has one that is not the recorder's.
void workers_describe(struct workers *workers, struct sink *sink, uint32_t pid, uint32_t process);

// Says so if --ranks chose none.
void workers_finish(struct workers *workers, struct sink *sink);

void workers_deinit(struct workers *workers);
