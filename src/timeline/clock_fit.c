// The unknowns are a clock's offset at each moment at which it came to or left a meeting. Meetings
// limit the differences between clocks, and the greatest drift limits those along one clock. The
// least and greatest solutions enclose the truth, however the clocks wander, and so give the
// uncertainty. A smooth course is then drawn between them, and bent where a meeting demands it.
#include "timeline/clock_fit.h"

#include "timeline/clock_course.h"
#include "timeline/constraints.h"

#include <sys/param.h>

// The first is for two crystals that are each out by 100 ppm. The others are tried if it cannot be.
static const double max_drifts[] = { 200e-6, 1000e-6, 5000e-6, 25000e-6 };

struct point {
    uint64_t time_ns;
    int64_t limit; // of its constraint with the meeting
    float slack_ns;
    uint32_t clock, meeting;
    bool is_leaving;
};

// The values are the points' offsets, then the meetings' moments, then the reference's one offset.
struct fit {
    struct job_clock *clock;
    VECTOR(struct point) points; // by clock and time
    size_t *starts;              // of each clock's points, and then their count
    uint64_t *times;             // of the points
    uint32_t reference;
    struct constraints constraints;
    int64_t *least, *greatest, *offsets;
    float *least_slacks, *greatest_slacks;
};

static int compare_attendances(const void *left, const void *right)
{
    const struct attendance *a = left, *b = right;
    return a->id != b->id ? COMPARE(a->id, b->id) : COMPARE(a->clock, b->clock);
}

static int compare_points(const void *left, const void *right)
{
    const struct point *a = left, *b = right;
    return a->clock != b->clock       ? COMPARE(a->clock, b->clock)
           : a->time_ns != b->time_ns ? COMPARE(a->time_ns, b->time_ns)
                                      : COMPARE(a->meeting, b->meeting);
}

// It proves nothing if an end is missing, or if ranks on one clock show that it was no meeting.
static void add_meeting(struct fit *fit, const struct attendance *parts, size_t count)
{
    uint64_t base_ns = 0;
    bool has_left = false;
    for (size_t i = 0; i < count; i++) {
        base_ns = MAX(base_ns, parts[i].came_ns);
        has_left |= parts[i].left_ns != 0;
        if (parts[i].left_ns && parts[i].left_ns < parts[i].came_ns + MIN_TRANSIT_NS)
            return;
    }
    if (count < 2 || !base_ns || !has_left)
        return;
    uint32_t meeting = (uint32_t)fit->clock->meeting_count++;
    for (const struct attendance *part = parts; part < parts + count; part++) {
        float waited_ns = part->left_ns ? (float)(part->left_ns - part->came_ns) : 0;
        if (part->came_ns)
            *vector_push(&fit->points) =
                (struct point){ part->came_ns, (int64_t)(base_ns - part->came_ns),
                                waited_ns,     part->clock,
                                meeting,       false };
        if (part->left_ns)
            *vector_push(&fit->points) = (struct point){
                part->left_ns,     (int64_t)(part->left_ns - base_ns - MIN_TRANSIT_NS),
                part->lingered_ns, part->clock,
                meeting,           true
            };
    }
}

static void list_points(struct fit *fit, const struct meetings *meetings)
{
    size_t count = meetings->all.count;
    autofree struct attendance *parts = xcalloc(count, sizeof(*parts));
    for (size_t i = 0; i < count; i++)
        parts[i] = meetings->all.items[i];
    qsort(parts, count, sizeof(*parts), compare_attendances);
    for (size_t first = 0, end = 0; first < count; first = end) {
        while (end < count && parts[end].id == parts[first].id)
            end++;
        add_meeting(fit, parts + first, end - first);
    }
    vector_sort(&fit->points, compare_points);
    vector_for_each (point, &fit->points)
        fit->starts[point->clock + 1]++;
    for (size_t i = 0; i < fit->clock->host_count; i++)
        fit->starts[i + 1] += fit->starts[i];
}

// The first clock that both sent and received, or else the first that did either.
static uint32_t choose_reference(const struct fit *fit)
{
    for (size_t i = 1; i < fit->points.count; i++) {
        const struct point *point = &fit->points.items[i];
        if (point->clock == point[-1].clock && point->is_leaving != point[-1].is_leaving)
            return point->clock;
    }
    return fit->points.count ? fit->points.items[0].clock : 0;
}

static void list_constraints(struct fit *fit)
{
    struct constraints *constraints = &fit->constraints;
    constraints->all.count = 0;
    for (uint32_t i = 0; i < fit->points.count; i++) {
        const struct point *point = &fit->points.items[i];
        uint32_t own = point->clock == fit->reference ? constraints->value_count - 1 : i;
        uint32_t meeting = (uint32_t)fit->points.count + point->meeting;
        *vector_push(&constraints->all) =
            (struct constraint){ point->is_leaving ? own : meeting,
                                 point->is_leaving ? meeting : own, point->limit, point->slack_ns };
        if (point->clock == fit->reference || i == fit->starts[point->clock])
            continue;
        uint64_t step_ns = point->time_ns - point[-1].time_ns;
        int64_t limit = (int64_t)((double)step_ns * fit->clock->max_drift) + (step_ns > 0);
        *vector_push(&constraints->all) = (struct constraint){ i - 1, i, limit, (float)limit };
        *vector_push(&constraints->all) = (struct constraint){ i, i - 1, limit, (float)limit };
    }
}

