// Tells change from noise.
#include "report/diff/diff.h"
#include "report/diff/student.h"

#include <math.h>

// That two sets of runs of one program show something as slower. All the tests share it.
#define FALSE_ALARM_CHANCE 0.02

enum {
    FEWEST_PACE_SETTERS = 5,
    // One stalled run moves its side's mean by one standard error, however long the stall.
    FEWEST_STANDARD_ERRORS = 2,
    NORMAL_FREEDOM = 1000, // at which Student's distribution is as good as normal
};

static const struct change unknown_change = { .size = NAN, .noise = NAN };

struct judge {
    const struct diff *diff;
    double spread_limit; // in standard errors, for a spread that the runs show; or NAN
    double count_limit;  // the same for the known spread of a count of samples
    double *paces;       // how slow the machine was in each run, or NULL
    double *values;      // one for each run
};

static void take_means(const struct judge *judge, const double *values, double ret[SIDE_COUNT])
{
    const struct diff *diff = judge->diff;
    double sums[SIDE_COUNT] = { 0 };
    for (size_t i = 0; i < diff->runs.count; i++)
        sums[diff->runs.items[i].side] += values[i];
    for (size_t side = 0; side < SIDE_COUNT; side++)
        ret[side] = sums[side] / (double)diff->run_counts[side];
}

// The largest difference of the means that the spread of the runs explains, or NAN if that is not
// known. Noise is taken to multiply, and to be the same share of the time on both sides.
static double explained_by_spread(const struct judge *judge, const double *values,
                                  const double means[SIDE_COUNT], double weight)
{
    const struct diff *diff = judge->diff;
    if (diff->runs.count <= SIDE_COUNT)
        return NAN;
    double shares = 0, squared_error = 0;
    for (size_t i = 0; i < diff->runs.count; i++) {
        enum side side = diff->runs.items[i].side;
        double square = pow(values[i] - means[side], 2), count = (double)diff->run_counts[side];
        shares += square > 0 ? square / pow(means[side], 2) : 0;
        squared_error += count > 1 ? square / (count * (count - 1)) : 0;
    }
    double limit = judge->spread_limit * sqrt(weight * shares / (double)(diff->runs.count - 2));
    double share = fabs(expm1(means[SIDE_NEW] < means[SIDE_OLD] ? -limit : limit));
    return fmax(share * means[SIDE_OLD], FEWEST_STANDARD_ERRORS * sqrt(squared_error));
}

// `samples` is their mean number in a run, or 0 for exact times.
static struct change measure_change(const struct judge *judge, const double *values, double samples)
{
    const struct diff *diff = judge->diff;
    double means[SIDE_COUNT];
    take_means(judge, values, means);
    double old = means[SIDE_OLD], rise = means[SIDE_NEW] - old;
    double weight = 1 / (double)diff->run_counts[SIDE_OLD] + 1 / (double)diff->run_counts[SIDE_NEW];
    double noise = explained_by_spread(judge, values, means, weight);
    if (samples > 0)
        noise = fmax(noise, judge->count_limit * (old + rise / 2) * sqrt(weight / samples));
    return (struct change){ rise ? rise / old : 0, noise / old, fabs(rise) <= noise };
}

static enum verdict verdict_of(const struct judge *judge, struct change change)
{
    if (change.is_within_noise || fabs(change.size) <= judge->diff->request.least_change)
        return VERDICT_SAME;
    return change.size > 0 ? VERDICT_SLOWER : VERDICT_FASTER;
}

static const double *values_of(struct judge *judge, const struct diff_name *name, bool calls)
{
    for (size_t i = 0; i < name->runs.count; i++)
        judge->values[i] = (double)(calls ? name->runs.items[i].calls : name->runs.items[i].ns);
    return judge->values;
}

