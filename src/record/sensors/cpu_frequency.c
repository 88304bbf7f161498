#include "record/sensors/cpu_frequency.h"

#include "record/sensors/kernel_files.h"

#include <stdatomic.h>
#include <sys/param.h>

struct cpus {
    glob_t folders;
    _Atomic bool *has_run;
};

static void close_cpus(void *state)
{
    struct cpus *cpus = state;
    globfree(&cpus->folders);
    free(cpus);
}

static void *open_cpus(void *has_run)
{
    struct cpus *cpus = xcalloc(1, sizeof(*cpus));
    *cpus = (struct cpus){ system_glob("/sys/devices/system/cpu/cpu[0-9]*/cpufreq"), has_run };
    if (cpus->folders.gl_pathc)
        return cpus;
    close_cpus(cpus);
    return NULL;
}

static void read_cpus(void *state, struct round *round)
{
    struct cpus *cpus = state;
    if (!atomic_exchange(cpus->has_run, false))
        return;
    uint64_t count = 0, sum_khz = 0, top_khz = 0;
    for (size_t i = 0; i < cpus->folders.gl_pathc; i++) {
        uint64_t khz;
        if (read_number(cpus->folders.gl_pathv[i], "scaling_cur_freq", &khz)) {
            count++;
            sum_khz += khz;
            top_khz = MAX(top_khz, khz);
        }
    }
    if (!count)
        return;
    round_add(round, SENSOR_CPU_FREQUENCY, 0, "", sum_khz / count);
    round_add(round, SENSOR_TOP_CPU_FREQUENCY, 0, "", top_khz);
}

const struct sensor_source cpu_frequency_source = { .open = open_cpus,
                                                    .read = read_cpus,
                                                    .close = close_cpus };
