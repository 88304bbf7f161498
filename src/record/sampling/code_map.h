// The code in a sampled process. Files are opened only once a sample needs them, since most short
// processes get none.
#pragma once

#include "record/sample_stacks.h"
#include "record/sampling/perf_queue.h"

// All zeros is an empty one.
struct code_map {
    struct address_space space;
    VECTOR(struct code_mapping *) unopened; // oldest first
};

void code_map_add(struct code_map *map, const struct code_mapping *mapping);

// Adds what the process has mapped now.
void code_map_read(struct code_map *map, uint32_t pid);

// Brings `space` up to date.
void code_map_open(struct code_map *map, struct modules *modules, uint32_t pid);

void code_map_init_copy(struct code_map *map, const struct code_map *original);

// Leaves an empty one.
void code_map_deinit(struct code_map *map);
