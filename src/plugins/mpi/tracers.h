// The tracers that function_list.h names. See struct function in call.h.
#pragma once

#include "plugins/mpi/call.h"

typedef int tracer(struct call *call);

// point_to_point.c
tracer trace_send, trace_receive, trace_send_and_receive, trace_persistent, trace_probe,
    trace_matched_receive;

// request_calls.c
tracer trace_start, trace_wait, trace_test, trace_cancel, trace_request_free;

// collectives.c. In the first two a rank gives or gets one block, and in the next three many.
tracer trace_partial, trace_of_all, trace_to_each, trace_reduce_scatter, trace_to_neighbors,
    trace_barrier;

// communicator_calls.c
tracer trace_init, trace_finalize, trace_duplicate, trace_derive, trace_derive_grid,
    trace_derive_graph, trace_derive_distributed_graph, trace_assemble, trace_communicator_free;
