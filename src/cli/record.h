// The steps that `record` and `inspect` share.
#pragma once

#include "record/record.h"

// Finds the runtime, and records the command, as a rank of a job if it is one. Like record_run(),
// it returns with signals blocked, and with no descriptor of the command's but stderr.
struct error *record_command(struct record_options options, int *ret_wait_status);

// Reports any error from that, and returns our exit status, or dies of the command's signal.
int end_like_command(struct error *error, int wait_status);
