// Which processes and threads exist, and their ids in the catalog. The kernel tells of all of them,
// and some later turn up with a ring, which must not make a second entry.
#pragma once

#include "record/recorder.h"
#include "record/sampling/code_map.h"
#include "record/sampling/proc_files.h"
#include "record/sampling/task_time.h"

// One program in one process. `struct process` is the same thing as its ring shows it.
struct image {
    uint32_t id, pid, parent_pid;
    char *name, *command; // the command is NULL until it is known
    uint64_t start_ticks, end_ticks;
    uint64_t exec_ticks;    // 0 if it runs its parent's program
    uint64_t serial;        // of its ring, if it has one. That process then writes its entry
    struct image *previous; // with the same pid, if we still have it
    bool is_described, is_named;
    VECTOR(struct task *) tasks;
    size_t live_tasks;

    // The sampler's.
    struct image *parent; // to take the code from, in the round that began it
    struct code_map code;
    uint64_t polled_ticks, sample_count;
    bool is_muted;
    uint64_t state_count, next_state_ticks; // as in `struct thread`
};

// One thread of one image.
struct task {
    struct image *image;
    uint32_t id, tid;
    char name[TASK_NAME_BYTES];
    uint64_t start_ticks, end_ticks;
    int64_t own_tid; // in its PID namespace, or 0 until that matters
    bool has_ring;
    bool is_described, was_ever_described;
    struct task_time time;
};

// Start from { recorder }.
struct census {
    struct recorder *recorder;
    bool expects_rings;
    VECTOR(struct image *) images;          // oldest first
    struct map images_by_pid, tasks_by_tid; // the latest of each, which may have ended
    size_t live_tasks;
    VECTOR(struct task *) just_ended; // for the caller to empty
};

// Both end any other that has the same number.
struct image *census_add_image(struct census *census, uint32_t pid, uint32_t parent_pid,
                               const char *name, uint64_t ticks);
struct task *census_add_task(struct census *census, struct image *image, uint32_t tid,
                             const char *name, uint64_t ticks);
void census_rename_task(struct task *task, const char *name);
void census_end_task(struct census *census, struct task *task, uint64_t ticks);
void census_end_image(struct census *census, struct image *image, uint64_t ticks);

// Notes a fork, exec, exit or new name. Returns the thread, or NULL if it has ended or is unknown.
struct task *census_take(struct census *census, const struct sighting *sighting, uint64_t ticks);

// What had this number at that time, or NULL.
struct image *census_image_at(const struct census *census, uint32_t pid, uint64_t ticks);
struct task *census_task(const struct census *census, uint32_t tid);

// NULL if it has no ring, or that has been forgotten.
struct process *census_process_of(const struct census *census, const struct image *image);

// Brings its entry and its image's up to date first.
uint32_t census_task_id(struct census *census, struct task *task);

// Gives its full name and command to the program that was announced. False if we saw none.
bool census_name_program(struct census *census, const struct exec *exec);

// Frees what ended before this time.
void census_forget_before(struct census *census, uint64_t ticks);
void census_deinit(struct census *census);
