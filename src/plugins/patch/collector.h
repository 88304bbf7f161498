// Follows launches from the program's threads to their ends, and runs the mode's side of that in a
// thread of its own. Thread-safe. No lock here is held over a call to the driver, since a kernel
// may be waiting for the collector while the driver waits for the kernel.
#pragma once

#include "plugins/patch/mode.h"

// False after a notice.
bool collector_start(const struct patch_mode *mode);

// Opens it for the mode too. NULL after a notice.
struct patch_context *collector_open(CUcontext handle);

// Gives running kernels a second to end, finishes every launch and closes the context, which stays
// allocated. It does nothing to one that is closed.
void collector_close(struct patch_context *context);
void collector_close_all(void);

// A launch with only its slot and kernel set. NULL if the context is closed or has no slot left.
struct patch_launch *collector_begin(struct patch_kernel *kernel);

// The launches that this thread has begun are now on `stream`: one kernel, or a graph's.
void collector_submit(Sanitizer_StreamHandle stream);

// Waits until the launches that have ended are finished, so that a crash loses none of them.
void collector_catch_up(void);
