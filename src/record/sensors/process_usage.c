#include "record/sensors/process_usage.h"

#include "base/memory.h"
#include "record/sampling/proc_files.h"
#include "record/sensors/kernel_files.h"

#include <dirent.h>
#include <fcntl.h>
#include <limits.h>
#include <signal.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

enum {
    NS_PER_S = 1000000000,
    STATUS_BYTES = 16 << 10, // with many groups and CPUs
    MAX_SEARCHED_FDS = 4096,
};

// Fields of /proc/PID/stat, as proc(5) numbers them.
enum {
    STAT_STATE = 3,
    STAT_PPID,
    STAT_MINFLT = 10,
    STAT_CMINFLT,
    STAT_MAJFLT,
    STAT_CMAJFLT,
    STAT_CUTIME = 16,
    STAT_CSTIME,
    STAT_NUM_THREADS = 20,
    STAT_SIGIGNORE = 33,
};

bool usage_read_clock(uint32_t pid, uint64_t *ret_ns)
{
    clockid_t clock;
    struct timespec time;
    if (clock_getcpuclockid((pid_t)pid, &clock) != 0 || clock_gettime(clock, &time) < 0)
        return false;
    *ret_ns = (uint64_t)time.tv_sec * NS_PER_S + (uint64_t)time.tv_nsec;
    return true;
}

static void parse_io(const char *text, struct usage *usage)
{
    usage->amounts[SENSOR_READ] = number_after(text, "rchar:");
    usage->amounts[SENSOR_WRITTEN] = number_after(text, "\nwchar:");
    usage->amounts[SENSOR_STORAGE_READ] = number_after(text, "\nread_bytes:");
    usage->amounts[SENSOR_STORAGE_WRITTEN] = number_after(text, "\nwrite_bytes:");
}

static uint64_t parse_switches(const char *status)
{
    return number_after(status, "\nvoluntary_ctxt_switches:") +
           number_after(status, "\nnonvoluntary_ctxt_switches:");
}

static bool parse_stat(const char *text, uint64_t clock_ns, struct usage *usage)
{
    // The name before it may hold anything.
    char *at = strrchr(text, ')');
    if (!at || strlen(at) < strlen(") R"))
        return false;
    at += strlen(") R");
    uint64_t fields[STAT_SIGIGNORE + 1];
    for (size_t i = STAT_STATE + 1; i < COUNT_OF(fields); i++)
        fields[i] = strtoull(at, &at, 10);
    // While a process is being reaped, the kernel gives 0 for most fields, its parent included.
    if (!fields[STAT_NUM_THREADS])
        return false;
    uint64_t tick_ns = NS_PER_S / (uint64_t)sysconf(_SC_CLK_TCK);
    usage->amounts[SENSOR_CPU_TIME] =
        clock_ns + (fields[STAT_CUTIME] + fields[STAT_CSTIME]) * tick_ns;
    usage->amounts[SENSOR_MINOR_FAULTS] = fields[STAT_MINFLT] + fields[STAT_CMINFLT];
    usage->amounts[SENSOR_MAJOR_FAULTS] = fields[STAT_MAJFLT] + fields[STAT_CMAJFLT];
    usage->parent_pid = (uint32_t)fields[STAT_PPID];
    usage->thread_count = (uint32_t)fields[STAT_NUM_THREADS];
    usage->ignores_children = fields[STAT_SIGIGNORE] >> (SIGCHLD - 1) & 1;
    return true;
}

static bool parse_memory(const char *status, struct usage *usage)
{
    usage->memory_bytes = number_after(status, "\nVmRSS:") << 10;
    usage->peak_bytes = number_after(status, "\nVmHWM:") << 10;
    return usage->memory_bytes;
}

static bool read_thread_status(uint32_t pid, uint32_t tid, char text[static STATUS_BYTES])
{
    autofree char *folder = xasprintf("/proc/%u/task/%u", pid, tid);
    return read_text(folder, "status", text, STATUS_BYTES);
}

// Once the main thread has ended, only the others show the process's memory.
static void read_memory_of_a_thread(uint32_t pid, struct usage *usage)
{
    tid_list tids = { 0 };
    proc_list_threads(pid, &tids);
    char text[STATUS_BYTES];
    vector_for_each (tid, &tids)
        if (read_thread_status(pid, *tid, text) && parse_memory(text, usage))
            break;
    vector_deinit(&tids);
}

