#include "record/jit_code.h"

#include "symbols/perf_map.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
    MAX_PROCESSES = 1024,
    MAX_FILE_BYTES = 256 << 20,
};

struct jit_process {
    char *path;
    uid_t owner;
    ino_t inode;
    off_t read_bytes;
    bool is_refused;
    struct perf_map map;
};

// A process in a container has a /tmp and a pid of its own.
static struct jit_process *process_create(uint32_t pid)
{
    struct jit_process *process = xcalloc(1, sizeof(*process));
    process->owner = geteuid();
    unsigned long own_pid = pid;
    autofree char *status_path = xasprintf("/proc/%u/status", pid);
    FILE *status = fopen(status_path, "re");
    char line[256];
    while (status && fgets(line, sizeof(line), status)) {
        const char *last = strrchr(line, '\t');
        if (last && !strncmp(line, "Uid:", 4))
            process->owner = (uid_t)strtoul(last, NULL, 10);
        else if (last && !strncmp(line, "NSpid:", 6))
            own_pid = strtoul(last, NULL, 10);
    }
    if (status)
        fclose(status);

    // Ours is the better way to a shared /tmp, because it outlasts the process.
    autofree char *folder = xasprintf("/proc/%u/root/tmp", pid);
    struct stat ours, its;
    bool has_own =
        stat(folder, &its) == 0 &&
        (stat("/tmp", &ours) < 0 || ours.st_dev != its.st_dev || ours.st_ino != its.st_ino);
    process->path = xasprintf("%s/perf-%lu.map", has_own ? folder : "/tmp", own_pid);
    return process;
}

void jit_code_deinit(struct jit_code *jit)
{
    map_for_each (entry, &jit->by_pid) {
        struct jit_process *process = entry->pointer;
        perf_map_deinit(&process->map);
        free(process->path);
        free(process);
    }
    map_deinit(&jit->by_pid);
}

// Anyone can write to /tmp.
static const char *objection_to(const struct jit_process *process, const struct stat *file)
{
    if (!S_ISREG(file->st_mode))
        return "it is not a regular file";
    if (file->st_uid != process->owner && file->st_uid != geteuid() && file->st_uid != 0)
        return "it belongs to another user";
    return file->st_size > MAX_FILE_BYTES ? "it is larger than 256 MB" : NULL;
}

static const char *read_more(struct jit_process *process)
{
    int fd = open(process->path, O_RDONLY | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK);
    if (fd < 0)
        return strerror(errno);
    struct stat file = { 0 };
    fstat(fd, &file);
    const char *objection = objection_to(process, &file);
    char block[64 << 10];
    for (ssize_t size; !objection && process->read_bytes < file.st_size &&
                       (size = pread(fd, block, sizeof(block), process->read_bytes)) > 0;
         process->read_bytes += size)
        perf_map_add(&process->map, block, (size_t)size);
    close(fd);
    return objection;
}

void jit_code_update(struct jit_code *jit, struct sink *sink, uint32_t pid)
{
    if (jit->by_pid.count == MAX_PROCESSES && !map_find(&jit->by_pid, (uint64_t)pid + 1))
        jit_code_deinit(jit);
    struct map_entry *entry = map_insert(&jit->by_pid, (uint64_t)pid + 1);
    if (!entry->pointer)
        entry->pointer = process_create(pid);
    struct jit_process *process = entry->pointer;

    struct stat file;
    if (lstat(process->path, &file) < 0)
        return;
    // The process has executed another program, or another has its pid.
    if (file.st_ino != process->inode || file.st_size < process->read_bytes) {
        perf_map_deinit(&process->map);
        *process = (struct jit_process){ process->path, process->owner, .inode = file.st_ino };
    }
    if (process->is_refused || (S_ISREG(file.st_mode) && file.st_size == process->read_bytes))
        return;
    bool had_bad_line = process->map.first_bad_line;
    const char *objection = objection_to(process, &file);
    if (objection || (objection = read_more(process))) {
        sink_notice(sink, "cannot take the names of generated code from %s: %s", process->path,
                    objection);
        process->is_refused = true;
    }
    if (process->map.first_bad_line && !had_bad_line)
        sink_notice(sink,
                    "line %llu of %s is not START SIZE NAME, so it and any like it are skipped",
                    (unsigned long long)process->map.first_bad_line, process->path);
}

bool jit_code_name_id(struct jit_code *jit, struct names *names, uint32_t pid, uint64_t address,
                      uint32_t *ret)
{
    const struct map_entry *entry = map_find(&jit->by_pid, (uint64_t)pid + 1);
    const struct perf_map *map = entry ? &((struct jit_process *)entry->pointer)->map : NULL;
    struct jit_function *function = map ? perf_map_find(map, address) : NULL;
    if (!function)
        return false;
    if (!function->name_id) {
        struct name name = { NAME_FUNCTION, perf_map_name(map, function), "[jit]", "", "", 0 };
        function->name_id = names_id(names, &name) + 1;
    }
    *ret = function->name_id - 1;
    return true;
}
