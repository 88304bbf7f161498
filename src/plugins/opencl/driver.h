// The next layer down, or else the vendor's driver.
#pragma once

#define CL_TARGET_OPENCL_VERSION 300
#include <CL/cl_layer.h>

// Calls made through it are not recorded.
extern cl_icd_dispatch driver;
