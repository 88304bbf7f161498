// Compiles only if the plugin's declarations agree with Kokkos's own.
#include "../../../src/plugins/kokkos/abi.h"

#include <trilinos/impl/Kokkos_Profiling_C_Interface.h>

_Static_assert(KOKKOS_FIRST_WITH_SETTINGS <= KOKKOSP_INTERFACE_VERSION, "version");
_Static_assert(sizeof(struct kokkos_space) == sizeof(struct Kokkos_Profiling_SpaceHandle), "space");
_Static_assert(offsetof(struct kokkos_settings, requires_global_fencing) ==
                   offsetof(struct Kokkos_Tools_ToolSettings, requires_global_fencing),
               "settings");