static struct diff_row judge_name(struct judge *judge, const struct diff_name *name)
{
    struct diff_row row = { .kind = name->kind, .name = name->text, .paced = unknown_change };
    take_means(judge, values_of(judge, name, true), row.calls);
    take_means(judge, values_of(judge, name, false), row.ns);
    if (!name->is_on[SIDE_OLD] || !name->is_on[SIDE_NEW]) {
        row.plain = row.paced;
        row.verdict = name->is_on[SIDE_NEW] ? VERDICT_NEW : VERDICT_GONE;
        return row;
    }
    double samples = name->is_sampled ? (row.calls[SIDE_OLD] + row.calls[SIDE_NEW]) / 2 : 0;
    row.plain = measure_change(judge, judge->values, samples);
    row.verdict = verdict_of(judge, row.plain);
    if (!judge->paces || name->kind != NAME_FUNCTION)
        return row;

    for (size_t i = 0; i < name->runs.count; i++)
        judge->values[i] /= judge->paces[i];
    row.paced = measure_change(judge, judge->values, samples);
    enum verdict paced = verdict_of(judge, row.paced);
    // Or a function would be slower because the others got faster.
    bool times_agree = paced == verdict_of(judge, (struct change){ .size = row.plain.size });
    row.goes_by_pace = row.verdict == VERDICT_SAME && paced != VERDICT_SAME && times_agree;
    if (row.goes_by_pace)
        row.verdict = paced;
    return row;
}

static int compare_doubles(const void *left, const void *right)
{
    return COMPARE(*(const double *)left, *(const double *)right);
}

static bool sets_pace(const struct diff_name *name)
{
    vector_for_each (figures, &name->runs)
        if (!figures->ns)
            return false;
    return name->kind == NAME_FUNCTION;
}

// A run's pace is the median, over functions, of their time in it against their time in all runs.
// NULL if that would say nothing, or if the change of pace is itself what happened.
static double *find_paces(const struct judge *judge, const struct diff_name *const *names,
                          size_t name_count)
{
    size_t run_count = judge->diff->runs.count, setter_count = 0;
    autofree double *ratios = xcalloc(run_count * name_count, sizeof(double));
    for (size_t i = 0; i < name_count; i++) {
        if (!sets_pace(names[i]))
            continue;
        double sum = 0;
        vector_for_each (figures, &names[i]->runs)
            sum += (double)figures->ns;
        for (size_t run = 0; run < run_count; run++)
            ratios[run * name_count + setter_count] = (double)names[i]->runs.items[run].ns / sum;
        setter_count++;
    }
    if (setter_count < FEWEST_PACE_SETTERS)
        return NULL;
    double *paces = xcalloc(run_count, sizeof(double));
    for (size_t run = 0; run < run_count; run++) {
        double *sorted = ratios + run * name_count;
        qsort(sorted, setter_count, sizeof(double), compare_doubles);
        paces[run] = (sorted[(setter_count - 1) / 2] + sorted[setter_count / 2]) / 2;
    }
    if (measure_change(judge, paces, 0).is_within_noise)
        return paces;
    free(paces);
    return NULL;
}

static struct diff_row judge_whole(struct judge *judge)
{
    struct diff_row row = { .name = "", .calls = { 1, 1 }, .paced = unknown_change };
    for (size_t i = 0; i < judge->diff->runs.count; i++)
        judge->values[i] = (double)judge->diff->runs.items[i].length_ns;
    take_means(judge, judge->values, row.ns);
    row.plain = measure_change(judge, judge->values, 0);
    row.verdict = verdict_of(judge, row.plain);
    return row;
}

static int compare_rows(const void *left, const void *right)
{
    const struct diff_row *a = left, *b = right;
    int order = a->kind != b->kind ? COMPARE(a->kind, b->kind) : COMPARE(a->verdict, b->verdict);
    if (!order)
        order = COMPARE(fabs(b->ns[SIDE_NEW] - b->ns[SIDE_OLD]),
                        fabs(a->ns[SIDE_NEW] - a->ns[SIDE_OLD]));
    return order ? order : strcmp(a->name, b->name);
}

