// The least that a tool with a timeline can cost: it asks OpenMP and Kokkos for the events that
// ticktrail does, and only reads the clock in each.
#include "../src/plugins/kokkos/abi.h"
#include "../src/plugins/openmp/abi.h"

#include <x86intrin.h>

static __thread volatile uint64_t last_ticks __attribute__((tls_model("initial-exec")));

static void read_clock(void)
{
    last_ticks = __rdtsc();
}

static void ignore(void)
{
}

static int initialize(openmp_lookup *lookup, int device, union openmp_data *data)
{
    (void)device, (void)data;
    openmp_set_callback *set = (openmp_set_callback *)lookup("ompt_set_callback");
    set(OPENMP_PARALLEL_BEGIN, read_clock);
    set(OPENMP_PARALLEL_END, read_clock);
    set(OPENMP_IMPLICIT_TASK, read_clock);
    set(OPENMP_SYNC_REGION_WAIT, read_clock);
    set(OPENMP_TASK_SCHEDULE, read_clock);
    set(OPENMP_TASK_CREATE, ignore);
    return 1;
}

static void finalize(union openmp_data *data)
{
    (void)data;
}

struct openmp_tool *ompt_start_tool(void)
{
    static struct openmp_tool tool = { initialize, finalize, { 0 } };
    return &tool;
}

void kokkosp_request_tool_settings(uint32_t count, struct kokkos_settings *settings)
{
    (void)count;
    settings->requires_global_fencing = false;
}

void kokkosp_begin_parallel_for(void) __attribute__((alias("read_clock")));
void kokkosp_end_parallel_for(void) __attribute__((alias("read_clock")));
void kokkosp_push_profile_region(void) __attribute__((alias("read_clock")));
void kokkosp_pop_profile_region(void) __attribute__((alias("read_clock")));
