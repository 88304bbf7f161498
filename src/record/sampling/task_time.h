// Where a thread's time went: running, queued for a CPU or blocked. Short states are merged into
// stretches that keep only their sums.
#pragma once

#include "record/sampling/proc_files.h"

#define KERNEL_FRAME "[kernel]"

enum task_state {
    TASK_QUEUED, // as a new thread is
    TASK_RUNNING,
    TASK_BLOCKED,
    TASK_POLLED, // a mixture, which /proc sums up
};

struct task_time {
    enum task_state state;
    uint64_t since_ticks;
    // The stretch that is not yet written, which ends at `since_ticks`.
    uint64_t start_ticks, running_ticks, queued_ticks;

    // Of TASK_POLLED: /proc's sums, and what they say of the time from `since_ticks` to the poll.
    struct proc_times polled;
    uint64_t polled_ticks, owed_running_ticks, owed_queued_ticks;

    // Running time up to `credited_ticks` that no sample stands for.
    int64_t unsampled_ticks;
    uint64_t credited_ticks;
    uint64_t long_gaps_ns; // that have been taken for time in the kernel
    uint64_t cpus;         // that it has run on, folded into 64 bits
};

struct census;
struct task;

// What all threads share.
struct time_keeper {
    struct census *census;
    uint64_t begin_ticks; // nothing before it is written
    uint64_t period_ns;
    double ticks_per_ns;
    uint64_t period_ticks, grain_ticks;
    bool infers_kernel; // its samples are withheld from us
};

// Call it at the start of each round.
void time_keeper_tune(struct time_keeper *keeper, double ticks_per_ns);

// Whether what the thread did at this time is to be written.
bool task_is_heard(const struct time_keeper *keeper, const struct task *task, uint64_t ticks);

// A thread's times must not decrease from one call to the next.
void task_time_enter(const struct time_keeper *keeper, struct task *task, enum task_state state,
                     uint32_t cpu, uint64_t ticks);
void task_time_note_sample(const struct time_keeper *keeper, struct task *task, uint32_t cpu,
                           uint64_t ticks);
void task_time_note_poll(const struct time_keeper *keeper, struct task *task,
                         struct proc_times times, uint64_t ticks);

// Writes all up to this time, or to the thread's end.
void task_time_cut(const struct time_keeper *keeper, struct task *task, uint64_t ticks);

// The same, as its process pauses or resumes.
void task_time_cut_for_pause(const struct time_keeper *keeper, struct task *task, uint64_t ticks);

// Samples up to this time may have been lost, so their absence says nothing.
void task_time_note_loss(struct task *task, uint64_t ticks);
