// The mean and the highest frequency of the machine's CPUs, from cpufreq.
#pragma once

#include "record/sensors/poller.h"

// Its argument is an _Atomic bool, which it clears. It reads only after that has been set, which
// keeps the trail of an idle program small.
extern const struct sensor_source cpu_frequency_source;
