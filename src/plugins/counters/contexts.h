// Measures launches, one call at a time in each CUDA context, since the counters are the context's.
#pragma once

#include "plugins/counters/collector.h"

struct context;

// Keeps other threads' launches out of this context until contexts_unlock(). NULL if the handle is,
// or if memory ran out.
struct context *contexts_lock(CUcontext handle);
void contexts_unlock(struct context *context);
void contexts_relock(struct context *context);

// Each needs the lock. After its first failure, a context is left alone.
void contexts_expect_graph(struct context *context, bool is_amid_capture);
// Whether CUPTI rewrites even the kernels that are not selected.
bool contexts_rewrites_all(const struct context *context);
// Waits for earlier work. If it returns true, call contexts_end() once the kernels are launched.
bool contexts_begin(struct context *context);
// Waits for the kernels, and emits their counters. `count` is 0 if the launch failed.
void contexts_end(struct context *context, struct kernel_launch *launches, size_t count);

void contexts_destroy(CUcontext handle);
