// Turns CUPTI's records of kernels, copies and memsets into the trail's device work.
#pragma once

#include "plugins/cuda/library.h"

// Asks CUPTI for the records, or to stop making them.
void records_enable(void);
void records_disable(void);

// Adds those of unified memory's copies. Only the first call counts.
void records_enable_migrations(void);

// CUPTI counts calls in 32 bits, which a busy program uses up in hours. This goes on counting.
uint64_t records_link(uint32_t correlation_id);

// Reads only the record's times, which are 0 until CUPTI knows them. False for other kinds.
bool record_times(const CUpti_Activity *record, uint64_t *ret_start, uint64_t *ret_end);

// Writes the record to the trail, with these times. `forced` says that CUPTI did not wait for them.
void record_send(const CUpti_Activity *record, uint64_t start_ticks, uint64_t end_ticks,
                 bool forced);
