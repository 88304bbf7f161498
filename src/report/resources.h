// What each sensor measured in all, and how a report shows that.
#pragma once

#include "base/vector.h"
#include "timeline/readings.h"

// One series of readings.
struct resource {
    enum sensor sensor;
    uint32_t source, process, gpu;
    char *label;
    bool is_estimate;
    uint64_t total;        // of an amount
    uint64_t peak;         // of a level
    double weighted_total; // of a level: each value times its length in ns
    uint64_t measured_ns;
};

// In order of source, process, GPU and sensor.
typedef VECTOR(struct resource) resource_list;

void resources_read(struct timeline *timeline, const struct timeline_selection *selection,
                    resource_list *ret);
void resources_deinit(resource_list *resources);

// The summary's lines.
void print_resources(size_t width, const struct timeline_catalog *catalog,
                     const resource_list *resources);

struct json_writer;
void write_resources(struct json_writer *writer, const resource_list *resources);
