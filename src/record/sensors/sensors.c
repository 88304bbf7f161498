#include "record/sensors/sensors.h"

#include "record/host_clock.h"
#include "record/process.h"
#include "record/sampling/census.h"
#include "record/sensors/amdgpu.h"
#include "record/sensors/counters.h"
#include "record/sensors/cpu_frequency.h"
#include "record/sensors/nvml.h"
#include "record/sensors/process_meter.h"
#include "record/sensors/sensor_output.h"

#include <stdio.h>
#include <sys/param.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

enum source {
    SOURCE_PROCESSES,
    SOURCE_CPU_FREQUENCY,
    SOURCE_NVML,
    SOURCE_AMDGPU,
    SOURCE_COUNT
};

enum {
    // However rarely we read, a new process should be known at the next reading.
    MAX_UPDATE_INTERVAL_NS = 100 * 1000 * 1000
};

struct sensors {
    uint64_t interval_ns;
    bool is_delayed, is_attached;
    struct sensor_output output;
    struct poller *pollers[SOURCE_COUNT];
    bool was_started[SOURCE_COUNT];
    bool is_stuck; // a poller could not be stopped, and may still use all this
    _Atomic bool is_metering;
    uint64_t start_ticks, update_ns;
    VECTOR(char *) failures; // of counters, until the trail can take them
    struct map watched;      // the living processes that the meter has been told of
    pid_t command_pid;
    int command_io_fd;

    // The thread of SOURCE_PROCESSES has these once it is started.
    struct process_meter meter;
    VECTOR(struct counter) counters;
    bool has_counted;
};

static void read_processes(void *state, struct round *round)
{
    struct sensors *sensors = state;
    process_meter_read(&sensors->meter, round);
    // The first counts go back to before the command, and so take in any delay.
    if (!sensors->has_counted)
        round->start_ticks = sensors->start_ticks;
    bool is_kept = sensors->has_counted || !sensors->is_delayed;
    vector_for_each (counter, &sensors->counters)
        counter_read(counter, is_kept ? round : NULL);
    sensors->has_counted = true;
}

static const struct sensor_source process_source = { .read = read_processes, .reads_at_end = true };

static void open_counters(struct sensors *sensors, counter_set wanted, pid_t pid)
{
    for (unsigned i = 0; counter_name(i); i++) {
        if (!(wanted >> i & 1))
            continue;
        struct counter counter;
        struct error *error = counter_open(&counter, i, pid);
        if (error)
            *vector_push(&sensors->failures) = xasprintf(
                "%s is not recorded: %s. See: ticktrail doctor", counter_name(i), error->message);
        else
            *vector_push(&sensors->counters) = counter;
        error_destroy(error);
    }
}

static void forget_failures(struct sensors *sensors)
{
    vector_for_each (failure, &sensors->failures)
        free(*failure);
    vector_deinit(&sensors->failures);
}

static void say_failures(struct sensors *sensors)
{
    vector_for_each (failure, &sensors->failures)
        sink_notice(sensors->output.sink, "%s", *failure);
    forget_failures(sensors);
}

struct sensors *sensors_create(const struct record_options *options, struct sink *sink,
                               pid_t running_pid)
{
    if (!options->sensor_interval_ns)
        return NULL;
    struct sensors *sensors = xcalloc(1, sizeof(*sensors));
    *sensors = (struct sensors){ .interval_ns = options->sensor_interval_ns,
                                 .is_delayed = options->delay_ns != 0,
                                 .output = { .sink = sink },
                                 .start_ticks = host_clock_ticks(),
                                 .command_io_fd = -1,
                                 .meter = { .lock = PTHREAD_MUTEX_INITIALIZER,
                                            .trusts_pids = running_pid != 0 },
                                 .is_attached = running_pid != 0,
                                 .is_metering = !options->delay_ns };
    open_counters(sensors, options->counters, running_pid);
    return sensors;
}

// A thread that is inside a library may hold the loader's lock, or be using what that library's
// destructors would free.
static void exit_at_once(int status, void *unused)
{
    (void)unused;
    fflush(NULL);
    _exit(status);
}

void sensors_destroy(struct sensors *sensors)
{
    if (!sensors)
        return;
    if (sensors->is_stuck) {
        on_exit(exit_at_once, sensors);
        return;
    }
    for (int i = 0; i < SOURCE_COUNT; i++)
        if (sensors->pollers[i])
            poller_destroy(sensors->pollers[i]);
    vector_for_each (counter, &sensors->counters)
        counter_close(counter);
    vector_deinit(&sensors->counters);
    forget_failures(sensors);
    map_deinit(&sensors->watched);
    process_meter_deinit(&sensors->meter);
    if (sensors->command_io_fd >= 0)
        close(sensors->command_io_fd);
    free(sensors);
}

void sensors_follow_command(struct sensors *sensors, pid_t pid)
{
    if (!sensors)
        return;
    sensors->command_pid = pid;
    sensors->command_io_fd = usage_open_io((uint32_t)pid);
    sensors->meter.own_peak_bytes = usage_read_own_peak();
    process_meter_tell(&sensors->meter,
                       &(struct meter_news){ .pid = (uint32_t)pid, .ticks = sensors->start_ticks });
}

