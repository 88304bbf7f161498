// Hears of calls through a hook of each thread, in 3.10 and 3.11. A thread has one hook for a
// profiler and one for a debugger. We use one of them, and only while the program does not.
#pragma once

#include <stdbool.h>

// Needs a shield.
void thread_hooks_start(void);

// No more threads are taken on, as they would be in an interpreter that the program starts later.
void thread_hooks_stop(void);

// Takes an audit event. If it says that the program is about to set or clear the hook that we use,
// gives that up and returns true.
bool thread_hooks_give_way(const char *event);
