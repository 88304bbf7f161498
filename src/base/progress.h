// One line of progress on stderr. It appears only on a terminal, and only once work has taken
// half a second.
#pragma once

#include <stdint.h>

void progress_show(const char *activity, uint64_t done, uint64_t total);

// Erases the line. Call it before printing anything else.
void progress_clear(void);
