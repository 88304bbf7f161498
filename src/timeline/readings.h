// What sensors measured: the use of resources by processes, CPUs and GPUs.
#pragma once

#include "timeline/timeline.h"
#include "trail/sensor_model.h"

// One sensor over a stretch of time. A window takes its share of an amount. Where an amount has no
// reading, it was 0.
struct timeline_reading {
    enum sensor sensor;
    uint32_t flags;
    uint32_t source;
    uint32_t process;          // or TIMELINE_NONE
    uint32_t gpu;              // its number on the machine, or TIMELINE_NONE
    const char *label;         // a counter's or a GPU's name, or ""
    uint64_t series;           // not 0, and the same wherever the fields above, but for flags, are
    uint64_t start_ns, end_ns; // never equal
    uint64_t value;
    uint64_t peak; // of a level within the stretch
};

// False if nothing of it is in the window. Adjacent windows' shares add up exactly.
bool reading_clip(struct timeline_reading *reading, uint64_t from_ns, uint64_t to_ns);

// The reading lasts only for the call. Those of one series come in time order.
typedef void reading_visitor(void *context, const struct timeline_reading *reading);

// A pass of its own, which unpacks no events. It leaves out processes with no selected thread.
void timeline_read_sensors(struct timeline *timeline, const struct timeline_selection *selection,
                           reading_visitor *visit, void *context);

struct sensor_description {
    const char *key, *title;
    const char *unit;
    double scale; // from a reading's value to that unit
};

extern const struct sensor_description sensor_descriptions[SENSOR_COUNT];
