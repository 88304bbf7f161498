// Lets a mapped file be truncated while it is read: what has gone reads as zeros, where it would
// raise SIGBUS. Any thread may call these.
#pragma once

#include <stddef.h>

// It is not guarded if a thousand others are.
void mapping_guard_add(const void *start, size_t size);
// Does nothing for one that is not guarded.
void mapping_guard_remove(const void *start);
