// Compares runs before and after a change. Memory follows names and arcs times runs, never events.
// docs/diff.md has the method.
#pragma once

#include "report/profile.h"

enum side {
    SIDE_OLD,
    SIDE_NEW,
    SIDE_COUNT
};

struct diff_run {
    enum side side;
    char *path;
    uint64_t length_ns, device_ns; // the second is of all its kernels and copies
    size_t rank_count;             // 1 unless it is a job
    bool has_timed_functions, has_untimed_functions, has_samples;
};

// In one run. `calls` are samples for a sampled function.
struct diff_figures {
    uint64_t ns, calls;
};

// All the names of one kind and text, since their places change from build to build.
struct diff_name {
    enum name_kind kind;
    bool is_sampled;
    char *text;
    VECTOR(struct diff_figures) runs;
    bool is_on[SIDE_COUNT];
};

struct diff_arc {
    uint32_t run, caller, callee;
    uint64_t self_ns, total_ns;
    uint64_t self_samples;
};

enum verdict {
    VERDICT_SLOWER,
    VERDICT_NEW,
    VERDICT_FASTER,
    VERDICT_GONE,
    VERDICT_SAME,
    VERDICT_COUNT
};

// As fractions of the old time. The noise is NAN if nothing shows how large it is.
struct change {
    double size, noise;
    bool is_within_noise;
};

struct diff_row {
    enum name_kind kind;
    const char *name;
    double ns[SIDE_COUNT], calls[SIDE_COUNT]; // means
    struct change plain;
    struct change paced; // against the other functions of the same runs; its size may be NAN
    bool goes_by_pace;
    enum verdict verdict;
};

struct diff_request {
    double least_change, least_share;
    bool samples, shows_all;
};

// All zeros is one with no runs.
struct diff {
    VECTOR(struct diff_run) runs;
    VECTOR(struct diff_name) names;
    VECTOR(struct diff_arc) arcs;
    struct map name_numbers; // each plus 1

    // From diff_compare():
    struct diff_request request;
    size_t run_counts[SIDE_COUNT];
    bool is_sampled;
    struct diff_row whole;
    VECTOR(struct diff_row) rows; // by kind, verdict and change in time
    size_t slower_count;          // the whole run included
};

// The profile needs its sampled arcs, and may go afterwards.
void diff_add_run(struct diff *diff, enum side side, const char *path,
                  const struct profile *profile);

// Adds the time of each function that only one side has to its callers.
void diff_charge_callers(struct diff *diff);

// Call it once, when each side has a run.
struct error *diff_compare(struct diff *diff, struct diff_request request);
void diff_deinit(struct diff *diff);

// Each prints to standard output.
void diff_print_text(const struct diff *diff);
void diff_print_json(const struct diff *diff);
void diff_print_csv(const struct diff *diff);

// "slower", "new"...
const char *verdict_key(enum verdict verdict);
