// The names that one process gives its devices and streams. A name may come before or after its
// plugin says what the handle stands for.
#pragma once

#include "base/map.h"
#include "record/sink.h"

// Start from { sink }.
struct given_names {
    struct sink *sink;
    struct map by_handle;
};

// `stream` is ENTRY_WHOLE_DEVICE for the device itself.
void given_names_write(struct given_names *names, uint32_t device, uint32_t stream,
                       const char *text);

void given_names_name(struct given_names *names, uint64_t handle, const char *text);
void given_names_bind(struct given_names *names, uint64_t handle, uint32_t device, uint32_t stream);
void given_names_deinit(struct given_names *names);
