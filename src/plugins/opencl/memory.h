// Which calls on memory objects allocate or free, as api_allocated() and api_freed() say it.
// Thread-safe.
#pragma once

#include "plugins/opencl/driver.h"
#include "runtime/plugin.h"

size_t memory_created(cl_mem object, struct plugin_arg ret[static 2]);

// An object is freed with the program's last reference, though the driver may hold it for longer.
// Call the second before the driver, which may then give the handle to another thread.
void memory_retained(cl_mem object);
size_t memory_released(cl_mem object, struct plugin_arg ret[static 1]);
