// Finds the addresses that a trail's names have in their executables, which trails do not store.
#pragma once

#include "symbols/executable.h"
#include "timeline/timeline.h"

struct gmon_function;

// One build of an executable.
struct gmon_program {
    char *path;
    struct error *error; // why it cannot be used, or NULL
    struct executable executable;
    VECTOR(struct gmon_function) functions;
};

// All zeros but the catalog is an empty one.
struct gmon_programs {
    const struct timeline_catalog *catalog;
    struct map by_module; // to a program, or to NULL for a library
};

// The executable that holds this function. NULL for one of a library, of Python or of no file.
struct gmon_program *gmon_program_of(struct gmon_programs *programs, uint32_t name);
void gmon_programs_deinit(struct gmon_programs *programs);

// 0 if the program has no symbol by which gprof would know this function.
uint64_t gmon_program_address(struct gmon_program *program, const struct name *name);
