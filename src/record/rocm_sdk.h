#pragma once

// AMD's runtime loads rocprofiler-sdk from the path in this variable.
#define ROCM_SDK_VARIABLE "ROCPROFILER_REGISTER_LIBRARY"

// The path of rocprofiler-sdk, for the caller to free. NULL if it is not installed.
char *rocm_find_sdk(void);
