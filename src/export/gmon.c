// Chooses which processes go into which gmon file, since each file belongs to one executable.
#include "export/gmon.h"

#include "base/text.h"
#include "base/units.h"
#include "export/gmon_records.h"

struct export
{
    const struct timeline_catalog *catalog;
    struct output *output;
    struct gmon_programs programs;
    VECTOR(struct gmon_run) runs;
    struct gmon_omissions omissions;
};

static bool is_in_program(struct export *export, struct gmon_run *run, uint32_t name)
{
    struct gmon_program *program = gmon_program_of(&export->programs, name);
    if (!run->program)
        run->program = program;
    return program && program == run->program;
}

// A timed function's self time includes its untimed callees, so the two kinds of time don't mix.
static struct gmon_run run_of(struct export *export, uint32_t process,
                              const struct process_tally *tally)
{
    struct gmon_run run = { process, tally, .is_traced = false };
    bool has_untimed = false;
    vector_for_each (arc, &tally->arcs) {
        if (!is_in_program(export, &run, arc->callee))
            continue;
        run.is_traced = true;
        run.calls += arc->calls;
        run.time_ns += arc->self_ns;
        has_untimed |= timeline_timing(export->catalog, arc->callee) != TIMING_WHOLE;
    }
    run.is_sampled = tally->sampled_ns.count && (has_untimed || !run.is_traced);
    if (run.is_sampled) {
        run.time_ns = 0;
        map_for_each (sampled, &tally->sampled_ns)
            if (is_in_program(export, &run, (uint32_t)sampled->key - 1))
                run.time_ns += sampled->value;
    }
    return run;
}

static uint64_t pid_key(const struct timeline_process *process)
{
    return ((uint64_t)process->source + 1) << 32 | process->pid;
}

// Where some executable has hooks, one without gets no file, as with -pg. Nor does a child that
// made no call between fork() and exec().
static void list_runs(struct export *export, const struct gmon_tally *tally)
{
    const struct timeline_process *processes = export->catalog->processes;
    cleanup(map_deinit) struct map last_starts = { 0 };
    bool any_is_traced = false;
    for (uint32_t i = 0; i < export->catalog->process_count; i++) {
        struct map_entry *last = map_insert(&last_starts, pid_key(&processes[i]));
        last->value = processes[i].start_ns > last->value ? processes[i].start_ns : last->value;
        struct gmon_run run = run_of(export, i, &tally->processes[i]);
        any_is_traced |= run.is_traced;
        if (run.program)
            *vector_push(&export->runs) = run;
    }
    size_t kept = 0;
    vector_for_each (run, &export->runs) {
        const struct timeline_process *process = &processes[run->process];
        bool was_replaced = process->start_ns < map_insert(&last_starts, pid_key(process))->value;
        if (run->calls || (run->is_traced == any_is_traced && !was_replaced))
            export->runs.items[kept++] = *run;
    }
    export->runs.count = kept;
}

// Moves the runs of one program to the front, and returns how many there are.
static size_t gather(struct gmon_run *runs, size_t count, const struct gmon_program *program)
{
    size_t gathered = 0;
    for (size_t i = 0; i < count; i++) {
        if (runs[i].program == program) {
            struct gmon_run other = runs[gathered];
            runs[gathered++] = runs[i];
            runs[i] = other;
        }
    }
    return gathered;
}

// `suffix` is NULL for the file that the user named.
static struct error *write_file(struct export *export, const struct gmon_run *runs, size_t count,
                                const char *suffix)
{
    byte_buffer bytes = { 0 };
    struct error *error = gmon_put_runs(&export->programs, runs, count, &export->omissions, &bytes);
    if (!error)
        error = suffix ? output_start_beside(export->output, suffix) : output_start(export->output);
    if (!error)
        output_write(export->output, bytes.items, bytes.count);
    vector_deinit(&bytes);
    return error;
}

static struct error *write_busiest(struct export *export)
{
    const struct gmon_run *busiest = export->runs.items;
    vector_for_each (run, &export->runs)
        if (run->calls != busiest->calls ? run->calls > busiest->calls
                                         : run->time_ns > busiest->time_ns)
            busiest = run;
    const struct gmon_program *program = busiest->program;
    if (program->error)
        return error_create("%s", program->error->message);
    size_t count = gather(export->runs.items, export->runs.count, program);
    if (count < export->runs.count)
        say("a gmon file has one executable, and this one has %s. Others are left out, such as %s: "
            "use --per-process, or --thread pid:N",
            program->path, export->runs.items[count].program->path);
    return write_file(export, export->runs.items, count, NULL);
}

