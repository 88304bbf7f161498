// Reports the program's CUDA calls, with what each enqueued or waited for.
#pragma once

#include "plugins/cuda/library.h"

// CUPTI's callback.
void calls_on_callback(void *unused, CUpti_CallbackDomain domain, CUpti_CallbackId id,
                       const void *data);

// Asks CUPTI for the callbacks of the calls that are traced.
void calls_enable(void);

// In the child of a fork, where locks may be held by threads that are gone.
void calls_abandon(void);
