// What `record` says when it ends.
#pragma once

#include "record/recorder.h"

// Names the processes that still run.
void say_who_outlived(struct recorder *recorder, uint64_t waited_ns);

// What was captured, what was lost, and what to type next.
void say_closing_line(const struct recorder *recorder, const struct record_options *options,
                      uint64_t size_bytes, uint64_t duration_ns);
