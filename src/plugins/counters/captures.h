// Keeps launches away from streams that are capturing a graph. A wait for the context spoils any
// capture in it, and both we and CUPTI wait: we around a launch, and CUPTI to rewrite a kernel.
#pragma once

#include "plugins/counters/contexts.h"

// Call it with the context's lock, once a capture has begun.
void captures_add(void);
// `result` is what the call that ended it gave.
void captures_remove(CUresult result);
bool captures_are_open(void);

// As contexts_lock(), but other threads first get some time to end their captures.
struct context *captures_lock_when_ended(CUcontext handle);
