#include "record/sampling/proc_files.h"

#include "record/execs.h"

#include <dirent.h>
#include <fcntl.h>
#include <stdio.h>
#include <unistd.h>

enum {
    MAX_ANCESTORS = 256,
    READ_BYTES = 1024,
    // Fields of a thread's stat, as proc(5) numbers them.
    STAT_PARENT = 4,
    STAT_KERNEL_TIME = 15,
};

// These files have no size until they have been read.
static char *read_whole(const char *path, size_t *ret_size)
{
    int fd = open(path, O_RDONLY | O_CLOEXEC);
    if (fd < 0)
        return NULL;
    VECTOR(char) text = { 0 };
    for (ssize_t size = 1; size > 0; text.count += size > 0 ? (size_t)size : 0) {
        vector_reserve(&text, READ_BYTES);
        size = read(fd, text.items + text.count, text.capacity - text.count);
    }
    close(fd);
    *ret_size = text.count;
    *vector_push(&text) = 0;
    return text.items;
}

char *proc_text(const char *path_format, ...)
{
    va_list args;
    va_start(args, path_format);
    autofree char *path = xvasprintf(path_format, args);
    va_end(args);
    size_t size;
    return read_whole(path, &size);
}

char *proc_command(uint32_t pid)
{
    autofree char *path = xasprintf("/proc/%u/cmdline", pid);
    size_t size = 0;
    autofree char *words = read_whole(path, &size);
    // A program that has set its title may have left out the last terminator.
    return size ? command_text(cursor_over(words, size + (words[size - 1] != 0))) : NULL;
}

char *proc_environment(uint32_t pid, size_t *ret_size)
{
    autofree char *path = xasprintf("/proc/%u/environ", pid);
    return read_whole(path, ret_size);
}

void proc_list_threads(uint32_t pid, tid_list *ret)
{
    ret->count = 0;
    autofree char *path = xasprintf("/proc/%u/task", pid);
    DIR *directory = opendir(path);
    if (!directory)
        return;
    for (const struct dirent *entry; (entry = readdir(directory));)
        if (*entry->d_name != '.')
            *vector_push(ret) = (uint32_t)strtoul(entry->d_name, NULL, 10);
    closedir(directory);
}

bool proc_read_thread(uint32_t pid, uint32_t tid, struct proc_thread *ret)
{
    *ret = (struct proc_thread){ 0 };
    autofree char *text = proc_text("/proc/%u/task/%u/stat", pid, tid);
    // "tid (name) state parent ...", where the name may hold anything.
    const char *name = text ? strchr(text, '(') : NULL;
    const char *name_end = name ? strrchr(name, ')') : NULL;
    if (!name_end || strlen(name_end) < strlen(") S 1"))
        return false;
    snprintf(ret->name, sizeof(ret->name), "%.*s", (int)(name_end - name - 1), name + 1);
    ret->state = name_end[2];
    char *at;
    ret->parent_pid = (uint32_t)strtoul(name_end + 3, &at, 10);
    uint64_t value = 0;
    for (int field = STAT_PARENT + 1; field <= STAT_KERNEL_TIME; field++)
        value = strtoull(at, &at, 10);
    ret->kernel_ns = value * (1000000000 / (uint64_t)sysconf(_SC_CLK_TCK));
    return ret->state != 'Z' && ret->state != 'X';
}

bool proc_is_running(uint32_t pid)
{
    struct proc_thread first;
    int64_t thread_count;
    return proc_read_thread(pid, pid, &first) ||
           (proc_read_status(pid, "Threads", &thread_count) && thread_count > 1);
}

bool proc_is_descendant(uint32_t pid)
{
    struct proc_thread process = { .parent_pid = pid };
    for (int depth = 0; depth < MAX_ANCESTORS && process.parent_pid; depth++) {
        proc_read_thread(process.parent_pid, process.parent_pid, &process);
        if (process.parent_pid == (uint32_t)getpid())
            return true;
    }
    return false;
}

bool proc_read_status(uint32_t tid, const char *key, int64_t *ret)
{
    autofree char *text = proc_text("/proc/%u/status", tid);
    autofree char *heading = xasprintf("\n%s:", key);
    char *at = text ? strstr(text, heading) : NULL;
    if (!at)
        return false;
    *ret = 0;
    for (at += strlen(heading); *at == '\t';)
        *ret = strtoll(at + 1, &at, 10);
    return true;
}

bool proc_read_times(uint32_t pid, uint32_t tid, struct proc_times *ret)
{
    autofree char *text = proc_text("/proc/%u/task/%u/schedstat", pid, tid);
    if (!text || !*text)
        return false;
    char *rest;
    ret->running_ns = strtoull(text, &rest, 10);
    ret->queued_ns = strtoull(rest, NULL, 10);
    return true;
}