// Hooks slow functions down, so a traced side and one that is not have nothing in common.
static struct error *choose_figures(struct diff *diff)
{
    const struct diff_run *timed = NULL, *untimed = NULL, *sampled = NULL, *unsampled = NULL;
    const struct diff_run *counted = NULL;
    vector_for_each (run, &diff->runs) {
        *(run->has_timed_functions ? &timed : &untimed) = run;
        *(run->has_samples ? &sampled : &unsampled) = run;
        counted = run->has_untimed_functions ? run : counted;
    }
    diff->is_sampled = diff->request.samples || untimed;
    if (diff->request.samples && !sampled)
        return error_create("--samples: no trail has any. Record without --sampler off");
    if (timed && untimed && !diff->request.samples)
        return error_create("%s has timed calls and %s has not. Build and record both alike, or "
                            "compare their samples with --samples",
                            timed->path, untimed->path);
    if (counted && !sampled)
        say("functions are not compared: %s did not time them all, and has no samples to stand in",
            counted->path);
    if (diff->is_sampled && sampled && unsampled)
        say("%s has samples and %s has none, so it counts as spending no time in functions",
            sampled->path, unsampled->path);
    return NULL;
}

static double larger_mean(const struct judge *judge, const double *values)
{
    double means[SIDE_COUNT];
    take_means(judge, values, means);
    return fmax(means[SIDE_OLD], means[SIDE_NEW]);
}

// A GPU program's start can take far longer than all its kernels, so they have a measure of their
// own.
static double least_compared_ns(struct judge *judge, bool on_device)
{
    const struct diff *diff = judge->diff;
    for (size_t i = 0; i < diff->runs.count; i++) {
        const struct diff_run *run = &diff->runs.items[i];
        judge->values[i] =
            on_device ? (double)run->device_ns : (double)run->length_ns * (double)run->rank_count;
    }
    return diff->request.least_share * larger_mean(judge, judge->values);
}

struct error *diff_compare(struct diff *diff, struct diff_request request)
{
    diff->request = request;
    struct error *error = choose_figures(diff);
    if (error)
        return error;
    vector_for_each (run, &diff->runs)
        diff->run_counts[run->side]++;
    vector_for_each (name, &diff->names)
        vector_extend_to(&name->runs, diff->runs.count);
    diff_charge_callers(diff);

    autofree double *values = xcalloc(diff->runs.count, sizeof(double));
    struct judge judge = { .diff = diff, .values = values };
    double least_host_ns = least_compared_ns(&judge, false);
    double least_device_ns = least_compared_ns(&judge, true);
    autofree const struct diff_name **compared =
        xcalloc(diff->names.count, sizeof(const struct diff_name *));
    size_t count = 0;
    vector_for_each (name, &diff->names) {
        double most_ns = larger_mean(&judge, values_of(&judge, name, false));
        bool on_device = name->kind == NAME_KERNEL || name->kind == NAME_COPY;
        if (most_ns > 0 && most_ns >= (on_device ? least_device_ns : least_host_ns) &&
            (name->kind != NAME_FUNCTION || name->is_sampled == diff->is_sampled))
            compared[count++] = name;
    }

    // Each row has up to two tests, and only half of a test's false alarms say "slower".
    double chance = FALSE_ALARM_CHANCE / (double)(count + 1);
    judge.spread_limit =
        diff->runs.count > SIDE_COUNT ? student_limit(diff->runs.count - 2, chance) : NAN;
    judge.count_limit = student_limit(NORMAL_FREEDOM, chance);
    autofree double *paces = find_paces(&judge, compared, count);
    judge.paces = paces;
    diff->whole = judge_whole(&judge);
    diff->slower_count = diff->whole.verdict == VERDICT_SLOWER;
    for (size_t i = 0; i < count; i++) {
        struct diff_row row = judge_name(&judge, compared[i]);
        diff->slower_count += row.verdict == VERDICT_SLOWER;
        *vector_push(&diff->rows) = row;
    }
    vector_sort(&diff->rows, compare_rows);
    return NULL;
}
