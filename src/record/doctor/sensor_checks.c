// Each of these reads its sensors once, as a recording would.
#include "record/doctor/checks.h"
#include "record/sensors/amdgpu.h"
#include "record/sensors/counters.h"
#include "record/sensors/cpu_frequency.h"
#include "record/sensors/nvml.h"
#include "record/sensors/process_usage.h"

#include <unistd.h>

static void add_to_list(char **list, const char *item)
{
    autofree char *earlier = *list;
    *list = earlier ? xasprintf("%s, %s", earlier, item) : xstrdup(item);
}

void check_process_sensors(const char *guests, struct finding *finding)
{
    (void)guests;
    uint32_t pid = (uint32_t)getpid();
    uint64_t clock_ns;
    struct usage usage;
    if (!usage_read_clock(pid, &clock_ns) || !usage_read(pid, clock_ns, &usage))
        find(finding, FINDING_MISSING, "Mount /proc", "cannot read /proc/%u/stat", pid);
    else if (!usage.amounts[SENSOR_READ]) // we have just read a file
        find(finding, FINDING_LIMITED, "I/O needs a kernel with CONFIG_TASK_IO_ACCOUNTING",
             "CPU use, memory, page faults and context switches");
    else
        find(finding, FINDING_OK, NULL, "CPU use, memory, page faults, context switches and I/O");
}

// The source stays open, since the labels are its own.
static reading_list read_once(const struct sensor_source *source, void *argument)
{
    struct round round = { 0 };
    void *state = source->open(argument);
    if (state)
        source->read(state, &round);
    return round.readings;
}

void check_cpu_frequency(const char *guests, struct finding *finding)
{
    (void)guests;
    _Atomic bool has_run = true;
    reading_list readings = read_once(&cpu_frequency_source, &has_run);
    if (readings.count)
        find(finding, FINDING_OK, NULL, "now %.0f MHz on average",
             (double)readings.items[0].value / 1000);
    else
        find(finding, FINDING_MISSING, "Virtual machines rarely have one",
             "the kernel has no cpufreq driver for these CPUs");
    vector_deinit(&readings);
}

static void check_counters(bool wants_hardware, struct finding *finding)
{
    autofree char *working = NULL;
    autofree char *failure = NULL;
    for (unsigned i = 0; counter_name(i); i++) {
        if (counter_is_hardware(i) != wants_hardware)
            continue;
        struct counter counter;
        struct error *error = counter_open(&counter, i, 0);
        if (!error)
            add_to_list(&working, counter_name(i));
        else if (!failure)
            failure = xasprintf("%s: %s", counter_name(i), error->message);
        counter_close(&counter);
        error_destroy(error);
    }
    // No CPU has every hardware counter.
    if (working && (wants_hardware || !failure))
        find(finding, FINDING_OK, NULL, "%s", working);
    else if (working)
        find(finding, FINDING_LIMITED, failure, "%s", working);
    else
        find(finding, FINDING_MISSING,
             wants_hardware ? "They need perf events, and bare metal or a virtual machine that is "
                              "given the CPU's PMU"
                            : "They need perf events, as sampling does",
             "%s", failure);
}

void check_software_counters(const char *guests, struct finding *finding)
{
    (void)guests;
    check_counters(false, finding);
}

void check_hardware_counters(const char *guests, struct finding *finding)
{
    (void)guests;
    check_counters(true, finding);
}

static void describe_gpus(const reading_list *readings, struct finding *finding)
{
    static const char *const names[SENSOR_COUNT] = { [SENSOR_GPU_LOAD] = "load",
                                                     [SENSOR_GPU_MEMORY] = "memory",
                                                     [SENSOR_GPU_POWER] = "power",
                                                     [SENSOR_GPU_TEMPERATURE] = "temperature" };
    autofree char *gpus = NULL;
    bool has_all = true;
    for (size_t i = 0; i < readings->count;) {
        const struct stored_reading *first = &readings->items[i];
        autofree char *sensors = NULL;
        int count = 0;
        for (; i < readings->count && readings->items[i].owner == first->owner; i++, count++)
            add_to_list(&sensors, names[readings->items[i].sensor]);
        has_all &= count > SENSOR_GPU_TEMPERATURE - SENSOR_GPU_LOAD;
        autofree char *gpu = xasprintf("GPU %u: %s (%s)", first->owner, first->label, sensors);
        add_to_list(&gpus, gpu);
    }
    find(finding, has_all ? FINDING_OK : FINDING_LIMITED, NULL, "%s", gpus);
}

void check_nvml(const char *guests, struct finding *finding)
{
    (void)guests;
    autofree char *failure = NULL;
    reading_list readings = read_once(&nvml_source, &failure);
    if (readings.count)
        describe_gpus(&readings, finding);
    else
        find(finding, FINDING_MISSING,
             "NVML comes with NVIDIA's driver. A container needs --gpus, with the utility "
             "capability",
             "%s", failure ? failure : "NVML gave no readings");
    vector_deinit(&readings);
}

void check_amdgpu(const char *guests, struct finding *finding)
{
    (void)guests;
    reading_list readings = read_once(&amdgpu_source, NULL);
    if (readings.count)
        describe_gpus(&readings, finding);
    else
        find(finding, FINDING_MISSING, "They need an AMD GPU with the amdgpu driver",
             "/sys/class/drm has no such card with sensors");
    vector_deinit(&readings);
}
