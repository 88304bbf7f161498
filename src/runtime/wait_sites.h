// Remembers which stacks a thread has sent, so that waiting in the same place again costs neither a
// copy nor an unwinding. Signal-safe.
#pragma once

#include "wire/snapshot.h"

#include <stdbool.h>

// Call it for each module that is loaded.
void wait_sites_note_code(uint64_t low, uint64_t high);

// Both return a site's number, or 0. The thread must have a ring.
uint32_t wait_sites_find(const struct snapshot_registers *registers);
// Unless `is_worth_it`, it declines if the thread has sent many of late.
uint32_t wait_sites_send(const struct snapshot_registers *registers, bool is_worth_it);

void wait_sites_end_thread(void);
