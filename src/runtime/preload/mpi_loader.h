// Opens the MPI plugin in a process that has an MPI library, so that no other pays for it or sees
// its symbols.
#pragma once

// Call it when modules have been relocated and have not run yet, under the loader's lock.
void mpi_loader_look(void);
