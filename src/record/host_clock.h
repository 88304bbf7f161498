// The clock that traced processes read.
#pragma once

#include <stdbool.h>
#include <stdint.h>

struct moment {
    uint64_t ticks, ns; // ns of CLOCK_BOOTTIME
};

// Chooses the TSC if it is allowed and the kernel keeps time by it. Returns whether it did.
bool host_clock_init(bool allow_tsc);

uint64_t host_clock_ticks(void);
struct moment host_clock_now(void);

// By the rate since host_clock_init().
uint64_t host_clock_ticks_in(uint64_t ns);
uint64_t host_clock_ns_in(uint64_t ticks);

// Times what a hook does: one reading of the clock, stored in a ring.
uint64_t host_clock_event_cost_ps(void);
