#pragma once

#include "runtime/session.h"

void clock_init(void);
uint64_t clock_boottime_ns(void);

static inline uint64_t clock_ticks(void)
{
    return session_layout.uses_tsc ? arch_counter() : clock_boottime_ns();
}
