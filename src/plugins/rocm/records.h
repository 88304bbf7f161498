// Turns what rocprofiler-sdk delivers into devices and work. The callbacks are thread-safe.
#pragma once

#include "plugins/rocm/sdk.h"

// Call it first. `now_ns` reads the clock that the SDK's times are on.
void records_add_agents(const struct sdk_agent **agents, size_t count, uint64_t (*now_ns)(void));

sdk_event_callback records_note_code;

// The external id for the record of what the calling thread is enqueueing.
uint64_t records_identify_launch(void);

sdk_buffer_callback records_take;
