// What `ticktrail inspect` put in trails. Opening reads the functions and launches, and a pass then
// streams the modes' records. Memory follows instructions and launches, never records.
#pragma once

#include "base/bytes.h"
#include "inspection/records.h"
#include "inspection/settings.h"
#include "timeline/timeline.h"

struct source_line {
    const char *file;                     // "" if unknown
    uint32_t line;                        // 0 if unknown
    uint32_t index;                       // in inspection.lines
    const char *text;                     // what the file said there, or ""
    const struct source_line *inlined_at; // the line that called it, or NULL
};

struct instruction {
    uint32_t offset;
    enum instruction_kind kind;
    uint32_t control;   // its top 23 bits, which schedule it
    const char *sass;   // "@P0 LDG.E.64 R2, desc[UR4][R2.64]", or "BRA 0x1a0" with the offset
    const char *opcode; // "LDG.E.64"
    // Never NULL. Equal lines with equal callers have one address, in all functions.
    const struct source_line *line;
};

// A kernel or device function. The same code in several processes or files is one function.
struct inspected_function {
    uint32_t index; // in inspection.functions
    const char *name, *mangled_name;
    const struct instruction *instructions; // by offset; none if there is no listing
    size_t instruction_count;
    bool has_lines;
    uint64_t launch_count; // that were inspected
};

// What was asked of `inspect` for one file. Files that are read together may differ in all of it.
struct inspected_run {
    const char *settings; // for settings_number(); equal ones have one address
    unsigned modes;       // inspect_mode; 0 if the file is not from `inspect`
};

struct inspected_launch {
    uint32_t index; // in inspection.launches
    const struct inspected_run *run;
    const struct inspected_function *kernel;
    uint64_t number; // among that kernel's launches in its process, from 1
    uint32_t grid[3], block[3];
    uint32_t device;
    bool is_from_graph;
    uint32_t process; // in the catalog
    uint32_t tid;
    uint64_t time_ns;
    uint64_t chunk_offset; // in its file; its records are in later chunks
    // The host's stack, outermost first. Launches with equal stacks have one address.
    const struct sample_frame *frames;
    size_t depth;
};

// Any that was launched, inspected or not.
struct seen_kernel {
    const char *name, *mangled_name;
    uint64_t launch_count, inspected_count;
};

struct inspection {
    const struct timeline_catalog *catalog;
    const struct inspected_run *runs; // one for each of the catalog's sources
    unsigned modes;                   // of all of them
    const struct inspected_function *const *functions;
    const struct inspected_launch *launches; // in order within each process
    const struct source_line *const *lines;  // the first is the unknown line
    const struct seen_kernel *kernels;
    size_t function_count, launch_count, line_count, kernel_count;
    bool has_several_processes; // with launches, which each numbers for itself
    uint64_t record_count;      // of the modes
    uint64_t damaged_records;   // the most that a pass has found
};

// Quick if no file is from `inspect`. Close it before the timeline.
struct inspection *inspection_open(struct timeline *timeline);
void inspection_close(struct inspection *inspection);

// Those of the first file that has the mode, or "".
const char *inspection_settings(const struct inspection *inspection, enum inspect_mode mode);

struct inspection_record {
    enum inspection_kind kind;
    const struct inspected_launch *launch; // NULL if the plugin gave none: check it
    uint32_t process;                      // in the catalog
    bool follows_loss;     // of a chunk that may have had earlier records of its launch
    struct cursor payload; // untrusted and unaligned; lasts only for the call
};

// Visits the records of every mode, each process's in the order in which it sent them. A visitor
// skips kinds that are not its own. If it leaves payload.failed set, the record counts as damaged.
void inspection_read(struct inspection *inspection,
                     void (*visit)(void *context, struct inspection_record *record), void *context);

// The function that a payload names by its id from inspect_announce_function(), or NULL.
const struct inspected_function *inspection_function(const struct inspection *inspection,
                                                     uint32_t process, uint64_t id);

// For an offset that is not listed: one of any kind, with no SASS or opcode, on the unknown line.
struct instruction inspection_instruction(const struct inspected_function *function,
                                          uint32_t offset);
