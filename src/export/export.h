// Writes trails in a format that another tool reads.
#pragma once

#include "export/output.h"
#include "export/stacks/metric.h"
#include "timeline/timeline.h"

// Perfetto's UI takes half a minute to open this many.
#define EXPORT_DEFAULT_MAX_SLICES 1000000

enum export_detail {
    EXPORT_FITTED, // everything if that is within max_slices, or else an overview
    EXPORT_FULL,
    EXPORT_SPLIT, // everything, in numbered parts
};

struct export_request {
    struct timeline *timeline;
    struct timeline_selection selection;
    enum export_detail detail;
    uint64_t max_slices; // marks and counter values count as slices
    uint64_t part_ns;    // of EXPORT_SPLIT, or 0 for parts of about max_slices each
    // Of EXPORT_SPLIT under a launcher, whose tasks each write a share of the parts; or both 0.
    uint32_t task, task_count;
    bool per_process;

    const struct metric *metric; // or NULL for the one that suits the trail
    unsigned record_types;       // 1 << record_type for each
};

// All zeros when a format is given it.
struct export_result {
    union {
        uint64_t count; // of the format's unit, that were written
        uint64_t slices;
    };
    uint64_t grain_ns;        // of an overview, which merges what is shorter; or 0
    uint64_t selected;        // of an overview: the slices that it stands for
    uint64_t sample_grain_ns; // to which samples were thinned, or 0
    bool lacks_samples;       // there was no room for them at any grain
    uint64_t thinned_ends;    // sends and receives for which there was no room
    uint64_t backward_arrows; // that were left out

    const struct metric *metric; // that its stacks are weighed by, or NULL
    char *warning;               // for the caller to say and free, or NULL
};

// The options that only some formats have. The others refuse them.
enum export_option {
    EXPORT_HAS_DETAIL = 1, // --full, --split and --max-slices
    EXPORT_HAS_METRIC = 2,
    EXPORT_HAS_RECORDS = 4,
    EXPORT_HAS_TIMES = 8, // it says when things happened, so hosts need one clock
    EXPORT_HAS_PER_PROCESS = 16,
};

struct export_format {
    const char *name;
    const char *extensions[4]; // the usual one first; NULL after the last
    const char *summary;       // for --help: at most 54 columns
    const char *unit;          // what the closing line counts: "slice"; or NULL for nothing
    const char *advice;        // what to do with the file, or NULL
    unsigned options;          // enum export_option
    // Starts each of its files itself, and leaves output_commit() to the caller.
    struct error *(*write)(const struct export_request *request, struct output *output,
                           struct export_result *ret);
};

extern const struct export_format export_formats[];
extern const size_t export_format_count;

// Each returns NULL if there is none.
const struct export_format *export_format_named(const char *name);
const struct export_format *export_format_of_path(const char *path);
