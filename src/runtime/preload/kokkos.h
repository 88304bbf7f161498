#pragma once

// Until this is called, getenv() reads the environment itself, past any library's own definition.
void kokkos_find_next_getenv(void);
