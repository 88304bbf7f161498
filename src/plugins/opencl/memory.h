// Says which calls allocate or free device memory, in the arguments that every vendor's calls
// share. Each function returns how many it has filled in. Thread-safe.
#pragma once

#include "plugins/opencl/driver.h"
#include "runtime/plugin.h"

size_t memory_created(cl_mem object, struct plugin_arg ret[static 2]);
size_t memory_allocated(const void *pointer, size_t size_bytes, struct plugin_arg ret[static 2]);

// An object is freed with the program's last reference, though the driver may hold it for longer.
// Call the second before the driver, which may then give the handle to another thread.
void memory_retained(cl_mem object);
size_t memory_released(cl_mem object, struct plugin_arg ret[static 1]);
size_t memory_freed(const void *pointer, struct plugin_arg ret[static 1]);
