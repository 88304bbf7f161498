#pragma once

#include <stdbool.h>

// Learns of MPI_COMM_WORLD and MPI_COMM_SELF, if MPI is running. Call it before each call until it
// has: MPI_Init() itself may never be seen, since tools such as Darshan reach it through dlsym().
void meet_world(void);
extern _Atomic bool has_met_world;
