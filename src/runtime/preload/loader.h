#pragma once

// Starts the runtime if need be, and tells the recorder of new modules. The stubs call it too, for
// a module with no _init, or a program with its own __gmon_start__.
__attribute__((visibility("default"))) void ticktrail_loaded_v1(void);
