// The pids and tids that Perfetto is told. It knows one machine, so an id that another host has
// used already gives way to one that no kernel hands out.
#pragma once

#include "timeline/timeline.h"

struct shown_ids {
    uint32_t *pids, *tids; // by process and by thread
};

// They do not depend on the selection, so all parts of an export agree.
struct shown_ids shown_ids_create(const struct timeline_catalog *catalog);
void shown_ids_deinit(struct shown_ids *ids);
