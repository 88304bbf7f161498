#include "cli/reading.h"

#include "base/units.h"
#include "base/vector.h"
#include "cli/commands.h"
#include "timeline/gmon_input.h"
#include "timeline/job_clock.h"

#include <ctype.h>
#include <fnmatch.h>

enum {
    MAX_WARNINGS = 4,
    MAX_NAMED_RUNS = 20
};

const char reading_options_help[] =
    "      --from TIME      start this long after the start of the trail, as in 1.5s\n"
    "      --to TIME        stop this long after the start of the trail\n"
    "      --range NAME     only while this range was open; NAME#3 is its third\n"
    "      --thread WHICH   only this thread: an id, a name pattern, or pid:N for\n"
    "                       all the threads of a process; may be repeated\n"
    "      --ranks LIST     only these ranks of a job, as in 0,4-7\n"
    "      --raw-times      keep device times as the GPU gave them, without repair\n"
    "      --strict-times   fail at the first device time that needs repair; so\n"
    "                       does TICKTRAIL_STRICT_TIMES=1\n";

struct reading_request {
    const char *from, *to, *range; // as typed, or NULL
    uint64_t from_ns, to_ns;       // after the start of the trail
    VECTOR(const char *) threads;
    struct rank_set ranks;
    bool raw_times, strict_times;
    bool *thread_flags;
};

static struct reading_request *request_of(struct reading *reading)
{
    if (!reading->request)
        reading->request = xcalloc(1, sizeof(*reading->request));
    return reading->request;
}

static struct error *check_together(const struct reading_request *request)
{
    if (request->raw_times && request->strict_times)
        return error_create("--raw-times and --strict-times contradict each other");
    if (request->range && (request->from || request->to))
        return error_create("--range sets the window by itself: leave out --from and --to");
    if (request->to && request->to_ns <= request->from_ns)
        return error_create("the window from %s to %s is empty: both count from the start of the "
                            "trail",
                            request->from ? request->from : "0", request->to);
    return NULL;
}

struct error *reading_take_option(struct reading *reading, int option, char **argv)
{
    struct reading_request *request = request_of(reading);
    struct error *error = NULL;
    switch (option) {
    case OPTION_FROM:
        request->from = optarg;
        error = parse_duration("--from", optarg, &request->from_ns);
        break;
    case OPTION_TO:
        request->to = optarg;
        error = parse_duration("--to", optarg, &request->to_ns);
        break;
    case OPTION_RANGE:
        request->range = optarg;
        break;
    case OPTION_THREAD:
        *vector_push(&request->threads) = optarg;
        break;
    case OPTION_RANKS:
        error = rank_set_parse("--ranks", optarg, &request->ranks);
        break;
    case OPTION_RAW_TIMES:
        request->raw_times = true;
        break;
    case OPTION_STRICT_TIMES:
        request->strict_times = true;
        break;
    default:
        return option_error(option, argv);
    }
    return error ? error : check_together(request);
}

static bool parse_number(const char *text, uint64_t *ret)
{
    char *end;
    *ret = strtoull(text, &end, 10);
    return isdigit((unsigned char)*text) && !*end;
}

// A process's first thread has the process's id, so a bare number means the thread.
static bool thread_matches(const struct timeline_catalog *catalog,
                           const struct timeline_thread *thread, const char *which)
{
    uint64_t id;
    if (parse_number(which, &id))
        return thread->tid == id;
    if (!strncmp(which, "pid:", 4) && parse_number(which + 4, &id))
        return catalog->processes[thread->process].pid == id;
    return !strcmp(which, thread->name) || fnmatch(which, thread->name, 0) == 0;
}

static struct error *select_threads(struct reading *reading)
{
    struct reading_request *request = reading->request;
    if (!request->threads.count)
        return NULL;
    const struct timeline_catalog *catalog = timeline_catalog(reading->timeline);
    request->thread_flags = xcalloc(catalog->thread_count, sizeof(bool));
    vector_for_each (which, &request->threads) {
        bool found = false;
        for (size_t i = 0; i < catalog->thread_count; i++)
            if (thread_matches(catalog, &catalog->threads[i], *which))
                found = request->thread_flags[i] = true;
        if (!found)
            return error_create("--thread: no thread matches '%s'. List them with: ticktrail info "
                                "--all %s",
                                *which, catalog->sources[0].path);
    }
    reading->selection.threads = request->thread_flags;
    return NULL;
}

