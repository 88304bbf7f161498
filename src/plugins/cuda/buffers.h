// The buffers that CUPTI fills with records, and the ways to get them back. Thread-safe.
#pragma once

#include <stdbool.h>

// Offers CUPTI our buffers and our clock. Gives a notice if it fails.
bool buffers_init(void);

// Sends all finished work to the trail, and leaves the rest to be timed.
void buffers_flush_finished(void);

// Sends unfinished work too, whose times are then lost for good.
void buffers_flush_all(void);
