// Finds the function that a caller would have reached if the runtime did not stand in front of it.
// A process may have several copies of a library, so it is the caller that decides.
#pragma once

#include <stdint.h>

struct callee {
    void *function;                    // or NULL
    void *handle;                      // NULL, or what keeps it loaded until dlclose()
    uintptr_t caller_low, caller_high; // code in here would reach it too
};

// Slow. It takes no lock but the loader's, and keeps errno. `version` is NULL for any.
struct callee callee_of(uintptr_t return_address, const char *name, const char *version);
