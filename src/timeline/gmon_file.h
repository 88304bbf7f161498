// Reads gprof's gmon.out, and checks it against its executable. It trusts nothing in the file.
#pragma once

#include "base/vector.h"
#include "symbols/executable.h"

struct gmon_bin {
    uint64_t address;
    uint64_t samples, time_ns;
};

struct gmon_arc {
    uint64_t from, to; // in the caller, or 0 for none; and in the callee
    uint64_t calls;
};

struct gmon_file {
    VECTOR(struct gmon_bin) bins; // only those with samples
    VECTOR(struct gmon_arc) arcs;
    uint64_t time_ns;
    bool has_places; // its bins tell where in a function the time went
    int64_t written_unix_ns;
};

bool is_gmon_file(const char *path);

// Deinit it after an error too.
struct error *gmon_file_read(const char *path, const struct executable *executable,
                             const char *executable_path, struct gmon_file *ret);
void gmon_file_deinit(struct gmon_file *file);