static void note_end(struct sensors *sensors, pid_t pid, const struct rusage *rusage)
{
    bool is_command = pid == sensors->command_pid;
    int io_fd = is_command ? sensors->command_io_fd : usage_open_io((uint32_t)pid);
    process_meter_tell(&sensors->meter,
                       &(struct meter_news){ .pid = (uint32_t)pid,
                                             .ticks = host_clock_ticks(),
                                             .has_ended = true,
                                             .usage = usage_at_exit(rusage, io_fd) });
    if (!is_command && io_fd >= 0)
        close(io_fd);
}

pid_t sensors_reap(struct sensors *sensors, int *ret_status)
{
    pid_t pid = -1;
    if (sensors && sensors->is_metering) {
        // The C library's waitid() leaves out the kernel's last parameter.
        siginfo_t info = { 0 };
        struct rusage rusage;
        if (syscall(SYS_waitid, P_ALL, 0, &info, WEXITED | WSTOPPED | WNOHANG | WNOWAIT, &rusage))
            return -1;
        if (!(pid = info.si_pid))
            return 0;
        if (info.si_code == CLD_EXITED || info.si_code == CLD_KILLED || info.si_code == CLD_DUMPED)
            note_end(sensors, pid, &rusage);
    }
    return waitpid(pid, ret_status, WNOHANG | WUNTRACED);
}

static void start(struct sensors *sensors, enum source which, const struct sensor_source *source,
                  void *argument)
{
    if (sensors->was_started[which])
        return;
    sensors->was_started[which] = true;
    bool needs_baseline = which == SOURCE_PROCESSES && sensors->meter.from_ticks;
    sensors->pollers[which] = poller_start(source, argument, sensors->interval_ns, needs_baseline);
    if (!sensors->pollers[which])
        sink_notice(sensors->output.sink, "some sensors are not recorded: cannot start a thread");
}

static void watch(struct sensors *sensors, const struct map *known, uint32_t pid,
                  uint64_t start_ticks)
{
    if (!pid)
        return;
    map_insert(&sensors->watched, pid);
    if (!map_find(known, pid))
        process_meter_tell(&sensors->meter,
                           &(struct meter_news){ .pid = pid, .ticks = start_ticks });
}

// Those with a ring, those that the sampler has seen, and programs that were started.
static void watch_all(struct sensors *sensors, const struct recorder *recorder)
{
    cleanup(map_deinit) struct map known = sensors->watched;
    sensors->watched = (struct map){ 0 };
    vector_for_each (process, &recorder->processes)
        if (!(*process)->end_ticks)
            watch(sensors, &known, (*process)->pid, (*process)->start_ticks);
    if (recorder->execs.census)
        vector_for_each (image, &recorder->execs.census->images)
            if (!(*image)->end_ticks)
                watch(sensors, &known, (*image)->pid, (*image)->start_ticks);
    map_for_each (entry, &recorder->execs.awaited) {
        const struct exec *exec = entry->pointer;
        watch(sensors, &known, exec->pid, exec->ticks);
    }
}

static void begin(struct sensors *sensors, const struct recorder *recorder)
{
    if (sensors->is_delayed || sensors->is_attached)
        sensors->meter.from_ticks = host_clock_ticks();
    sensors->is_metering = true;
    watch_all(sensors, recorder);
    start(sensors, SOURCE_PROCESSES, &process_source, sensors);
}

void sensors_update(struct sensors *sensors, const struct recorder *recorder, uint64_t now_ns)
{
    if (!sensors || now_ns < sensors->update_ns)
        return;
    say_failures(sensors);
    if (!recorder->has_begun)
        return;
    sensors->update_ns = now_ns + MIN(sensors->interval_ns / 2, MAX_UPDATE_INTERVAL_NS);
    if (!sensors->was_started[SOURCE_PROCESSES]) {
        begin(sensors, recorder);
        return;
    }
    watch_all(sensors, recorder);
    start(sensors, SOURCE_CPU_FREQUENCY, &cpu_frequency_source, &sensors->meter.has_run);
    if (sensors->meter.gpu_vendors & USES_NVIDIA)
        start(sensors, SOURCE_NVML, &nvml_source, NULL);
    if (sensors->meter.gpu_vendors & USES_AMD)
        start(sensors, SOURCE_AMDGPU, &amdgpu_source, NULL);
}

void sensors_flush(struct sensors *sensors, bool all)
{
    if (!sensors)
        return;
    reading_list readings = { 0 };
    for (int i = 0; i < SOURCE_COUNT; i++)
        if (sensors->pollers[i])
            poller_take(sensors->pollers[i], &readings);
    vector_for_each (reading, &readings)
        sensor_output_put(&sensors->output, reading);
    vector_deinit(&readings);
    sensor_output_flush(&sensors->output, all);
}

void sensors_finish(struct sensors *sensors, const struct recorder *recorder)
{
    if (!sensors || !recorder->has_begun)
        return;
    say_failures(sensors);
    if (sensors->was_started[SOURCE_PROCESSES])
        watch_all(sensors, recorder);
    else
        begin(sensors, recorder);
    for (int i = 0; i < SOURCE_COUNT; i++) {
        if (!sensors->pollers[i] || poller_stop(sensors->pollers[i]))
            continue;
        sensors->is_stuck = true;
        if (i == SOURCE_PROCESSES)
            sink_notice(sensors->output.sink,
                        "the totals of resources lack their last reading: /proc took too long");
    }
    sensors->is_metering = false;
    sensors_flush(sensors, true);
}
