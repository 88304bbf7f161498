#include "cli/shake.h"

#include "base/new_file.h"
#include "base/text.h"
#include "cli/reduce.h"
#include "cli/shake_run.h"
#include "report/layout.h"

#include <inttypes.h>

enum {
    DEFAULT_SEEDS = 30,
    MAX_REDUCING_RUNS = 200,
    REPLAYS = 3,
};

// By seed, in turn. A delay must outlast the race's margin, but long ones are slow.
static const uint64_t longest_delays_ns[] = { 500000, 5000, 50000 };

struct search {
    struct shake_runner *runner;
    struct shake_pattern all; // with every point that a run has reached
    unsigned last_run;        // that the reduction may have
    struct error *error;
};

static int compare_identity(const void *left, const void *right)
{
    const struct shake_point *a = left, *b = right;
    int order = strcmp(a->kernel, b->kernel);
    return order ? order : COMPARE(a->offset, b->offset);
}

static int compare_preference(const void *left, const void *right)
{
    const struct shake_point *a = left, *b = right;
    return a->kind != b->kind ? COMPARE(a->kind, b->kind) : compare_identity(a, b);
}

static void merge_points(struct shake_pattern *pattern)
{
    vector_sort(&pattern->points, compare_identity);
    size_t kept = 0;
    vector_for_each (point, &pattern->points) {
        if (kept && !compare_identity(point, &pattern->points.items[kept - 1])) {
            free(point->kernel);
            free(point->place);
        } else {
            pattern->points.items[kept++] = *point;
        }
    }
    pattern->points.count = kept;
    vector_sort(&pattern->points, compare_preference);
}

// Delays every point. It returns whether the search is over.
static bool explore(struct search *search, bool *ret_has_failed)
{
    struct shake_pattern everywhere = { .seed = search->all.seed,
                                        .longest_delay_ns = search->all.longest_delay_ns };
    search->error =
        shake_run(search->runner, &everywhere, KEEP_ALWAYS, &search->all, ret_has_failed);
    merge_points(&search->all);
    return *ret_has_failed || search->error || search->runner->interruption;
}

// The points' texts are borrowed: deinit only the vector.
static struct shake_pattern part_of(const struct shake_pattern *all, const bool *chosen)
{
    struct shake_pattern part = { .seed = all->seed, .longest_delay_ns = all->longest_delay_ns };
    for (size_t i = 0; i < all->points.count; i++)
        if (chosen[i])
            *vector_push(&part.points) = all->points.items[i];
    return part;
}

static enum trial try_points(void *context, const bool *chosen)
{
    struct search *search = context;
    if (search->error || search->runner->interruption ||
        search->runner->run_count >= search->last_run)
        return TRIAL_REFUSED;
    struct shake_pattern part = part_of(&search->all, chosen);
    bool has_failed;
    search->error = shake_run(search->runner, &part, KEEP_FAILURE, NULL, &has_failed);
    vector_deinit(&part.points);
    if (search->error || search->runner->interruption)
        return TRIAL_REFUSED;
    return has_failed ? TRIAL_FAILED : TRIAL_PASSED;
}

static struct error *save(const char *path, const struct shake_pattern *pattern)
{
    struct error *error = shake_pattern_write(path, pattern);
    if (error)
        error->errno_value = 0;
    return error;
}

static struct error *reduce_and_save(struct search *search, const char *path)
{
    size_t count = search->all.points.count;
    autofree bool *chosen = memset(xcalloc(count, sizeof(*chosen)), true, count);
    unsigned first_run = search->runner->run_count;
    search->last_run = first_run + MAX_REDUCING_RUNS;
    bool is_least = reduce(chosen, count, try_points, search);
    struct shake_pattern part = part_of(&search->all, chosen);
    struct error *error = save(path, &part);
    say("%s %zu of %s after %s", is_least ? "reduced to" : "stopped reducing at", part.points.count,
        format_counted(count, "delay point").text,
        format_counted(search->runner->run_count - first_run, "run").text);
    vector_deinit(&part.points);

