// Runs a command and writes its trail.
#pragma once

#include "base/rank_set.h"
#include "record/launcher.h"

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum {
    RECORD_MIN_SIZE_BYTES = 8 << 10,
    RECORD_DEFAULT_LINGER_S = 2,
    RECORD_DEFAULT_SENSOR_INTERVAL_NS = 100 * 1000 * 1000,
    RECORD_MAX_SAVES = 16,
    RECORD_DEFAULT_SAMPLE_RATE_HZ = 1000,
    RECORD_MAX_SAMPLE_RATE_HZ = 20000,
};

enum sampler_kind {
    SAMPLER_OFF,
    SAMPLER_AUTO, // perf events, or timers where those are refused
    SAMPLER_PERF,
    SAMPLER_TIMER,
};

struct slow_range {
    const char *name;
    uint64_t longer_than_ns;
};

// What happens to functions that prove frequent and short.
enum hot_policy {
    HOT_TIME,
    HOT_COUNT,
    HOT_OFF
};

struct inspection_options {
    const char *settings; // see inspection/settings.h
    const char *plugin;   // its file's name
    const char *obstacle; // why nothing can be inspected, in which case there is no plugin
    // Called when a process has asked for the trail to be saved, and it is. The process waits.
    void (*when_saved)(void *context);
    void *context;
};

// A zero turns its option off.
struct record_options {
    char **command; // empty with a pid
    uint32_t pid;   // of a running process, to sample
    const char *path;
    const char *guest_directory; // holds the runtime and the plugins
    bool drops_when_full, avoids_tsc;
    bool traces_python;
    bool watches_locks, watches_io;
    bool leaves_gpus_alone, wants_all_calls;
    enum hot_policy hot;
    struct function_filter *filter;
    uint64_t max_size_bytes;
    uint64_t delay_ns, duration_ns;
    uint64_t linger_ns; // how long to wait for children that outlive the command
    uint64_t keep_last_ns;
    const struct slow_range *slow_ranges; // each saves what keep_last_ns has kept
    size_t slow_range_count;
    enum sampler_kind sampler;
    uint32_t sample_rate_hz;
    uint64_t sensor_interval_ns;
    uint64_t counters; // a counter_set
    const char *const *debug_folders;
    size_t debug_folder_count;
    struct inspection_options inspection;

    const struct rank_set *ranks; // to record, or NULL for all
    struct job_place place;       // ours, under a launcher
    const char *job_folder;       // as the user named it, if the path lies in one
    bool is_quiet;                // another rank speaks for the job
    bool is_trial;                // the trail may be thrown away, so no closing line names it
};

// Fails only if the command did not start, and then leaves any file at the path alone. The error
// has an errno_value if it is the command that is at fault. It prints its own later messages, and
// returns with signals blocked.
struct error *record_run(const struct record_options *options, int *ret_wait_status);
