// The unknowns are a clock's offset at each moment at which it came to or left a meeting. Meetings
// limit the differences between clocks, and the greatest drift limits those along one clock. The
// least and greatest solutions enclose the truth, however the clocks wander, and so give the
// uncertainty. A smooth course is then drawn between them, and bent where a meeting demands it.
#include "timeline/clock_fit.h"

#include "timeline/constraints.h"

#include <math.h>
#include <sys/param.h>

enum {
    // No message is this quick, and it covers the tolerance and all later rounding at both ends.
    MIN_TRANSIT_NS = 16,
    TOLERANCE_NS = 2,
    STRETCH_COUNT = 256,
};

// A longer line of a clock_map would be out by more than a nanosecond.
#define MAX_LINE_NS (UINT64_C(1) << (CLOCK_SLOPE_BITS - 1))

// The first is for two crystals that are each out by 100 ppm. The others are tried if it cannot be.
static const double max_drifts[] = { 200e-6, 1000e-6, 5000e-6, 25000e-6 };

struct point {
    uint64_t time_ns;
    int64_t limit; // of its constraint with the meeting
    uint32_t clock, meeting;
    bool is_leaving;
};

// The values are the points' offsets, then the meetings' moments, then the reference's one offset.
struct fit {
    struct job_clock *clock;
    VECTOR(struct point) points; // by clock and time
    size_t *starts;              // of each clock's points, and then their count
    uint32_t reference;
    struct constraints constraints;
    int64_t *least, *greatest, *offsets;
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
        if (part->came_ns)
            *vector_push(&fit->points) =
                (struct point){ part->came_ns, (int64_t)(base_ns - part->came_ns), part->clock,
                                meeting, false };
        if (part->left_ns)
            *vector_push(&fit->points) =
                (struct point){ part->left_ns, (int64_t)(part->left_ns - base_ns - MIN_TRANSIT_NS),
                                part->clock, meeting, true };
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
        *vector_push(&constraints->all) = point->is_leaving
                                              ? (struct constraint){ own, meeting, point->limit }
                                              : (struct constraint){ meeting, own, point->limit };
        if (point->clock == fit->reference || i == fit->starts[point->clock])
            continue;
        uint64_t step_ns = point->time_ns - point[-1].time_ns;
        int64_t limit = (int64_t)((double)step_ns * fit->clock->max_drift) + (step_ns > 0);
        *vector_push(&constraints->all) = (struct constraint){ i - 1, i, limit };
        *vector_push(&constraints->all) = (struct constraint){ i, i - 1, limit };
    }
}

static bool is_bounded(const struct fit *fit, size_t point)
{
    return fit->least[point] > -UNBOUNDED && fit->greatest[point] < UNBOUNDED;
}

static int64_t clamp(int64_t value, int64_t least, int64_t greatest)
{
    return MIN(MAX(value, least), greatest);
}

// Where the offset is known best in one stretch of time. Both count from the clock's first point.
struct fix {
    double time_ns, offset_ns, width_ns;
};

static size_t list_fixes(const struct fit *fit, size_t first, size_t end,
                         struct fix fixes[static STRETCH_COUNT])
{
    const struct point *points = fit->points.items;
    uint64_t stretch_ns = (points[end - 1].time_ns - points[first].time_ns) / STRETCH_COUNT + 1;
    size_t count = 0;
    for (size_t i = first, stretch = SIZE_MAX; i < end; i++) {
        uint64_t time_ns = points[i].time_ns - points[first].time_ns;
        double width_ns = (double)(fit->greatest[i] - fit->least[i]) + 1;
        bool is_new = time_ns / stretch_ns != stretch;
        stretch = time_ns / stretch_ns;
        count += is_new;
        if (is_new || width_ns < fixes[count - 1].width_ns)
            fixes[count - 1] =
                (struct fix){ (double)time_ns,
                              (double)(fit->least[i] - fit->least[first]) + width_ns / 2,
                              width_ns };
    }
    return count;
}

