// Usage: faults NAME. Plants one fault, and prints the nanoseconds for which the device was idle
// between its kernels, by the driver's own account: in all, and in gaps of under 100 us.
#include "device.h"

#include <string.h>
#include <ticktrail.h>
#include <time.h>

enum {
    MAX_KERNELS = 20000, // so that the storm is long beside one turn of the scheduler
    LONG_ROUNDS = 5 * 1000 * 1000,
};

static struct device device;
static cl_event events[MAX_KERNELS];
static size_t event_count;

static void launch(cl_uint rounds)
{
    spin(&device, rounds, NULL, &events[event_count++]);
}

static long now_ns(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec * 1000000000 + now.tv_nsec;
}

static void compute_for(long ns)
{
    for (long end_ns = now_ns() + ns; now_ns() < end_ns;)
        continue;
}

static void slow_stage(void)
{
    for (int i = 0; i < 10; i++) {
        if (i) {
            ticktrail_push("prepare batch");
            compute_for(50 * 1000 * 1000);
            ticktrail_pop();
        }
        launch(LONG_ROUNDS / 10);
        CHECK(clFlush(device.queue));
    }
}

static void sync_in_loop(void)
{
    for (int i = 0; i < 2000; i++) {
        launch(20000);
        CHECK(clFinish(device.queue));
    }
}

static void tiny_kernels(void)
{
    for (int i = 0; i < MAX_KERNELS; i++)
        launch(1);
}

static void busy(void)
{
    for (int i = 0; i < 40; i++)
        launch(LONG_ROUNDS);
}

static void memory(void)
{
    cl_mem first = clCreateBuffer(device.context, CL_MEM_READ_WRITE, 1 << 20, NULL, NULL);
    CHECK(clRetainMemObject(first));
    CHECK(clReleaseMemObject(first));
    void *shared = clSVMAlloc(device.context, CL_MEM_READ_WRITE, 2 << 20, 0);
    launch(1);
    CHECK(clFinish(device.queue));
    CHECK(clReleaseMemObject(first));
    clSVMFree(device.context, shared);
    clCreateBuffer(device.context, CL_MEM_READ_WRITE, 1 << 16, NULL, NULL);
}

static cl_ulong time_of(size_t index, cl_profiling_info moment)
{
    cl_ulong ns;
    CHECK(clGetEventProfilingInfo(events[index], moment, sizeof(ns), &ns, NULL));
    return ns;
}

int main(int argc, char **argv)
{
    static const struct {
        const char *name;
        void (*plant)(void);
    } faults[] = { { "slow_stage", slow_stage },
                   { "sync_in_loop", sync_in_loop },
                   { "tiny_kernels", tiny_kernels },
                   { "busy", busy },
                   { "memory", memory } };
    device =
        open_device((cl_queue_properties[]){ CL_QUEUE_PROPERTIES, CL_QUEUE_PROFILING_ENABLE, 0 });
    // PoCL compiles a kernel when it first runs, and that is no part of the fault.
    ticktrail_pause();
    spin(&device, 1, NULL, NULL);
    CHECK(clFinish(device.queue));
    ticktrail_resume();
    for (size_t i = 0; argc > 1 && i < sizeof(faults) / sizeof(*faults); i++)
        if (!strcmp(argv[1], faults[i].name))
            faults[i].plant();
    CHECK(clFinish(device.queue));
    cl_ulong idle_ns = 0, brief_ns = 0;
    for (size_t i = 1; i < event_count; i++) {
        cl_ulong gap_ns =
            time_of(i, CL_PROFILING_COMMAND_START) - time_of(i - 1, CL_PROFILING_COMMAND_END);
        idle_ns += gap_ns;
        brief_ns += gap_ns < 100000 ? gap_ns : 0;
    }
    printf("%lu %lu\n", idle_ns, brief_ns);
    return 0;
}
