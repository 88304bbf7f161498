// Reads memory that the program pointed to, which may not exist. Neither faults nor changes errno.
#pragma once

#include <stdbool.h>
#include <stddef.h>

bool peek(void *to, const void *from, size_t size);

// A text that does not fit is cut, and ends in "...". `capacity` is at least 4.
bool peek_text(char *to, const char *from, size_t capacity);