// Moves the fixes to their line of least squares, as far as the middle half of each one's bounds
// allows. Returns the line's slope, which stays near 0 if they span too little to show one.
static double straighten(struct fix *fixes, size_t count, double max_drift)
{
    double weights = 0, time_ns = 0, offset_ns = 0;
    for (const struct fix *fix = fixes; fix < fixes + count; fix++) {
        double weight = 1 / (fix->width_ns * fix->width_ns);
        weights += weight;
        time_ns += weight * fix->time_ns;
        offset_ns += weight * fix->offset_ns;
    }
    time_ns /= weights;
    offset_ns /= weights;
    double variance = 1 / (max_drift * max_drift), covariance = 0;
    for (const struct fix *fix = fixes; fix < fixes + count; fix++) {
        double weighted = (fix->time_ns - time_ns) / (fix->width_ns * fix->width_ns);
        variance += weighted * (fix->time_ns - time_ns);
        covariance += weighted * (fix->offset_ns - offset_ns);
    }
    double slope = covariance / variance;
    for (struct fix *fix = fixes; fix < fixes + count; fix++) {
        double on_line_ns = offset_ns + slope * (fix->time_ns - time_ns);
        fix->offset_ns = MIN(MAX(on_line_ns, fix->offset_ns - fix->width_ns / 4),
                             fix->offset_ns + fix->width_ns / 4);
    }
    return slope;
}

// Sets the clock's offsets to what they would best be. Those that lack a bound keep to the wall
// clock as far as they can.
static void draw_course(struct fit *fit, uint32_t clock)
{
    size_t first = fit->starts[clock], end = fit->starts[clock + 1];
    if (first == end || !is_bounded(fit, first)) {
        for (size_t i = first; i < end; i++)
            fit->offsets[i] = clamp(0, fit->least[i], fit->greatest[i]);
        return;
    }
    struct fix fixes[STRETCH_COUNT] = { 0 };
    size_t count = list_fixes(fit, first, end, fixes);
    double mean_slope = straighten(fixes, count, fit->clock->max_drift);
    fit->clock->hosts[clock].drift = -mean_slope / (1 + mean_slope);
    const struct fix *fix = fixes, *last = &fixes[count - 1];
    for (size_t i = first; i < end; i++) {
        double time_ns = (double)(fit->points.items[i].time_ns - fit->points.items[first].time_ns);
        while (fix < last && fix[1].time_ns <= time_ns)
            fix++;
        double slope = fix == last || time_ns < fix->time_ns
                           ? mean_slope
                           : (fix[1].offset_ns - fix->offset_ns) / (fix[1].time_ns - fix->time_ns);
        double offset_ns = fix->offset_ns + slope * (time_ns - fix->time_ns);
        offset_ns = MIN(MAX(offset_ns, -0x1p61), 0x1p61);
        fit->offsets[i] =
            clamp(fit->least[first] + (int64_t)offset_ns, fit->least[i], fit->greatest[i]);
    }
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
    if (!constraints_lower(&fit->constraints, fit->offsets) ||
        !constraints_raise(&fit->constraints, above))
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
    if (!constraints_lower(&fit->constraints, fit->greatest) ||
        !constraints_raise(&fit->constraints, fit->least))
        return false;
    for (uint32_t clock = 0; clock < fit->clock->host_count; clock++)
        draw_course(fit, clock);
    return bend_course(fit);
}

static void add_corner(struct clock_map *map, uint64_t time_ns, int64_t offset_ns)
{
    clock_map_add(map, (struct clock_pair){ time_ns, time_ns + (uint64_t)offset_ns }, 0);
}

// Keeps only the points at which the course turns, and continues it at the clock's drift.
static void write_correction(const struct fit *fit, uint32_t clock, struct clock_map *map)
{
    const struct boot_clock *host = &fit->clock->hosts[clock];
    const struct point *points = fit->points.items;
    const int64_t *offsets = fit->offsets;
    size_t corner = fit->starts[clock], last = fit->starts[clock + 1] - 1;
    double mean_slope = -host->drift / (1 + host->drift);
    if (host->start_ns < points[corner].time_ns)
        add_corner(map, host->start_ns,
                   offsets[corner] -
                       (int64_t)(mean_slope * (double)(points[corner].time_ns - host->start_ns)));
    add_corner(map, points[corner].time_ns, offsets[corner]);
    double lowest = -INFINITY, highest = INFINITY; // slopes that pass all points since the corner
    for (size_t i = corner + 1; i <= last; i++) {
        double run = (double)(points[i].time_ns - points[corner].time_ns);
        double rise = (double)(offsets[i] - offsets[corner]);
        if (points[i].time_ns == points[corner].time_ns)
            continue;
        if (i > corner + 1 && (rise < lowest * run || rise > highest * run || run > MAX_LINE_NS)) {
            corner = --i;
            add_corner(map, points[corner].time_ns, offsets[corner]);
            lowest = -INFINITY;
            highest = INFINITY;
            continue;
        }
        lowest = MAX(lowest, (rise - TOLERANCE_NS) / run);
        highest = MIN(highest, (rise + TOLERANCE_NS) / run);
    }
    add_corner(map, points[last].time_ns, offsets[last]);
    if (host->end_ns > points[last].time_ns)
        add_corner(map, host->end_ns,
                   offsets[last] +
                       (int64_t)(mean_slope * (double)(host->end_ns - points[last].time_ns)));
}

