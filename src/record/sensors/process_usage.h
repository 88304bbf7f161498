// What the kernel says that a process has used since it began.
#pragma once

#include "base/map.h"
#include "trail/sensor_model.h"

#include <stdbool.h>
#include <sys/resource.h>

enum {
    AMOUNT_COUNT = SENSOR_MEMORY // a process's sensors before that one
};

struct usage {
    // They include the children that it has waited for. One that cannot be read is 0.
    uint64_t amounts[AMOUNT_COUNT];
    uint64_t memory_bytes, peak_bytes;
    uint32_t parent_pid, thread_count;
    bool ignores_children; // so the kernel does not add theirs
};

// Its own CPU time, in one system call. False if it has gone.
bool usage_read_clock(uint32_t pid, uint64_t *ret_ns);

// Of its context switches, this gives only the first thread's.
bool usage_read(uint32_t pid, uint64_t clock_ns, struct usage *ret);

// The kernel gives no sum over threads. Returns how many more they have made than `threads` held,
// and updates that.
uint64_t usage_read_new_switches(uint32_t pid, const struct usage *usage, struct map *threads);

// The most memory that we ourselves have had so far.
uint64_t usage_read_own_peak(void);

// Only root may open this once the process has ended, but a descriptor stays good.
int usage_open_io(uint32_t pid);

// Of a child that has ended, and has not been reaped. `io_fd` may be -1.
struct usage usage_at_exit(const struct rusage *rusage, int io_fd);

enum gpu_vendors {
    USES_NVIDIA = 1,
    USES_AMD = 2
};

// By the devices that it has open.
unsigned usage_read_gpu_vendors(uint32_t pid);
