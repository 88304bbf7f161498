#include "record/sampling/perf_events.h"

#include "record/sampling/arch/x86_64/registers.h"
#include "record/sampling/proc_files.h"

#include <errno.h>
#include <sched.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

enum {
    MAX_CPUS = 8192,
    MAX_RING_BYTES = 4 << 20,
    MIN_RING_BYTES = 64 << 10,
    // What every user may lock for each CPU, unless another recorder has taken it.
    ALLOWED_RING_BYTES = 512 << 10,
    AMPLE_BYTES = 32 << 20, // of all rings
    MIN_SAMPLES_IN_RING = 8,
    STRICTEST_USABLE_PARANOID = 2,
};

// PERF_FORMAT_LOST, which headers before Linux 6.0 lack.
#define FORMAT_LOST (1U << 4)

static struct perf_event_attr attributes_for(uint64_t period_ns)
{
    return (struct perf_event_attr){
        .type = PERF_TYPE_SOFTWARE,
        .size = sizeof(struct perf_event_attr),
        .config = PERF_COUNT_SW_CPU_CLOCK,
        .sample_period = period_ns,
        .sample_type =
            PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER,
        .read_format = FORMAT_LOST,
        .sample_regs_user = PERF_REGISTER_MASK,
        .sample_stack_user = SNAPSHOT_STACK_BYTES,
        .disabled = true,
        .exclude_hv = true,
        .mmap = true,
        .comm = true,
        .comm_exec = true,
        .task = true,
        .context_switch = true,
        .sample_id_all = true,
        .watermark = true,
        .use_clockid = true,
        .clockid = CLOCK_BOOTTIME,
    };
}

static int open_event(const struct perf_event_attr *attributes, uint32_t tid, int cpu)
{
    return (int)syscall(SYS_perf_event_open, attributes, tid, cpu, -1, PERF_FLAG_FD_CLOEXEC);
}

// Gives up what this user or this kernel cannot have.
static int open_own_event(struct perf_event_attr *attributes, int cpu)
{
    struct perf_event_attr tried = *attributes;
    int fd;
    while ((fd = open_event(&tried, 0, cpu)) < 0) {
        if (errno == EINVAL && tried.read_format)
            tried.read_format = 0;
        else if ((errno == EACCES || errno == EPERM) && !tried.exclude_kernel)
            tried.exclude_kernel = true;
        else
            return -1;
    }
    *attributes = tried;
    return fd;
}

static struct error *refusal(int cause)
{
    autofree char *setting = proc_text("/proc/sys/kernel/perf_event_paranoid");
    long paranoid = setting ? strtol(setting, NULL, 10) : 0;
    struct error *error;
    if (cause == EACCES && paranoid > STRICTEST_USABLE_PARANOID)
        error = error_create("kernel.perf_event_paranoid is %ld, and must be %d or less", paranoid,
                             STRICTEST_USABLE_PARANOID);
    else if (cause == EACCES || cause == EPERM)
        error = error_create("a seccomp filter or security policy denies perf_event_open, as in "
                             "Docker without --cap-add PERFMON");
    else if (cause == ENOSYS)
        error = error_create("this kernel or sandbox has no perf_event_open");
    else
        error = error_from_errno(cause, "perf_event_open failed");
    error->errno_value = cause;
    return error;
}

struct error *perf_events_probe(bool *ret_samples_kernel)
{
    struct perf_event_attr attributes = attributes_for(1000000);
    int fd = open_own_event(&attributes, -1);
    *ret_samples_kernel = fd >= 0 && !attributes.exclude_kernel;
    if (fd < 0)
        return refusal(errno);
    close(fd);
    return NULL;
}

// The program may widen its affinity, and a container may show a made-up list, so both count.
static void list_cpus(struct perf_events *events)
{
    cpu_set_t cpus[MAX_CPUS / CPU_SETSIZE] = { 0 };
    sched_getaffinity(0, sizeof(cpus), cpus);
    autofree char *online = proc_text("/sys/devices/system/cpu/online");
    for (char *at = online; at && *at >= '0' && *at <= '9'; at += *at == ',') {
        unsigned long first = strtoul(at, &at, 10);
        unsigned long last = *at == '-' ? strtoul(at + 1, &at, 10) : first;
        for (unsigned long cpu = first; cpu <= last && cpu < MAX_CPUS; cpu++)
            CPU_SET_S(cpu, sizeof(cpus), cpus);
    }
    for (int cpu = 0; cpu < MAX_CPUS; cpu++)
        if (CPU_ISSET_S(cpu, sizeof(cpus), cpus))
            *vector_push(&events->rings) = (struct perf_ring){ .fd = -1, .cpu = cpu };
}

