// A file that only the user can read, and that replaces the one at its path only when it is kept.
// A pipe or a device is written directly.
#pragma once

#include "base/error.h"

struct new_file {
    int fd;
    char *path;      // as the user knows it
    char *target;    // behind any symbolic link
    char *temporary; // NULL once it is kept, or if it is written directly
};

// Call new_file_close() even after a failure.
struct error *new_file_open(struct new_file *file, const char *path);

// Gives it its name. It may be written before and after, and the caller may have closed `fd` and
// set it to -1.
struct error *new_file_keep(struct new_file *file);

// Removes it unless it was kept.
void new_file_close(struct new_file *file);

// Where a numbered file's number goes: at the name's last dot, unless it starts the name, or else
// at the end.
const char *path_extension(const char *path);