bool usage_read(uint32_t pid, uint64_t clock_ns, struct usage *ret)
{
    autofree char *folder = xasprintf("/proc/%u", pid);
    char text[STATUS_BYTES];
    if (!read_text(folder, "stat", text, sizeof(text)) || !parse_stat(text, clock_ns, ret))
        return false;
    read_text(folder, "io", text, sizeof(text));
    parse_io(text, ret);
    read_text(folder, "status", text, sizeof(text));
    if (!parse_memory(text, ret) && ret->thread_count > 1)
        read_memory_of_a_thread(pid, ret);
    ret->amounts[SENSOR_CONTEXT_SWITCHES] = parse_switches(text);
    return true;
}

static uint64_t note_switches(const struct map *before, struct map *after, uint64_t tid,
                              uint64_t count)
{
    const struct map_entry *known = map_find(before, tid);
    map_insert(after, tid)->value = count;
    return known && known->value <= count ? count - known->value : count;
}

uint64_t usage_read_new_switches(uint32_t pid, const struct usage *usage, struct map *threads)
{
    struct map now = { 0 };
    uint64_t first = usage->amounts[SENSOR_CONTEXT_SWITCHES];
    if (!first)
        return 0;
    uint64_t more = note_switches(threads, &now, pid, first);
    tid_list tids = { 0 };
    if (usage->thread_count > 1)
        proc_list_threads(pid, &tids);
    char text[STATUS_BYTES];
    vector_for_each (tid, &tids)
        if (*tid != pid && read_thread_status(pid, *tid, text))
            more += note_switches(threads, &now, *tid, parse_switches(text));
    vector_deinit(&tids);
    map_deinit(threads);
    *threads = now;
    return more;
}

uint64_t usage_read_own_peak(void)
{
    char text[STATUS_BYTES];
    read_text("/proc/self", "status", text, sizeof(text));
    return number_after(text, "\nVmHWM:") << 10;
}

int usage_open_io(uint32_t pid)
{
    autofree char *path = xasprintf("/proc/%u/io", pid);
    return open(path, O_RDONLY | O_CLOEXEC);
}

static uint64_t ns_in(struct timeval time)
{
    return (uint64_t)time.tv_sec * NS_PER_S + (uint64_t)time.tv_usec * 1000;
}

struct usage usage_at_exit(const struct rusage *rusage, int io_fd)
{
    struct usage usage = {
        .amounts = { [SENSOR_CPU_TIME] = ns_in(rusage->ru_utime) + ns_in(rusage->ru_stime),
                     [SENSOR_MINOR_FAULTS] = (uint64_t)rusage->ru_minflt,
                     [SENSOR_MAJOR_FAULTS] = (uint64_t)rusage->ru_majflt,
                     [SENSOR_CONTEXT_SWITCHES] = (uint64_t)(rusage->ru_nvcsw + rusage->ru_nivcsw) },
        .peak_bytes = (uint64_t)rusage->ru_maxrss << 10,
    };
    char text[512];
    read_text_from(io_fd, text, sizeof(text));
    parse_io(text, &usage);
    return usage;
}

static unsigned vendor_of(const char *path)
{
    static const struct {
        const char *prefix;
        enum gpu_vendors vendor;
    } devices[] = {
        { "/dev/nvidia", USES_NVIDIA },
        { "/dev/dxg", USES_NVIDIA }, // under WSL
        { "/dev/kfd", USES_AMD },
        { "/dev/dri/", USES_AMD }, // or another's, and then amdgpu has no card awake
    };
    const char *root = system_root();
    if (strncmp(path, root, strlen(root)) != 0)
        return 0;
    for (size_t i = 0; i < COUNT_OF(devices); i++)
        if (!strncmp(path + strlen(root), devices[i].prefix, strlen(devices[i].prefix)))
            return devices[i].vendor;
    return 0;
}

unsigned usage_read_gpu_vendors(uint32_t pid)
{
    autofree char *path = xasprintf("/proc/%u/fd", pid);
    DIR *directory = opendir(path);
    if (!directory)
        return 0;
    unsigned vendors = 0;
    const struct dirent *entry;
    for (int i = 0; i < MAX_SEARCHED_FDS && (entry = readdir(directory)); i++) {
        char target[PATH_MAX];
        ssize_t length = readlinkat(dirfd(directory), entry->d_name, target, sizeof(target) - 1);
        target[length > 0 ? length : 0] = 0;
        vendors |= vendor_of(target);
    }
    closedir(directory);
    return vendors;
}
