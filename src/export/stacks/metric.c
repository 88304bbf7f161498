#include "export/stacks/metric.h"

#include <string.h>

const struct metric metrics[METRIC_COUNT] = {
    { "call_time", FAMILY_CALLS, true },     { "gpu_time", FAMILY_GPU, true },
    { "cpu_time", FAMILY_SAMPLES, true },    { "range_time", FAMILY_RANGES, true },
    { "wait_time", FAMILY_WAITS, true },     { "calls", FAMILY_CALLS, false },
    { "gpu_operations", FAMILY_GPU, false }, { "samples", FAMILY_SAMPLES, false },
    { "ranges", FAMILY_RANGES, false },      { "waits", FAMILY_WAITS, false },
};

const struct metric *metric_named(const char *name)
{
    for (size_t i = 0; i < METRIC_COUNT; i++)
        if (!strcasecmp(name, metrics[i].name))
            return &metrics[i];
    return NULL;
}
