// The entries of CHUNK_CATALOG: what events refer to, and facts about the run. A later entry
// replaces an earlier one of the same type and id, so any may be written again.
#pragma once

#include "base/bytes.h"
#include "trail/model.h"

enum entry_type {
    ENTRY_RUN,
    ENTRY_NAME,
    ENTRY_PROCESS,
    ENTRY_THREAD,
    ENTRY_DEVICE,
    ENTRY_DEVICE_CLOCK, // its id is the device's, and it replaces nothing
    ENTRY_NOTICE,
    ENTRY_LOSS, // its id is a loss_cause
    ENTRY_END,
    ENTRY_GIVEN_NAME, // of a device or one of its streams; its id is the device's
    ENTRY_TIMING,     // its id is a function's name
    ENTRY_JOB,        // the recorder's own place under a launcher
    ENTRY_WORKER,     // a rank that the command gave to a process, whose id it has
    ENTRY_TYPE_COUNT
};

#define ENTRY_WHOLE_DEVICE UINT32_MAX

struct entry {
    enum entry_type type;
    uint32_t id; // each type counts from 0
    union {
        struct {
            const char *command, *host;
            uint64_t start_unix_ns, start_ticks, start_ns; // one moment on three clocks
            uint64_t keep_from_ticks;                      // what precedes this is not shown
            uint64_t event_cost_ps;
            uint32_t uses_tsc;
        } run;
        struct name name;
        struct {
            const char *name, *command;
            uint64_t start_ticks, end_ticks; // the end is 0 while it lives
            uint32_t pid, parent_pid, untraced;
        } process;
        struct {
            const char *name;
            uint64_t start_ticks;
            uint32_t process, tid;
        } thread;
        struct {
            const char *name, *time_source;
            uint32_t process, number;
        } device;
        struct {
            uint64_t device_ticks, host_ticks;
        } device_clock;
        struct {
            const char *text;
            uint32_t stream;
        } given_name;
        struct {
            const char *launcher, *chosen_ranks; // as --ranks takes them, or "" for all
            uint32_t rank, size;
        } job;
        struct {
            uint32_t rank, size;
        } worker;
        const char *notice;
        uint64_t lost;
        uint32_t timing;
        struct {
            uint32_t ending;
            uint32_t has_status, wait_status;
        } end;
    };
};

void put_entry(byte_buffer *buffer, const struct entry *entry);

// Skips types that it does not know. False at the end, or once the cursor has failed. Texts point
// into the cursor's bytes.
bool get_entry(struct cursor *cursor, struct entry *ret);