static int compare_doubles(const void *left, const void *right)
{
    return COMPARE(*(const double *)left, *(const double *)right);
}

// Away from its points, a clock may leave its course by the greatest drift.
static void measure_uncertainty(const struct fit *fit, uint32_t clock)
{
    struct boot_clock *host = &fit->clock->hosts[clock];
    size_t first = fit->starts[clock], count = fit->starts[clock + 1] - first;
    const struct point *points = &fit->points.items[first];
    const int64_t *offsets = &fit->offsets[first];
    autofree double *errors = xcalloc(count, sizeof(*errors));
    double max_drift = fit->clock->max_drift, worst = 0;
    for (size_t i = 0; i < count; i++) {
        errors[i] =
            (double)MAX(fit->greatest[first + i] - offsets[i], offsets[i] - fit->least[first + i]);
        if (!i)
            continue;
        double strayed = max_drift * (double)(points[i].time_ns - points[i - 1].time_ns) +
                         fabs((double)(offsets[i] - offsets[i - 1]));
        worst = MAX(worst, MAX(errors[i], (errors[i - 1] + errors[i] + strayed) / 2));
    }
    double rate = max_drift + fabs(host->drift);
    uint64_t before_ns = points->time_ns - MIN(host->start_ns, points->time_ns);
    uint64_t after_ns = host->end_ns - MIN(points[count - 1].time_ns, host->end_ns);
    worst = MAX(worst, errors[0] + rate * (double)before_ns);
    worst = MAX(worst, errors[count - 1] + rate * (double)after_ns);
    qsort(errors, count, sizeof(*errors), compare_doubles);
    host->uncertainty_ns = (uint64_t)MIN(worst, 0x1p62) + MIN_TRANSIT_NS;
    host->typical_uncertainty_ns = (uint64_t)MIN(errors[count / 2], 0x1p62) + MIN_TRANSIT_NS;
}

static void conclude(const struct fit *fit, uint32_t clock, struct clock_map *correction)
{
    struct boot_clock *host = &fit->clock->hosts[clock];
    size_t first = fit->starts[clock];
    clock_map_deinit(correction);
    *correction = (struct clock_map){ 0 };
    host->basis = BASIS_WALL;
    host->uncertainty_ns = host->typical_uncertainty_ns = UNCERTAINTY_UNKNOWN;
    if (clock == fit->reference) {
        host->basis = BASIS_REFERENCE;
        host->uncertainty_ns = host->typical_uncertainty_ns = 0;
    } else if (first < fit->starts[clock + 1] && !fit->clock->is_contradictory) {
        if (is_bounded(fit, first))
            host->basis = BASIS_MESSAGES;
        else if (fit->least[first] > -UNBOUNDED || fit->greatest[first] < UNBOUNDED)
            host->basis = BASIS_ONE_WAY;
        if (host->basis == BASIS_MESSAGES)
            measure_uncertainty(fit, clock);
        else
            host->drift = 0;
        write_correction(fit, clock, correction);
        return;
    }
    host->drift = 0;
}

void clock_fit(const struct meetings *meetings, struct job_clock *clock,
               struct clock_map *corrections)
{
    autofree size_t *starts = xcalloc(clock->host_count + 1, sizeof(*starts));
    struct fit fit = { .clock = clock, .starts = starts };
    clock->meeting_count = 0;
    list_points(&fit, meetings);
    fit.reference = choose_reference(&fit);
    size_t count = fit.points.count + clock->meeting_count + 1;
    fit.constraints.value_count = (uint32_t)count;
    autofree int64_t *values = xcalloc(3 * count, sizeof(*values));
    fit.least = values;
    fit.greatest = values + count;
    fit.offsets = values + 2 * count;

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
