// What the user asked of `ticktrail inspect`. The plugins get it in a variable, and the trail keeps
// it for the views.
//
// It is lines of NAME=VALUE, with one for each option that was given: see cli/inspect_flags.c. An
// option with no value has 1. Times are in ns and sizes in bytes. `modes` is always there.
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

#define INSPECTION_VARIABLE "TICKTRAIL_INSPECT"

enum inspect_mode {
    INSPECT_INSTRUCTIONS = 1,
    INSPECT_STALLS = 2,
    INSPECT_MEMORY = 4,
    INSPECT_TRACE = 8,
    INSPECT_HANG = 16,
    INSPECT_RACES = 32,
    INSPECT_SHAKE = 64,
};

// For --kind. An instruction is of exactly one.
enum instruction_kind {
    INSTRUCTION_GLOBAL = 1, // loads, stores and atomics; generic ones too
    INSTRUCTION_SHARED = 2,
    INSTRUCTION_LOCAL = 4,
    INSTRUCTION_BARRIER = 8, // of blocks, warps and clusters, and mbarrier
    INSTRUCTION_SHUFFLE = 16,
    INSTRUCTION_CALL = 32, // returns too
    INSTRUCTION_MATRIX = 64,
    INSTRUCTION_COPY = 128, // cp.async and bulk copies
    INSTRUCTION_OTHER = 256,
    INSTRUCTION_ANY = 511,
};

// The next value of NAME from `settings` on, which ends at a newline; or NULL.
static inline const char *settings_find(const char *settings, const char *name)
{
    size_t size = strlen(name);
    for (const char *line = settings; line; line = strchr(line, '\n')) {
        line += *line == '\n';
        if (!strncmp(line, name, size) && line[size] == '=')
            return line + size + 1;
    }
    return NULL;
}

static inline uint64_t settings_number(const char *settings, const char *name, uint64_t otherwise)
{
    const char *value = settings_find(settings, name);
    return value ? strtoull(value, NULL, 10) : otherwise;
}

// From --kind and --offsets.
struct instruction_selection {
    uint32_t kinds;                     // instruction_kind
    uint32_t first_offset, last_offset; // in bytes from the function's start; both are included
};

static inline struct instruction_selection settings_instructions(const char *settings)
{
    struct instruction_selection selection = {
        .kinds = (uint32_t)settings_number(settings, "kind", INSTRUCTION_ANY),
        .last_offset = UINT32_MAX,
    };
    const char *range = settings_find(settings, "offsets");
    if (range) {
        char *end;
        selection.first_offset = (uint32_t)strtoul(range, &end, 10);
        if (*end == '-')
            selection.last_offset = (uint32_t)strtoul(end + 1, NULL, 10);
    }
    return selection;
}

static inline bool selects_instruction(struct instruction_selection selection, uint32_t kind,
                                       uint32_t offset)
{
    return (selection.kinds & kind) && selection.first_offset <= offset &&
           offset <= selection.last_offset;
}

enum {
    INSPECT_MODE_COUNT = 7,
    INSTRUCTION_KIND_COUNT = 9
};

// As options and JSON have them. Each takes one bit.
static inline const char *inspect_mode_name(unsigned mode)
{
    static const char *const names[INSPECT_MODE_COUNT] = { "instructions", "stalls", "memory",
                                                           "trace",        "hang",   "races",
                                                           "shake" };
    return names[__builtin_ctz(mode)];
}

static inline const char *instruction_kind_name(unsigned kind)
{
    static const char *const names[INSTRUCTION_KIND_COUNT] = { "global",  "shared",  "local",
                                                               "barrier", "shuffle", "call",
                                                               "matrix",  "copy",    "other" };
    return names[__builtin_ctz(kind)];
}
