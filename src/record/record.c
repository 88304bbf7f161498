#include "record/record.h"

#include "base/units.h"
#include "record/closing_line.h"
#include "record/command.h"
#include "record/environment.h"
#include "record/host_clock.h"
#include "record/inspect/inspector.h"
#include "record/sampling/proc_files.h"
#include "record/sampling/sampler.h"
#include "record/sensors/sensors.h"
#include "wire/waits.h"

#include <sys/utsname.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

enum {
    DRAIN_INTERVAL_NS = 20 * 1000 * 1000,
    FLUSH_INTERVAL_NS = 400 * 1000 * 1000,
};

struct run {
    const struct record_options *options;
    struct moment start;
    struct command command;
    struct arena arena;
    struct workers workers;
    struct door *door;
    struct sink *sink;
    struct sampler *sampler;
    struct recorder recorder;
    struct sensors *sensors;
    uint64_t command_end_ns;
    unsigned slow_saves;
};

static void save_if_asked(struct run *run)
{
    struct recorder *recorder = &run->recorder;
    const struct slow_range *slow = recorder->slow_ranges.broken;
    bool is_signalled = atomic_exchange(&run->command.is_told_to_save, false);
    if (slow && ++run->slow_saves > RECORD_MAX_SAVES) {
        sink_notice(run->sink, "--save-if-slow has saved %d times, and will not again",
                    RECORD_MAX_SAVES);
        recorder->slow_ranges.broken = slow = NULL;
    }
    if (!slow && !is_signalled)
        return;
    recorder_drain(recorder);
    recorder->slow_ranges.broken = NULL;
    sensors_flush(run->sensors, true);
    recorder_flush(recorder, true);
    autofree char *reason = slow ? xasprintf("%s took longer than %s", slow->name,
                                             format_duration(slow->longer_than_ns).text)
                                 : xstrdup("got SIGUSR2");
    sink_save(run->sink, reason);
}

// Whether the command has ended, and its descendants too or our patience with them.
static bool is_over(struct run *run, uint64_t now_ns)
{
    if (!run->command.has_ended)
        return false;
    if (!run->command_end_ns) {
        run->command_end_ns = now_ns;
        run->recorder.command_end_ticks = host_clock_ticks();
    }
    inspector_poll(run->recorder.inspector);
    if (inspector_is_busy(run->recorder.inspector)) {
        run->command_end_ns = now_ns;
        if (!run->command.is_told_to_end)
            return false;
        inspector_abandon_listings(run->recorder.inspector);
    }
    return run->command.has_no_descendants || run->command.is_told_to_end ||
           now_ns - run->command_end_ns >= run->options->linger_ns;
}

static uint64_t earlier(uint64_t a, uint64_t b)
{
    return a < b ? a : b;
}

static enum trail_ending drain_until_end(struct run *run)
{
    const struct record_options *options = run->options;
    struct recorder *recorder = &run->recorder;
    uint64_t begin_ns = run->start.ns + options->delay_ns;
    uint64_t end_ns = options->duration_ns ? begin_ns + options->duration_ns : UINT64_MAX;
    uint64_t flush_ns = run->start.ns + FLUSH_INTERVAL_NS;
    for (;;) {
        uint32_t doorbell = arena_doorbell(&run->arena);
        uint64_t now_ns = host_clock_now().ns;
        if (is_over(run, now_ns))
            return ENDING_COMMAND_ENDED;
        if (options->pid && run->command.is_told_to_end)
            return ENDING_INTERRUPTED;
        if (now_ns >= end_ns || sink_has_stopped(run->sink))
            return ENDING_DURATION; // the sink knows better if it has stopped
        if (!recorder->has_begun && now_ns >= begin_ns)
            recorder_begin(recorder);
        recorder_drain(recorder);
        sensors_update(run->sensors, recorder, now_ns);
        save_if_asked(run);
        inspector_poll(recorder->inspector);
        if (now_ns >= flush_ns || sink_wants_flush(run->sink)) {
            sensors_flush(run->sensors, false);
            recorder_flush(recorder, false);
            if (now_ns >= flush_ns)
                door_close_old_executables(run->door);
            flush_ns = now_ns + FLUSH_INTERVAL_NS;
        }
        uint64_t next_ns = recorder->has_begun ? end_ns : begin_ns;
        arena_sleep(&run->arena, doorbell, earlier(next_ns - now_ns, DRAIN_INTERVAL_NS));
    }
}

