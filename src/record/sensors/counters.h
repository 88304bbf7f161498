// Hardware and software counters, by perf's names. Each counts all recorded processes together.
#pragma once

#include "base/error.h"
#include "record/sensors/poller.h"

#include <sys/types.h>

// A bit for each counter, in the order of their table.
typedef uint64_t counter_set;

// Adds the names in a list such as "cycles,cache-misses".
struct error *counters_parse(const char *list, counter_set *set);

// NULL past the last one.
const char *counter_name(unsigned index);
bool counter_is_hardware(unsigned index);

// As the kernel gives it.
struct count {
    uint64_t value, enabled_ns, running_ns;
};

struct counter {
    unsigned index;
    bool omits_kernel;
    VECTOR(int) fds;
    struct count last;
};

// A pid of 0 counts the programs that this thread starts from now on. The error gives the cause
// and the way out, but not the name. There is nothing to close after one.
struct error *counter_open(struct counter *counter, unsigned index, pid_t pid);
void counter_close(struct counter *counter);

// Adds what it has counted since the last call, unless `round` is NULL.
void counter_read(struct counter *counter, struct round *round);

// The events between two counts, scaled up for the time that the counter was off its hardware.
uint64_t count_between(struct count before, struct count after);
