// Runs the command under one pattern of delays, any number of times, and keeps chosen runs' trails.
#pragma once

#include "cli/shake_pattern.h"

#include <signal.h>

struct shake_runner {
    struct inspect_request *request; // whose path gets the trail that is kept

    unsigned run_count;
    bool has_kept; // a trail
    int kept_wait_status;
    int interruption; // the signal that we got, or 0. The run that it ended has not failed

    sigset_t endings, original_mask;
};

// Between these, a signal that would end us becomes the `interruption`, also if no run is under
// way.
void shake_runner_init(struct shake_runner *runner, struct inspect_request *request);
void shake_runner_deinit(struct shake_runner *runner);

enum shake_keeping {
    KEEP_ALWAYS,
    KEEP_FAILURE,
};

// Adds the points that the run reached to `reached`, unless that is NULL; they may repeat. An error
// has an errno_value only if the command is at fault.
struct error *shake_run(struct shake_runner *runner, const struct shake_pattern *pattern,
                        enum shake_keeping keeping, struct shake_pattern *reached,
                        bool *ret_has_failed);
