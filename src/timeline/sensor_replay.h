#pragma once

#include "timeline/readings.h"
#include "timeline/source.h"

void sensor_replay_source(const struct pass *pass, const struct timeline_catalog *catalog,
                          reading_visitor *visit, void *context);
