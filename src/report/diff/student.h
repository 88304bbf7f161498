#pragma once

#include <stddef.h>

// The value that Student's t, with this many degrees of freedom (1 or more), exceeds in either
// direction with this chance.
double student_limit(size_t freedom, double chance);
