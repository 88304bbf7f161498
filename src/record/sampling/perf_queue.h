// Copies records out of the kernel's rings, and puts them in time order.
//
// A ring holds as few as 8 samples, and the recorder can be busy for a second with a large
// program's symbols. So a thread of the queue's own empties any ring that is a quarter full.
#pragma once

#include "record/sampling/perf_events.h"
#include "wire/snapshot.h"

enum sighting_kind {
    SIGHTING_SWITCH_IN,
    SIGHTING_PREEMPTED,
    SIGHTING_BLOCKED,
    SIGHTING_EXIT,
    SIGHTING_LOSS, // of any records of any threads. A count of 0 means that it comes later
    SIGHTING_FORK,
    // The rest own what they point to.
    SIGHTING_SAMPLE,
    SIGHTING_MAPPING,
    SIGHTING_EXEC,
    SIGHTING_NAME,
};

struct stack_copy {
    bool is_in_kernel;
    struct snapshot_registers registers;
    size_t stack_bytes;
    uint8_t stack[];
};

struct code_mapping {
    uint64_t address, size, file_offset;
    char path[];
};

// One thing that the kernel saw a thread do.
struct sighting {
    uint64_t ns;
    uint32_t pid, tid;
    enum sighting_kind kind;
    uint32_t cpu;
    union {
        struct {
            uint32_t pid, tid;
        } parent;
        uint64_t lost;
        struct stack_copy *sample;
        struct code_mapping *mapping;
        char *name;
        void *owned;
    };
};

typedef VECTOR(struct sighting) sighting_list;

struct perf_queue;

// The rings must outlive the queue.
struct error *perf_queue_create(const struct perf_events *events, struct perf_queue **ret);
void perf_queue_destroy(struct perf_queue *queue);

// Replaces what `list` holds with what happened before `until_ns` of CLOCK_BOOTTIME, oldest first.
// If that time has passed, then whatever led to one of them is there too, or was taken earlier.
void perf_queue_take(struct perf_queue *queue, uint64_t until_ns, sighting_list *list);

// Whether this thread's beginning is among what has not been taken.
bool perf_queue_has_fork(struct perf_queue *queue, uint32_t tid);

// How many records the kernel lost that no sighting has told of.
uint64_t perf_queue_untold_losses(struct perf_queue *queue);

void sightings_deinit(sighting_list *list);