// Its count is 0 for the reference, and for a clock that was at no meeting.
static struct course course_of(const struct fit *fit, uint32_t clock)
{
    size_t first = fit->starts[clock];
    return (struct course){
        .host = &fit->clock->hosts[clock],
        .max_drift = fit->clock->max_drift,
        .count = clock == fit->reference ? 0 : fit->starts[clock + 1] - first,
        .times = fit->times + first,
        .least = fit->least + first,
        .greatest = fit->greatest + first,
        .least_slacks = fit->least_slacks + first,
        .greatest_slacks = fit->greatest_slacks + first,
        .offsets = fit->offsets + first,
    };
}

static void reset(const struct fit *fit, int64_t *values, size_t from, int64_t unbounded)
{
    size_t reference = fit->constraints.value_count - 1;
    for (size_t i = from; i < reference; i++)
        values[i] = unbounded;
    values[reference] = 0;
}

// The mean of two solutions is one too. Of the nearest below and above the course, it is the course
// itself wherever that was right already.
static bool bend_course(struct fit *fit)
{
    size_t count = fit->points.count;
    autofree int64_t *above = xcalloc(fit->constraints.value_count, sizeof(*above));
    memcpy(above, fit->offsets, count * sizeof(*above));
    reset(fit, fit->offsets, count, UNBOUNDED);
    reset(fit, above, count, -UNBOUNDED);
    if (!constraints_lower(&fit->constraints, fit->offsets, NULL) ||
        !constraints_raise(&fit->constraints, above, NULL))
        return false;
    for (size_t i = 0; i < count; i++)
        fit->offsets[i] += (above[i] - fit->offsets[i]) / 2;
    return true;
}

static bool solve(struct fit *fit)
{
    list_constraints(fit);
    reset(fit, fit->greatest, 0, UNBOUNDED);
    reset(fit, fit->least, 0, -UNBOUNDED);
    if (!constraints_lower(&fit->constraints, fit->greatest, fit->greatest_slacks) ||
        !constraints_raise(&fit->constraints, fit->least, fit->least_slacks))
        return false;
    for (uint32_t clock = 0; clock < fit->clock->host_count; clock++) {
        struct course course = course_of(fit, clock);
        if (course.count)
            course_draw(&course);
    }
    return bend_course(fit);
}

static void conclude(const struct fit *fit, uint32_t clock, struct clock_map *correction)
{
    struct course course = course_of(fit, clock);
    struct boot_clock *host = course.host;
    bool is_fitted = course.count && !fit->clock->is_contradictory;
    host->basis = clock == fit->reference ? BASIS_REFERENCE
                  : is_fitted             ? course_basis(&course)
                                          : BASIS_WALL;
    host->uncertainty_ns = clock == fit->reference ? 0 : UNCERTAINTY_UNKNOWN;
    host->typical_uncertainty_ns = host->uncertainty_ns;
    if (host->basis != BASIS_MESSAGES)
        host->drift = 0;
    clock_map_deinit(correction);
    *correction = (struct clock_map){ 0 };
    if (is_fitted)
        course_finish(&course, correction);
}

void clock_fit(const struct meetings *meetings, struct job_clock *clock,
               struct clock_map *corrections)
{
    autofree size_t *starts = xcalloc(clock->host_count + 1, sizeof(*starts));
    struct fit fit = { .clock = clock, .starts = starts };
    clock->meeting_count = 0;
    list_points(&fit, meetings);
    autofree uint64_t *times = fit.times = xcalloc(fit.points.count, sizeof(*times));
    for (size_t i = 0; i < fit.points.count; i++)
        times[i] = fit.points.items[i].time_ns;
    fit.reference = choose_reference(&fit);
    size_t count = fit.points.count + clock->meeting_count + 1;
    fit.constraints.value_count = (uint32_t)count;
    autofree int64_t *values = xcalloc(3 * count, sizeof(*values));
    fit.least = values;
    fit.greatest = values + count;
    fit.offsets = values + 2 * count;
    autofree float *slacks = xcalloc(2 * count, sizeof(*slacks));
    fit.least_slacks = slacks;
    fit.greatest_slacks = slacks + count;

    clock->is_contradictory = true;
    for (size_t i = 0; i < COUNT_OF(max_drifts) && clock->is_contradictory; i++) {
        clock->max_drift = max_drifts[i];
        clock->is_contradictory = !solve(&fit);
    }
    for (uint32_t i = 0; i < clock->host_count; i++)
        conclude(&fit, i, &corrections[i]);
    vector_deinit(&fit.constraints.all);
    vector_deinit(&fit.points);
}
