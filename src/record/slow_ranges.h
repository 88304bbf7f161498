// Watches for the slow ranges that make the flight recorder save.
#pragma once

#include "record/names.h"

struct watched_name {
    uint32_t id;
    bool was_seen;
};

struct slow_ranges {
    const struct slow_range *rules;
    VECTOR(struct watched_name) names; // of each rule
    const struct slow_range *broken;   // since the caller last cleared it
};

void slow_ranges_init(struct slow_ranges *ranges, const struct record_options *options,
                      struct names *names);
void slow_ranges_deinit(struct slow_ranges *ranges);
void slow_ranges_check(struct slow_ranges *ranges, uint32_t name, uint64_t start_ticks,
                       uint64_t end_ticks);

// In case a name was mistyped.
void slow_ranges_say_unseen(const struct slow_ranges *ranges, struct sink *sink);
