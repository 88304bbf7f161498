// Which kernels each executable graph launches, since CUPTI reports only the graph's launch.
// Thread-safe, but as with CUDA itself, calls about one graph must not overlap.
#pragma once

#include "plugins/counters/library.h"
#include "plugins/counters/tally.h"

// After it was instantiated from `graph`, or updated to match it.
void graphs_define(CUgraphExec executable, CUgraph graph, CUcontext context);
void graphs_forget(CUgraphExec executable);
void graphs_set_kernel(CUgraphExec executable, CUgraphNode node,
                       const CUDA_KERNEL_NODE_PARAMS *params);
void graphs_set_enabled(CUgraphExec executable, CUgraphNode node, bool is_enabled);

// Its launches, not yet numbered, for the caller to free. NULL if it is unknown or has none.
struct kernel_launch *graphs_list(CUgraphExec executable, CUcontext *ret_context,
                                  size_t *ret_count);
