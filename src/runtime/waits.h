// What libticktrail-waits.so knows of the runtime. Signal-safe, and all of it keeps errno.
#pragma once

#include "wire/waits.h"

#include <stdbool.h>
#include <stdint.h>

// It lives in the frame of the function that stands in for the call.
struct wait {
    const uint64_t *frame; // that function's __builtin_frame_address(0)
    enum wire_wait_call call;
    uint64_t object;
    // The runtime's.
    bool is_recorded;
    uint32_t site;
    uint64_t start_ticks; // if it has no site
};

struct waits_host {
    const uint32_t *kinds; // wire_wait_kinds; 0 until the runtime has started
    void (*begin)(struct wait *wait);
    // `has_waited` is false if the call turned out not to block.
    void (*end)(struct wait *wait, bool has_waited);
};

extern __attribute__((visibility("default"))) const struct waits_host ticktrail_waits_host;
