// A thread that collects finished work ten times a second, so that a killed program keeps it. Each
// plugin has its own. Thread-safe.
#pragma once

#include <stdbool.h>

// `collect` never runs twice at once, nor after flusher_end(). It may be thorough if it is not
// holding up the program. Only a process's first call counts.
void flusher_start(const char *thread_name, void (*collect)(bool may_be_thorough));

// Collects now, unless that is under way: a driver's callback may get here from inside it.
void flusher_try(void);

// Collects for the last time.
void flusher_end(void);
