// Tells a kernel that has faulted from one that hangs. Seen from the host's memory they are alike,
// and the driver may not answer while one hangs.
#pragma once

#include "plugins/patch/mode.h"

// Tries to copy a word from `device` to `pinned`, and returns within a quarter of a second. With no
// answer by then it is false. Only for the collector, in a mode that does not call patch_read().
bool probe_for_fault(struct patch_context *context, uint32_t *pinned, void *device);
