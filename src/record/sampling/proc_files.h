// What /proc says about processes and threads, any of which may go at any moment.
#pragma once

#include "base/vector.h"

#include <stdbool.h>
#include <stdint.h>

enum {
    TASK_NAME_BYTES = 16
};

// The whole file, or NULL with errno set. The caller frees it.
__attribute__((format(printf, 1, 2))) char *proc_text(const char *path_format, ...);

// Quoted for a shell, or NULL. The caller frees it.
char *proc_command(uint32_t pid);

// The NUL-terminated settings that its program started with, or NULL. The caller frees them.
char *proc_environment(uint32_t pid, size_t *ret_size);

typedef VECTOR(uint32_t) tid_list;

// Replaces what `ret` holds.
void proc_list_threads(uint32_t pid, tid_list *ret);

struct proc_thread {
    char name[TASK_NAME_BYTES];
    char state; // as ps shows it
    uint32_t parent_pid;
    uint64_t kernel_ns; // as the scheduler's ticks estimate it
};

// False if it has gone. A zombie has.
bool proc_read_thread(uint32_t pid, uint32_t tid, struct proc_thread *ret);

// Whether any of its threads is left.
bool proc_is_running(uint32_t pid);

// Of ours. A pid that was taken in another PID namespace is some stranger's here.
bool proc_is_descendant(uint32_t pid);

// The last number on the line of the thread's status that has this key.
bool proc_read_status(uint32_t tid, const char *key, int64_t *ret);

// Since the thread began.
struct proc_times {
    uint64_t running_ns, queued_ns;
};

bool proc_read_times(uint32_t pid, uint32_t tid, struct proc_times *ret);
