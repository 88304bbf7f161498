// The program's command queues. Each gets profiling turned on, which the program cannot see.
#pragma once

#include "plugins/opencl/driver.h"
#include "runtime/plugin.h"

struct device;

// It lasts as long as the process, and is used again by a later queue with the same handle.
struct queue {
    cl_command_queue handle;
    struct plugin_queue place;
    struct device *device;
    bool is_out_of_order;
    bool hides_profiling;
    cl_queue_properties properties[16]; // as the program gave them
    size_t property_count;

    struct queue *older;
    struct command *first, *last; // the collector's
};

// Replaces the functions that create queues or would reveal their profiling.
void queues_init(cl_icd_dispatch *functions);

// NULL if it was not created through those. Thread-safe.
struct queue *queues_find(cl_command_queue handle);
struct queue *queues_newest(void);
