// Records what the processes, the CPUs and the GPUs use. Other threads do the reading, so nothing
// here waits for a sensor. Each function takes NULL, for a recording without sensors.
#pragma once

#include "record/recorder.h"

#include <sys/types.h>

struct sensors;

// Call it on the thread that then starts the command, or give the pid of a running process.
// Returns NULL if the options turn sensors off.
struct sensors *sensors_create(const struct record_options *options, struct sink *sink,
                               pid_t running_pid);
void sensors_destroy(struct sensors *sensors);

// The command has been started, and cannot have been reaped.
void sensors_follow_command(struct sensors *sensors, pid_t pid);

// waitpid(-1, ret_status, WNOHANG | WUNTRACED), which also takes a child's final totals. It may be
// called on another thread than the rest.
pid_t sensors_reap(struct sensors *sensors, int *ret_status);

// Call it after each drain. It is cheap unless an interval has passed.
void sensors_update(struct sensors *sensors, const struct recorder *recorder, uint64_t now_ns);

// Call it before recorder_flush(), with the same `all`.
void sensors_flush(struct sensors *sensors, bool all);

// Takes the last readings, and writes everything.
void sensors_finish(struct sensors *sensors, const struct recorder *recorder);
