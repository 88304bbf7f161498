// Hears of calls through sys.monitoring, which 3.12 added. It covers every thread, and leaves the
// program its own profiler and debugger.
#pragma once

#include <stdbool.h>

// Needs a shield.
bool monitoring_start(void);
