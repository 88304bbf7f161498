#include "record/sensors/counters.h"

#include "record/sampling/proc_files.h"

#include <errno.h>
#include <linux/perf_event.h>
#include <sys/syscall.h>
#include <unistd.h>

#define HARDWARE(event) PERF_TYPE_HARDWARE, PERF_COUNT_HW_##event
#define SOFTWARE(event) PERF_TYPE_SOFTWARE, PERF_COUNT_SW_##event
#define CACHE(cache, operation, result)                                                            \
    PERF_TYPE_HW_CACHE, PERF_COUNT_HW_CACHE_##cache | PERF_COUNT_HW_CACHE_OP_##operation << 8 |    \
                            PERF_COUNT_HW_CACHE_RESULT_##result << 16

static const struct {
    const char *name;
    uint32_t type, config;
    const char *alias;
} events[] = {
    { "cycles", HARDWARE(CPU_CYCLES), "cpu-cycles" },
    { "instructions", HARDWARE(INSTRUCTIONS), NULL },
    { "cache-references", HARDWARE(CACHE_REFERENCES), NULL },
    { "cache-misses", HARDWARE(CACHE_MISSES), NULL },
    { "branches", HARDWARE(BRANCH_INSTRUCTIONS), "branch-instructions" },
    { "branch-misses", HARDWARE(BRANCH_MISSES), NULL },
    { "ref-cycles", HARDWARE(REF_CPU_CYCLES), NULL },
    { "stalled-cycles-frontend", HARDWARE(STALLED_CYCLES_FRONTEND), NULL },
    { "stalled-cycles-backend", HARDWARE(STALLED_CYCLES_BACKEND), NULL },
    { "L1-dcache-loads", CACHE(L1D, READ, ACCESS), NULL },
    { "L1-dcache-load-misses", CACHE(L1D, READ, MISS), NULL },
    { "L1-icache-load-misses", CACHE(L1I, READ, MISS), NULL },
    { "LLC-loads", CACHE(LL, READ, ACCESS), NULL },
    { "LLC-load-misses", CACHE(LL, READ, MISS), NULL },
    { "dTLB-load-misses", CACHE(DTLB, READ, MISS), NULL },
    { "iTLB-load-misses", CACHE(ITLB, READ, MISS), NULL },
    { "task-clock", SOFTWARE(TASK_CLOCK), NULL },
    { "page-faults", SOFTWARE(PAGE_FAULTS), "faults" },
    { "minor-faults", SOFTWARE(PAGE_FAULTS_MIN), NULL },
    { "major-faults", SOFTWARE(PAGE_FAULTS_MAJ), NULL },
    { "context-switches", SOFTWARE(CONTEXT_SWITCHES), "cs" },
    { "cpu-migrations", SOFTWARE(CPU_MIGRATIONS), "migrations" },
};

_Static_assert(COUNT_OF(events) <= 8 * sizeof(counter_set), "each needs a bit");

const char *counter_name(unsigned index)
{
    return index < COUNT_OF(events) ? events[index].name : NULL;
}

bool counter_is_hardware(unsigned index)
{
    return events[index].type != PERF_TYPE_SOFTWARE;
}

static struct error *add_name(const char *name, counter_set *set)
{
    autofree char *known = xstrdup("");
    for (unsigned i = 0; i < COUNT_OF(events); i++) {
        if (!strcasecmp(name, events[i].name) ||
            (events[i].alias && !strcasecmp(name, events[i].alias))) {
            *set |= (counter_set)1 << i;
            return NULL;
        }
        autofree char *earlier = known;
        known = xasprintf("%s%s%s", earlier, i ? ", " : "", events[i].name);
    }
    return error_create("--counters: '%s' is not one of %s", name, known);
}

struct error *counters_parse(const char *list, counter_set *set)
{
    autofree char *copy = xstrdup(list);
    char *rest;
    const char *name = strtok_r(copy, ", ", &rest);
    struct error *error = add_name(name ? name : list, set);
    while (!error && (name = strtok_r(NULL, ", ", &rest)))
        error = add_name(name, set);
    return error;
}

