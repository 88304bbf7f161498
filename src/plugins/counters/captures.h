// Keeps launches away from streams that are capturing a graph. A wait for the context spoils any
// capture in it, and both we and CUPTI wait: we around a launch, and CUPTI to rewrite a kernel.
// A capture can spread to other contexts through events, so all of a process's count together.
#pragma once

#include "plugins/counters/contexts.h"

// Call it with the context's lock, once a capture has begun.
void captures_add(CUcontext context, CUstream stream);
// `result` is what the call that ended it gave.
void captures_remove(CUstream stream, CUresult result);
// Before the context is destroyed.
void captures_forget(CUcontext context);
bool captures_are_open(void);

// Gives other threads some time to end their captures. The context is locked before and after.
void captures_wait(struct context *context);
