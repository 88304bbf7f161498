// The loaded cubins, which CUPTI's counters name by a checksum. Thread-safe.
#pragma once

#include "plugins/counters/library.h"

void modules_add(const CUpti_ModuleResourceData *loaded);
void modules_remove(const CUpti_ModuleResourceData *unloaded);

// Each announces a function, with its cubin if that is known, and returns its id.
uint32_t modules_announce(uint32_t checksum, const char *name);
// For a kernel that left no counters: the cubin is the latest that has the name.
uint32_t modules_announce_by_name(const char *name);
