// The sensors of AMD's GPUs, from the amdgpu driver's files in sysfs.
#pragma once

#include "record/sensors/poller.h"

// It takes no argument. A GPU's number is that of its /dev/dri/card.
extern const struct sensor_source amdgpu_source;