// Trails with none of the ranks were never opened, but one trail may hold several workers.
static void select_ranks(struct reading *reading)
{
    struct reading_request *request = reading->request;
    const struct timeline_catalog *catalog = timeline_catalog(reading->timeline);
    for (size_t i = 0; request->ranks.runs.count && i < catalog->thread_count; i++) {
        const struct timeline_process *process = &catalog->processes[catalog->threads[i].process];
        if (process->has_rank && rank_set_has(&request->ranks, process->rank))
            continue;
        if (!request->thread_flags) {
            request->thread_flags = xcalloc(catalog->thread_count, sizeof(bool));
            memset(request->thread_flags, true, catalog->thread_count);
        }
        request->thread_flags[i] = false;
    }
    reading->selection.threads = request->thread_flags;
}

struct interval {
    uint64_t start_ns, end_ns;
};

struct range_search {
    bool *wanted; // for each name
    uint64_t ordinal, found;
    VECTOR(struct interval) earliest;
};

static int compare_intervals(const void *left, const void *right)
{
    const struct interval *a = left, *b = right;
    return a->start_ns != b->start_ns ? COMPARE(a->start_ns, b->start_ns)
                                      : COMPARE(b->end_ns, a->end_ns);
}

// Ranges arrive as they end and thread by thread, so the nth to start is known only at the end.
static void note_range(struct range_search *search, uint64_t start_ns, uint64_t end_ns)
{
    search->found++;
    *vector_push(&search->earliest) = (struct interval){ start_ns, end_ns };
    if (search->earliest.count / 2 > search->ordinal) {
        vector_sort(&search->earliest, compare_intervals);
        search->earliest.count = search->ordinal;
    }
}

static void search_leave(void *context, struct timeline_stack *stack, uint64_t end_ns,
                         const struct timeline_details *details)
{
    (void)details;
    struct range_search *search = context;
    const struct timeline_frame *frame = &stack->frames[stack->depth - 1];
    if (search->wanted[frame->name] && !(frame->flags & FRAME_INHERITED))
        note_range(search, frame->start_ns, end_ns);
}

static void search_span(void *context, const struct timeline_span *span)
{
    struct range_search *search = context;
    if (search->wanted[span->name])
        note_range(search, span->start_ns, span->end_ns);
}

static bool want_ranges(const struct timeline_catalog *catalog, const char *text, bool *wanted)
{
    bool any = false;
    for (size_t i = 0; i < catalog->name_count; i++)
        if (catalog->names[i].kind == NAME_RANGE && !strcmp(catalog->names[i].text, text))
            any = wanted[i] = true;
    return any;
}

static void set_window(struct reading *reading, uint64_t from_ns, uint64_t to_ns)
{
    // A window that reaches the end is left open, so that what was unfinished there shows as such.
    reading->selection.from_ns = from_ns;
    reading->selection.to_ns = to_ns < timeline_catalog(reading->timeline)->end_ns ? to_ns : 0;
}

static struct error *select_range(struct reading *reading)
{
    const struct timeline_catalog *catalog = timeline_catalog(reading->timeline);
    autofree char *name = xstrdup(reading->request->range);
    autofree bool *wanted = xcalloc(catalog->name_count, sizeof(bool));
    struct range_search search = { .wanted = wanted, .ordinal = 1 };

    // A range may be called "step#3" itself.
    bool known = want_ranges(catalog, name, wanted);
    char *suffix = strrchr(name, '#');
    uint64_t ordinal;
    bool numbered = !known && suffix && parse_number(suffix + 1, &ordinal);
    if (numbered) {
        if (!ordinal)
            return error_create("--range: '%s' is before the first, which is #1", name);
        search.ordinal = ordinal;
        *suffix = '\0';
        known = want_ranges(catalog, name, wanted);
    }

    // Every thread is searched: --thread may ask what others did during one thread's range.
    struct timeline_selection all = { .times = TIMES_RAW, .activity = "finding the range" };
    struct timeline_visitor visitor = { .context = &search,
                                        .leave = search_leave,
                                        .span = search_span };
    struct error *error = known ? timeline_read(reading->timeline, &all, &visitor) : NULL;
    if (!error && !search.earliest.items) {
        error = error_create("--range: no range is named '%s'. List them with: ticktrail report %s",
                             name, catalog->sources[0].path);
    } else if (!error && search.found < search.ordinal) {
        error = error_create("--range: there is no '%s': the last is #%llu",
                             reading->request->range, (unsigned long long)search.found);
    } else if (!error) {
        vector_sort(&search.earliest, compare_intervals);
        struct interval range = search.earliest.items[search.ordinal - 1];
        set_window(reading, range.start_ns,
                   range.end_ns > range.start_ns ? range.end_ns : range.start_ns + 1);
        if (!numbered && search.found > 1)
            say("taking the first of %s ranges named '%s'. Choose another with --range '%s#2'",
                format_count(search.found).text, name, name);
    }
    vector_deinit(&search.earliest);
    return error;
}

