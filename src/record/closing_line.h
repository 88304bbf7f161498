// What `record` says when it ends.
#pragma once

#include "record/recorder.h"

// Names the processes that still run.
void say_who_outlived(struct recorder *recorder, uint64_t waited_ns);

struct outcome {
    uint64_t size_bytes, duration_ns;
    bool was_killed; // and not by Ctrl-C, so the user will ask where
};

// What was captured, what was lost, and what to type next.
void say_closing_line(const struct recorder *recorder, const struct record_options *options,
                      const struct outcome *outcome);