    // A command that fails by chance reduces to points that mean nothing.
    unsigned replays = 0, failures = 0;
    search->last_run = search->runner->run_count + REPLAYS;
    for (enum trial trial; !error && (trial = try_points(search, chosen)) != TRIAL_REFUSED;
         replays++)
        failures += trial == TRIAL_FAILED;
    if (replays)
        say("that pattern failed in %u of %s%s", failures, format_counted(replays, "more run").text,
            failures ? "" : ", so the failure may not depend on its points");
    if (!error)
        return search->error;
    error_destroy(search->error);
    return error;
}

static struct error *follow_failure(struct search *search)
{
    const char *trail = search->runner->request->record.options.path;
    const struct shake_pattern *all = &search->all;
    bool has_usual_name = !strcmp(path_extension(trail), ".trail");
    autofree char *path = xasprintf(
        "%.*s.shake", (int)(has_usual_name ? path_extension(trail) - trail : (long)strlen(trail)),
        trail);
    struct error *error =
        save(path, &(struct shake_pattern){ .seed = all->seed,
                                            .longest_delay_ns = all->longest_delay_ns });
    if (error)
        return error;
    autofree char *word = text_for_shell(path);
    say("the command failed with seed %" PRIu64 " and delays of up to %s. Replay it with "
        "--shake-replay %s",
        all->seed, format_duration(all->longest_delay_ns).text, word);
    if (shake_pattern_fits(all))
        return reduce_and_save(search, path);
    say("the pattern is not reduced, since it has over %d points or %d kernels. Select fewer with "
        "--kernel",
        SHAKE_MAX_POINTS, SHAKE_MAX_KERNELS);
    return NULL;
}

static struct error *try_seeds(struct search *search, uint64_t first_seed, uint64_t seed_count)
{
    // This run also finds the points, which one that crashes might not report.
    bool has_failed;
    if (explore(search, &has_failed)) {
        if (has_failed && !search->error)
            say("the command fails with no delays, so there is nothing to search for");
        return search->error;
    }
    if (!search->all.points.count) {
        say("nothing to shake: no selected kernel reached a barrier, an atomic or shared memory");
        return NULL;
    }
    for (uint64_t i = 0; i < seed_count; i++) {
        uint64_t seed = search->all.seed = first_seed + i;
        search->all.longest_delay_ns = longest_delays_ns[seed % COUNT_OF(longest_delays_ns)];
        if (explore(search, &has_failed))
            return has_failed && !search->error ? follow_failure(search) : search->error;
    }
    say("the command passed with %s at %s. For more, use --shake-seed %" PRIu64,
        format_counted(seed_count, "seed").text,
        format_counted(search->all.points.count, "delay point").text, first_seed + seed_count);
    return NULL;
}

struct error *shake_search(struct inspect_request *request, int *ret_wait_status)
{
    if (request->record.options.place.launcher)
        return error_create("--shake runs its command many times, so it must start the launcher: "
                            "ticktrail inspect --shake -- mpirun ...");
    struct shake_runner runner;
    shake_runner_init(&runner, request);
    struct search search = { .runner = &runner };
    struct error *error =
        try_seeds(&search, settings_number(request->settings, "shake-seed", 1),
                  settings_number(request->settings, "shake-runs", DEFAULT_SEEDS));
    shake_pattern_deinit(&search.all);
    shake_runner_deinit(&runner);
    // A trail at that path is then an earlier command's.
    if (!runner.has_kept)
        inspect_request_set(request, "no-report", "1");
    if (!error && !runner.interruption)
        say("%s has the last run%s, of %u in all", request->record.options.path,
            runner.kept_wait_status ? " that failed" : "", runner.run_count);
    *ret_wait_status = runner.interruption ? runner.interruption : runner.kept_wait_status;
    return error;
}
