// Gives each node of a graph its own argument. The Sanitizer API gives all of them the one that was
// set last, so that one points to a table, in which a patch looks up its grid's id.
#pragma once

#define GRAPH_TABLE_MARK (1ull << 63) // which no mode's argument has

enum {
    GRAPH_TABLE_ENTRIES = 1 << 16, // grid ids are consecutive within a graph
};

#ifndef __CUDACC__
#include "plugins/patch/sanitizer.h"

// A context has a list of them, one for each stream that launches graphs. NULL is an empty one.
struct graph_table;

// Queues the node's entry on the stream, and returns what the graph's patches are to be given: NULL
// after a notice. The caller serialises calls.
void *graph_tables_set(struct graph_table **tables, CUcontext context,
                       Sanitizer_StreamHandle stream, uint64_t grid_id, void *argument);
void graph_tables_free(struct graph_table *tables);
#endif
