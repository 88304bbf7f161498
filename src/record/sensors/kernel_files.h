// Reading the small text files of /proc and /sys.
#pragma once

#include <glob.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

// What goes before /sys and /dev: "", unless TICKTRAIL_SYSTEM_ROOT names a stand-in for them.
const char *system_root(void);

// The matches of a pattern below system_root(), in natural order. Free them with globfree().
glob_t system_glob(const char *pattern);

// Each fills `text` with as much as fits, or with "" if it returns false.
bool read_text_from(int fd, char *text, size_t size);
bool read_text(const char *folder, const char *name, char *text, size_t size);

// False unless the file starts with a number that is not negative.
bool read_number(const char *folder, const char *name, uint64_t *ret);

// The number after the key's first occurrence, or 0.
uint64_t number_after(const char *text, const char *key);