static struct error *select_window(struct reading *reading)
{
    const struct reading_request *request = reading->request;
    if (request->range)
        return select_range(reading);
    const struct timeline_catalog *catalog = timeline_catalog(reading->timeline);
    uint64_t length_ns = catalog->end_ns - catalog->start_ns;
    if (request->from_ns && request->from_ns >= length_ns)
        return error_create("--from %s is past the end of the trail, which lasts %s", request->from,
                            format_duration(length_ns).text);
    set_window(reading, request->from_ns ? catalog->start_ns + request->from_ns : 0,
               request->to ? catalog->start_ns + request->to_ns : catalog->end_ns);
    return NULL;
}

static enum device_times select_times(const struct reading_request *request)
{
    if (request->raw_times)
        return TIMES_RAW;
    const char *strict = getenv("TICKTRAIL_STRICT_TIMES");
    return request->strict_times || (strict && *strict && strcmp(strict, "0") != 0)
               ? TIMES_STRICT
               : TIMES_REPAIRED;
}

struct error *reading_open(struct reading *reading, char **paths, int path_count)
{
    if (path_count < 1)
        return error_create("no trail was given");
    reading->selection.times = select_times(request_of(reading));
    const struct rank_set *ranks = &reading->request->ranks;
    struct error *error = timeline_open_any((const char *const *)paths, (size_t)path_count,
                                            ranks->runs.count ? ranks : NULL, &reading->timeline);
    if (error || (error = select_threads(reading)))
        return error;
    select_ranks(reading);
    const struct reading_request *request = reading->request;
    if (reading->compares_times || request->from || request->to || request->range)
        error = timeline_refine_clock(reading->timeline);
    return error ? error : select_window(reading);
}

// Busy threads write their events sooner than quiet ones, so a cut takes more from the quiet.
static char *describe_extent(const struct timeline_source *source)
{
    struct short_text length = format_duration(source->end_ns - source->start_ns);
    if (source->whole_until_ns >= source->end_ns)
        return xasprintf("it holds the first %s, with every thread whole", length.text);
    if (source->whole_until_ns <= source->start_ns)
        return xasprintf("it holds the first %s, but no thread is sure to be whole: quiet ones may "
                         "be missing",
                         length.text);
    return xasprintf("it holds the first %s. Every thread is whole up to %s, and only busy ones "
                     "after that",
                     length.text, format_duration(source->whole_until_ns - source->start_ns).text);
}

static bool needs_warning(const struct timeline_source *source)
{
    return source->damaged_chunks || source->ending == ENDING_MAX_SIZE ||
           source->ending == ENDING_NONE;
}

static void warn_of(const struct timeline_source *source)
{
    if (source->damaged_chunks)
        say("%s has %s damaged chunk%s: everything else was read", source->path,
            format_count(source->damaged_chunks).text, source->damaged_chunks == 1 ? "" : "s");
    autofree char *extent = describe_extent(source);
    if (source->ending == ENDING_MAX_SIZE)
        say("%s reached its size limit: %s", source->path, extent);
    else if (source->ending == ENDING_NONE)
        say("%s was cut short or is still being written: %s", source->path, extent);
}

void reading_warn(const struct reading *reading)
{
    const struct timeline_catalog *catalog = timeline_catalog(reading->timeline);
    size_t count = 0;
    for (size_t i = 0; i < catalog->unreadable_count; i++)
        if (count++ < MAX_WARNINGS)
            say("%s", catalog->unreadable[i]);
    for (size_t i = 0; i < catalog->source_count; i++)
        if (needs_warning(&catalog->sources[i]) && count++ < MAX_WARNINGS)
            warn_of(&catalog->sources[i]);
    if (count > MAX_WARNINGS)
        say("%s more trails are cut, damaged or unreadable: ticktrail info --all lists them",
            format_count(count - MAX_WARNINGS).text);
    uint64_t missing_count = rank_set_count(&catalog->missing_ranks);
    autofree char *missing = rank_set_text(&catalog->missing_ranks, MAX_NAMED_RUNS);
    if (missing_count)
        say("there is no trail of rank%s %s: the rest of the job was read",
            missing_count == 1 ? "" : "s", missing);
}

void reading_deinit(struct reading *reading)
{
    if (reading->timeline)
        timeline_close(reading->timeline);
    if (reading->request) {
        vector_deinit(&reading->request->threads);
        rank_set_deinit(&reading->request->ranks);
        free(reading->request->thread_flags);
        free(reading->request);
    }
    *reading = (struct reading){ 0 };
}
