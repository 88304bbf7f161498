// The part of Kokkos's tool interface that the plugin uses, so that it builds without Kokkos.
// tests/programs/kokkos/layouts.c compares it with Kokkos's own header.
#pragma once

#include <stdbool.h>

enum {
    KOKKOS_FIRST_WITH_SETTINGS = 20210225 // the interface of 3.4
};

struct kokkos_space {
    char name[64];
};

// The rest is left as it is.
struct kokkos_settings {
    bool requires_global_fencing;
};
