// The sensors of NVIDIA's GPUs, from the driver's NVML library.
#pragma once

#include "record/sensors/poller.h"

// Its argument is NULL, or a char ** that gets the reason for a failure, for the caller to free.
// Opening it takes long, and wakes every GPU.
extern const struct sensor_source nvml_source;
