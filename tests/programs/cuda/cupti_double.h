// Stands in for CUPTI and for the driver behind it. The program says what each call does.
#pragma once

#include <cupti.h>

// Does what cuInit() does under a profiler.
void double_inject(void);

// Calls that are nested share one correlation id. `result` is NULL at the entry.
void double_call(CUpti_CallbackDomain domain, CUpti_CallbackId id, const void *parameters,
                 const void *result);

// `original` is 0 unless the node is a copy.
void double_make_node(uint64_t node, uint64_t original);

// The open call has launched a kernel, which ends at once. `node` is 0 outside a graph.
void double_run_kernel(uint64_t node);

// The open call waits for its stream for 1 ms, and then copies from the host to the host.
void double_copy_on_host(void);
