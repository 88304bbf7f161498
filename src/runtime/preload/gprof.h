// Programs that were built with plain -pg.
#pragma once

#include <stdint.h>

// Such a program may hide its dlopen() from us, so its hooks check that the recorder knows the
// code at their address. Keeps the vector registers.
void gprof_look_for_module(uint64_t address);
