// Watches for the slow ranges that make the flight recorder save.
#pragma once

#include "record/names.h"

struct slow_ranges {
    const struct slow_range *rules;
    VECTOR(uint32_t) names;          // of each rule
    const struct slow_range *broken; // since the caller last cleared it
};

void slow_ranges_init(struct slow_ranges *ranges, const struct record_options *options,
                      struct names *names);
void slow_ranges_deinit(struct slow_ranges *ranges);
void slow_ranges_check(struct slow_ranges *ranges, uint32_t name, uint64_t start_ticks,
                       uint64_t end_ticks);