static size_t mapped_bytes(const struct perf_events *events)
{
    return (size_t)getpagesize() + events->ring_bytes;
}

static void close_rings(struct perf_events *events)
{
    vector_for_each (ring, &events->rings) {
        if (ring->page)
            munmap(ring->page, mapped_bytes(events));
        if (ring->fd >= 0)
            close(ring->fd);
        *ring = (struct perf_ring){ .fd = -1, .cpu = ring->cpu };
    }
}

// Returns 0 or an errno value.
static int open_rings(struct perf_events *events)
{
    struct perf_event_attr *attributes = &events->attributes;
    attributes->wakeup_watermark = (uint32_t)(events->ring_bytes / 4);
    attributes->sample_stack_user =
        (uint32_t)MIN(SNAPSHOT_STACK_BYTES, events->ring_bytes / MIN_SAMPLES_IN_RING);
    for (size_t i = 0; i < events->rings.count;) {
        struct perf_ring *ring = &events->rings.items[i];
        ring->fd = open_own_event(attributes, ring->cpu);
        if (ring->fd < 0 && (errno == ENODEV || errno == EINVAL) && events->rings.count > 1) {
            *ring = events->rings.items[--events->rings.count]; // it is offline, or made up
            continue;
        }
        if (ring->fd < 0)
            return errno;
        void *memory =
            mmap(NULL, mapped_bytes(events), PROT_READ | PROT_WRITE, MAP_SHARED, ring->fd, 0);
        if (memory == MAP_FAILED)
            return errno == EPERM ? ENOMEM : errno;
        ring->page = memory;
        i++;
    }
    return events->rings.count ? 0 : ENODEV;
}

struct error *perf_events_open(struct perf_events *events, uint64_t period_ns,
                               bool follows_children)
{
    *events = (struct perf_events){ attributes_for(period_ns), .ring_bytes = MAX_RING_BYTES };
    // Our own copies stay disabled, as do those of our threads and of a child that never execs.
    events->attributes.inherit = events->attributes.enable_on_exec = follows_children;
    list_cpus(events);
    while (events->ring_bytes > ALLOWED_RING_BYTES &&
           events->ring_bytes * events->rings.count > AMPLE_BYTES)
        events->ring_bytes /= 2;
    int cause;
    while ((cause = open_rings(events)) == ENOMEM && events->ring_bytes > MIN_RING_BYTES) {
        close_rings(events);
        events->ring_bytes /= 2;
    }
    if (cause == ENOMEM)
        return error_create("too little memory may be locked for their rings (see ulimit -l)");
    return cause ? refusal(cause) : NULL;
}

int perf_events_attach(struct perf_events *events, uint32_t tid)
{
    struct perf_event_attr attributes = events->attributes;
    attributes.inherit = true;
    attributes.disabled = false;
    vector_for_each (ring, &events->rings) {
        int fd = open_event(&attributes, tid, ring->cpu);
        if (fd < 0)
            return errno;
        *vector_push(&events->attached) = fd;
        if (ioctl(fd, PERF_EVENT_IOC_SET_OUTPUT, ring->fd) < 0)
            return errno;
    }
    return 0;
}

static uint64_t lost_by(int fd)
{
    struct {
        uint64_t value, lost;
    } counts = { 0 };
    return read(fd, &counts, sizeof(counts)) == sizeof(counts) ? counts.lost : 0;
}

uint64_t perf_events_lost(const struct perf_events *events)
{
    uint64_t lost = 0;
    vector_for_each (ring, &events->rings)
        lost += lost_by(ring->fd);
    vector_for_each (fd, &events->attached)
        lost += lost_by(*fd);
    return lost;
}

void perf_events_close(struct perf_events *events)
{
    vector_for_each (fd, &events->attached)
        close(*fd);
    close_rings(events);
    vector_deinit(&events->attached);
    vector_deinit(&events->rings);
}
