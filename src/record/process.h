// One program image in one process, and the records in its own ring.
#pragma once

#include "record/address_space.h"
#include "record/given_names.h"
#include "record/launches.h"
#include "record/recorder.h"
#include "record/spans.h"
#include "stacks/stacks.h"

// What the process's threads must know from a time on.
struct process_state {
    uint64_t ticks;
    uint32_t layout;
    bool is_muted;
};

// What a forked child gets from its parent.
struct inheritance {
    struct address_space space;
    struct plugin_names plugin_names;
    char *command;
    bool is_paused;
    bool is_claimed;
    unsigned flush_count;
    struct stack_set stacks; // of the thread that forked, if it has any
};

void inheritance_destroy(struct inheritance *inheritance);

struct process {
    struct recorder *recorder;
    struct ring *ring; // NULL once it has ended
    uint64_t serial;
    uint32_t id, pid, parent_pid;
    char *name, *command;
    uint64_t start_ticks;
    uint64_t exec_ticks; // when it began an exec that has not failed, or 0
    uint64_t died_ticks; // when we first saw it dead, or 0
    uint64_t end_ticks;  // 0 until process_end()
    size_t thread_count;
    // By an exec. If a later thread made it, the kernel never marks that thread's ring.
    bool is_replaced;

    bool is_paused;
    uint64_t paused_since_ticks, paused_ticks;
    VECTOR(struct process_state) states; // in time order, and never empty
    uint64_t forgotten_states;
    struct address_space space;
    struct plugin_names plugin_names;
    struct map thread_names; // from plugins, by tid
    struct map devices;      // ids plus 1, by number plus 1
    struct given_names given_names;
    struct launches launches;
    struct spans spans;
    struct inspected_process *inspected; // or NULL
    uint64_t fork_id;                    // of its inheritance, which goes when it ends
};

// Without `owns_ring`, the ring is that of a thread, and only says what process it was in.
struct process *process_create(struct recorder *recorder, struct ring *ring, bool owns_ring);
void process_destroy(struct process *process);

void process_drain(struct process *process);

// Adds a state, after a change to what goes into one.
void process_change(struct process *process, uint64_t ticks);

// Call it after its threads have been drained. It ends the process if that has died.
void process_settle(struct process *process);
void process_end(struct process *process);

// When a thread that is found dead, or is still there at the end, is last known to have run.
uint64_t process_last_ticks(const struct process *process);

uint32_t process_device(struct process *process, uint32_t number);