static int record_to_end(struct run *run)
{
    struct command *command = &run->command;
    enum trail_ending ending = drain_until_end(run);
    uint64_t now_ns = host_clock_now().ns;
    if (ending == ENDING_COMMAND_ENDED && !command->has_no_descendants) {
        recorder_drain(&run->recorder);
        if (!command->has_no_descendants)
            say_who_outlived(&run->recorder, now_ns - run->command_end_ns);
    }
    if (!run->recorder.has_begun)
        sink_notice(run->sink, "the command ended before --delay %s was over",
                    format_duration(run->options->delay_ns).text);
    sensors_finish(run->sensors, &run->recorder);
    recorder_finish(&run->recorder);
    if (run->options->traces_python && !run->arena.session->has_python)
        sink_notice(run->sink, "--python traced nothing: the command ran no CPython interpreter");
    function_filter_say_unmatched(run->options->filter, run->sink);
    workers_finish(&run->workers, run->sink);
    slow_ranges_say_unseen(&run->recorder.slow_ranges, run->sink);
    struct outcome outcome = { .duration_ns =
                                   now_ns - run->start.ns -
                                   (run->recorder.has_begun ? run->options->delay_ns : 0) };
    bool has_status = command->has_ended && !run->options->pid;
    outcome.size_bytes = sink_finish(run->sink, ending, has_status ? command->wait_status : -1);

    for (uint32_t doorbell;
         doorbell = arena_doorbell(&run->arena), !command->has_ended && !run->options->pid;)
        arena_sleep(&run->arena, doorbell, FLUSH_INTERVAL_NS);
    outcome.was_killed = ending == ENDING_COMMAND_ENDED && WIFSIGNALED(command->wait_status) &&
                         WTERMSIG(command->wait_status) != SIGINT;
    if (!run->options->is_quiet && !run->options->is_trial)
        say_closing_line(&run->recorder, run->options, &outcome);
    return command->wait_status;
}

static void describe_job(struct run *run)
{
    const struct record_options *options = run->options;
    if (!options->place.launcher)
        return;
    autofree char *chosen = options->ranks ? rank_set_text(options->ranks, SIZE_MAX) : NULL;
    sink_entry(run->sink, &(struct entry){ .type = ENTRY_JOB,
                                           .job = { launcher_name(options->place.launcher), chosen,
                                                    options->place.rank, options->place.size } });
}

static struct error *start(struct run *run, struct cursor words, const char *command_line,
                           const char *host)
{
    const struct record_options *options = run->options;
    bool uses_tsc = host_clock_init(!options->avoids_tsc);
    struct entry entry = { .type = ENTRY_RUN,
                           .run = { .command = command_line,
                                    .host = host,
                                    .event_cost_ps = host_clock_event_cost_ps(),
                                    .uses_tsc = uses_tsc } };
    struct timespec date;
    clock_gettime(CLOCK_REALTIME, &date);
    run->start = host_clock_now();
    entry.run.start_unix_ns = (uint64_t)date.tv_sec * 1000000000 + (uint64_t)date.tv_nsec;
    entry.run.start_ticks = run->start.ticks;
    entry.run.start_ns = run->start.ns;

    struct error *error;
    if ((error = arena_init(&run->arena, uses_tsc, options->drops_when_full)) ||
        (error = sink_create(options, &entry, &run->sink)) ||
        (error = sampler_create(options, &run->arena, &run->sampler)) ||
        (error = door_create(&run->arena, &run->workers, &run->door)) ||
        (error = environment_prepare(options, door_variable(run->door)))) {
        error->errno_value = 0;
        return error;
    }
    run->arena.layout.wants_all_calls = options->wants_all_calls;
    run->arena.layout.hook_mode = hot_hook_mode(options);
    run->arena.layout.waits =
        (options->watches_locks ? WIRE_WAITS_LOCKS : 0) | (options->watches_io ? WIRE_WAITS_IO : 0);
    arena_hold_lifeline(&run->arena);
    run->command.sensors = run->sensors = sensors_create(options, run->sink, (pid_t)options->pid);
    if ((error = options->pid ? command_attach(&run->command, (pid_t)options->pid, &run->arena,
                                               options->keep_last_ns)
                              : command_start(&run->command, options->command, &run->arena,
                                              run->door, options->keep_last_ns)))
        return error;
    sink_begin(run->sink);
    recorder_init(&run->recorder, options, &run->arena, run->sink, run->door);
    run->recorder.workers = &run->workers;
    describe_job(run);
    sampler_start(run->sampler, &run->recorder);
    if (!options->pid)
        execs_await(&run->recorder.execs, (uint32_t)run->command.pid, (uint32_t)getpid(),
                    run->start.ticks, words);
    return NULL;
}

struct error *record_run(const struct record_options *options, int *ret_wait_status)
{
    byte_buffer words = { 0 };
    for (char **word = options->command; *word; word++)
        put_text(&words, *word);
    autofree char *command_line = options->pid
                                      ? proc_command(options->pid)
                                      : command_text(cursor_over(words.items, words.count));
    struct utsname host = { 0 };
    uname(&host);

    struct run run = { .options = options,
                       .arena.fd = -1,
                       .workers = { options, &run.command.pid,
                                    .lock = PTHREAD_MUTEX_INITIALIZER } };
    struct error *error = command_init(&run.command);
    if (error)
        error->errno_value = 0;
    else
        error = start(&run, cursor_over(words.items, words.count), command_line, host.nodename);
    if (!error)
        *ret_wait_status = record_to_end(&run);

    command_deinit(&run.command);
    sampler_destroy(run.sampler);
    sensors_destroy(run.sensors);
    recorder_deinit(&run.recorder);
    sink_destroy(run.sink);
    door_destroy(run.door);
    workers_deinit(&run.workers);
    arena_deinit(&run.arena);
    vector_deinit(&words);
    return error;
}
