// The tracers that function_list.h names. See struct function in call.h.
#pragma once

#include "plugins/mpi/call.h"

// Each is compiled whole, with all that it calls in other files: every MPI call pays for one.
#define TRACER(name) __attribute__((flatten)) int name(struct call *call)

// point_to_point.c
TRACER(trace_send);
TRACER(trace_receive);
TRACER(trace_send_and_receive);
TRACER(trace_persistent);
TRACER(trace_probe);
TRACER(trace_matched_receive);

// request_calls.c
TRACER(trace_start);
TRACER(trace_wait);
TRACER(trace_test);
TRACER(trace_cancel);
TRACER(trace_request_free);

// collectives.c. In the first two a rank gives or gets one block, and in the next three many.
TRACER(trace_partial);
TRACER(trace_of_all);
TRACER(trace_to_each);
TRACER(trace_reduce_scatter);
TRACER(trace_to_neighbors);
TRACER(trace_barrier);

// communicator_calls.c
int trace_finalize(struct call *call);
int trace_duplicate(struct call *call);
int trace_derive(struct call *call);
int trace_derive_grid(struct call *call);
int trace_derive_graph(struct call *call);
int trace_derive_distributed_graph(struct call *call);
int trace_assemble(struct call *call);
int trace_communicator_free(struct call *call);
