// Matches each program that was started with its arrival at the recorder. Those that never arrive
// are listed in the catalog as untraced.
#pragma once

#include "base/map.h"
#include "record/sink.h"

struct exec {
    uint32_t pid, parent_pid;
    uint64_t ticks;
    char *name, *command;
    bool was_gone; // at the last execs_settle()
};

// Start from { sink, process_count }.
struct execs {
    struct sink *sink;
    uint32_t *process_count;
    struct census *census; // or NULL. It lists those that it has seen itself
    struct map awaited;    // an exec for each pid
    struct map arrivals;   // the latest time for each pid
    VECTOR(struct exec *) without_pid;
    uint64_t untraced_count;
    char *first_untraced;
};

// `words` is NUL-terminated texts. A pid of 0 can never arrive.
void execs_await(struct execs *execs, uint32_t pid, uint32_t parent_pid, uint64_t ticks,
                 struct cursor words);
void execs_cancel(struct execs *execs, uint32_t pid);
void execs_arrive(struct execs *execs, uint32_t pid, uint64_t ticks);
bool execs_has_arrived(const struct execs *execs, uint32_t pid, uint64_t since_ticks);

// Gives up on processes that have gone, or on all.
void execs_settle(struct execs *execs, uint64_t ticks, bool all);

void execs_deinit(struct execs *execs);

// Quoted for a shell, and cut after 4 KB. The caller frees it.
char *command_text(struct cursor words);

bool process_exists(uint32_t pid);
