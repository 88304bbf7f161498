// What the preloaded stubs ask of the HIP plugin.
#pragma once

// Returns a function that calls `real` and records the call, or else `real` itself. Thread-safe.
typedef void *hip_wrap_function(const char *name, void *real);
__attribute__((visibility("default"))) hip_wrap_function ticktrail_hip_wrap;