// With the kernel left out, these would always be 0.
static bool happens_only_in_kernel(unsigned index)
{
    return !counter_is_hardware(index) && (events[index].config == PERF_COUNT_SW_CONTEXT_SWITCHES ||
                                           events[index].config == PERF_COUNT_SW_CPU_MIGRATIONS);
}

// Returns 0 or an errno.
static int open_on_thread(struct counter *counter, pid_t tid)
{
    struct perf_event_attr attributes = {
        .size = sizeof(attributes),
        .type = events[counter->index].type,
        .config = events[counter->index].config,
        .read_format = PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING,
        .inherit = 1,
        // Our own threads never exec, so they are never counted.
        .disabled = !tid,
        .enable_on_exec = !tid,
        .exclude_kernel = counter->omits_kernel,
        .exclude_hv = counter->omits_kernel,
    };
    int fd = (int)syscall(SYS_perf_event_open, &attributes, tid, -1, -1, PERF_FLAG_FD_CLOEXEC);
    if (fd < 0)
        return errno;
    *vector_push(&counter->fds) = fd;
    return 0;
}

static int open_on_process(struct counter *counter, pid_t pid)
{
    if (!pid)
        return open_on_thread(counter, 0);
    // Listed first: a thread that starts later inherits a counter, and must not get a second.
    tid_list tids = { 0 };
    proc_list_threads((uint32_t)pid, &tids);
    int cause = 0;
    vector_for_each (tid, &tids)
        if (!cause || cause == ESRCH)
            cause = open_on_thread(counter, (pid_t)*tid);
    vector_deinit(&tids);
    if (cause && cause != ESRCH)
        return cause;
    return counter->fds.count ? 0 : ESRCH;
}

struct error *counter_open(struct counter *counter, unsigned index, pid_t pid)
{
    *counter = (struct counter){ .index = index };
    int cause = open_on_process(counter, pid);
    if (cause == EACCES && !counter->fds.count) {
        if (happens_only_in_kernel(index))
            return error_create("it needs sysctl kernel.perf_event_paranoid=1 or CAP_PERFMON");
        counter->omits_kernel = true;
        cause = open_on_process(counter, pid);
    }
    if (!cause)
        return NULL;
    counter_close(counter);
    if (cause == ENOENT || cause == EOPNOTSUPP || cause == ENODEV || cause == EINVAL)
        return error_create("this CPU or virtual machine has no such counter");
    if (cause == EACCES || cause == EPERM || cause == ENOSYS)
        return error_create("perf events are refused here");
    return error_from_errno(cause, "perf_event_open failed");
}

void counter_close(struct counter *counter)
{
    vector_for_each (fd, &counter->fds)
        close(*fd);
    vector_deinit(&counter->fds);
}

uint64_t count_between(struct count before, struct count after)
{
    uint64_t running_ns = after.running_ns - before.running_ns;
    uint64_t enabled_ns = after.enabled_ns - before.enabled_ns;
    uint64_t counted = after.value - before.value;
    if (!running_ns || enabled_ns <= running_ns)
        return counted;
    return (uint64_t)((unsigned __int128)counted * enabled_ns / running_ns);
}

void counter_read(struct counter *counter, struct round *round)
{
    struct count sum = { 0 };
    vector_for_each (fd, &counter->fds) {
        struct count count;
        if (read(*fd, &count, sizeof(count)) != sizeof(count))
            return;
        sum.value += count.value;
        sum.enabled_ns += count.enabled_ns;
        sum.running_ns += count.running_ns;
    }
    struct count last = counter->last;
    // If it never had the hardware, the next reading's estimate covers this time too.
    if (round && (sum.running_ns <= last.running_ns || sum.value < last.value))
        return;
    counter->last = sum;
    if (!round)
        return;
    uint64_t value = count_between(last, sum);
    round_add(round, SENSOR_COUNTER, 0, events[counter->index].name, value)->flags =
        value != sum.value - last.value ? READING_ESTIMATED : 0;
}