static int compare_runs(const void *left, const void *right, void *context)
{
    const struct timeline_process *processes = context;
    const struct timeline_process *a = &processes[((const struct gmon_run *)left)->process];
    const struct timeline_process *b = &processes[((const struct gmon_run *)right)->process];
    return a->pid != b->pid ? COMPARE(a->pid, b->pid) : COMPARE(b->start_ns, a->start_ns);
}

// The runs have one pid, latest first.
static struct error *write_process(struct export *export, struct gmon_run *runs, size_t count,
                                   byte_buffer *list)
{
    const struct gmon_program *program = runs->program;
    uint32_t pid = export->catalog->processes[runs->process].pid;
    if (program->error) {
        say("process %u gets no file: %s", pid, program->error->message);
        return NULL;
    }
    size_t gathered = gather(runs, count, program);
    if (gathered < count)
        say("process %u ran %s before %s, and its file has only the later", pid,
            runs[gathered].program->path, program->path);
    const struct timeline_process *processes = export->catalog->processes;
    bool is_shared = false;
    for (size_t i = 1; i < gathered; i++)
        is_shared |= processes[runs[i].process].source != processes[runs->process].source;
    if (is_shared)
        say("several trails have a process %u, and its file adds them up. To keep them apart, "
            "export one trail at a time",
            pid);
    autofree char *path = text_for_terminal(program->path);
    autofree char *line = xasprintf("%u %s\n", pid, path);
    put_bytes(list, line, strlen(line));
    autofree char *suffix = xasprintf(".%u", pid);
    return write_file(export, runs, gathered, suffix);
}

static struct error *write_each(struct export *export)
{
    const struct timeline_process *processes = export->catalog->processes;
    struct gmon_run *runs = export->runs.items, *end = runs + export->runs.count;
    qsort_r(runs, export->runs.count, sizeof(*runs), compare_runs, (void *)processes);
    byte_buffer list = { 0 };
    struct error *error = NULL;
    for (struct gmon_run *next = runs; runs < end && !error; runs = next) {
        while (next < end && processes[next->process].pid == processes[runs->process].pid)
            next++;
        error = write_process(export, runs, (size_t)(next - runs), &list);
    }
    if (!error && !list.count)
        error = error_create("no process has an executable that a gmon file can refer to");
    if (!error && !(error = output_start_beside(export->output, "-executables.txt")))
        output_write(export->output, list.items, list.count);
    vector_deinit(&list);
    return error;
}

static void tell_omitted(const struct export *export, const struct map *times_ns, const char *why)
{
    const struct map_entry *longest = NULL;
    uint64_t total_ns = 0;
    map_for_each (time, times_ns) {
        total_ns += time->value;
        longest = longest && longest->value >= time->value ? longest : time;
    }
    if (longest)
        say("left out %s function%s with %s, such as %.200s: %s",
            format_count(times_ns->count).text, times_ns->count == 1 ? "" : "s",
            format_duration(total_ns).text, export->catalog->names[longest->key - 1].text, why);
}

struct error *gmon_export(const struct export_request *request, struct output *output,
                          struct export_result *ret)
{
    (void)ret;
    cleanup(gmon_tally_deinit) struct gmon_tally tally;
    struct error *error = gmon_tally_read(request->timeline, &request->selection, &tally);
    if (error)
        return error;
    struct export export = { tally.catalog, output, .programs.catalog = tally.catalog };
    list_runs(&export, &tally);
    if (!export.runs.count)
        error = error_create("there is nothing for gprof: no call or sample is in an executable's "
                             "own functions. Those of libraries and of Python need another format, "
                             "and a short run needs tracing hooks");
    else
        error = request->per_process ? write_each(&export) : write_busiest(&export);
    if (!error) {
        tell_omitted(&export, &export.omissions.outside, "gprof knows only the executable's own");
        tell_omitted(&export, &export.omissions.unnamed,
                     "gprof cannot name stubs, or the copies that gcc makes unless it has "
                     "-fno-ipa-sra -fno-partial-inlining");
    }
    map_deinit(&export.omissions.outside);
    map_deinit(&export.omissions.unnamed);
    vector_deinit(&export.runs);
    gmon_programs_deinit(&export.programs);
    return error;
}
