// What the hooks need to count calls, and not time them. wire/counters.h describes the table.
#pragma once

#include "runtime/thread.h"

// A thread's table until the recorder has put something in its own, which so stays untouched.
extern HIDDEN struct wire_counter no_counters[];

// Voids every counter of the process. Call it after telling the recorder what has changed.
void counting_restart(void);

// Points the thread at its table, if that is in use. Needs a ring. Block signals first.
void counting_find_table(struct thread *thread);
