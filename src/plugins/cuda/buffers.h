// The buffers that CUPTI fills with records, and the ways to get them back. Thread-safe.
#pragma once

#include <stdbool.h>

enum {
    FLUSHES_PER_SECOND = 5
};

// Offers CUPTI our buffers and our clock. Gives a notice if it fails.
bool buffers_init(void);

// Sends finished work to the trail. Work that was launched after something unfinished comes only
// after a stall. Call it FLUSHES_PER_SECOND times a second, from one thread.
void buffers_flush_finished(void);

// Sends unfinished work too, whose times are then lost for good.
void buffers_flush_all(void);
