#include "timeline/clock_course.h"

#include "timeline/constraints.h"

#include <math.h>
#include <sys/param.h>

enum {
    STRETCH_COUNT = 256,
    // A message takes about this long, so no fix is put nearer to a bound if there is room.
    USUAL_TRANSIT_NS = 2000,
};

// A longer line of a clock_map would be out by more than a nanosecond.
#define MAX_LINE_NS (UINT64_C(1) << (CLOCK_SLOPE_BITS - 1))

enum clock_basis course_basis(const struct course *course)
{
    bool has_least = course->least[0] > -UNBOUNDED, has_greatest = course->greatest[0] < UNBOUNDED;
    return has_least && has_greatest   ? BASIS_MESSAGES
           : has_least || has_greatest ? BASIS_ONE_WAY
                                       : BASIS_WALL;
}

// Where the offset is known best in one stretch of time.
struct fix {
    double time_ns, offset_ns;  // from the first moment and its least offset
    double width_ns, leeway_ns; // between its bounds, and half-way to the nearer
};

// The middle of the bounds would put a rank that is always late half-way to being on time.
static struct fix fix_at(const struct course *course, size_t i)
{
    double width_ns = (double)(course->greatest[i] - course->least[i]) + 1;
    double below = course->least_slacks[i] + 1.0, above = course->greatest_slacks[i] + 1.0;
    double margin_ns = MIN(USUAL_TRANSIT_NS, width_ns / 2);
    double height_ns = margin_ns + (width_ns - 2 * margin_ns) * below / (below + above);
    return (struct fix){ (double)(course->times[i] - course->times[0]),
                         (double)(course->least[i] - course->least[0]) + height_ns, width_ns,
                         MIN(height_ns, width_ns - height_ns) / 2 };
}

static size_t list_fixes(const struct course *course, struct fix fixes[static STRETCH_COUNT])
{
    uint64_t stretch_ns = (course->times[course->count - 1] - course->times[0]) / STRETCH_COUNT + 1;
    size_t count = 0;
    for (size_t i = 0, last_stretch = SIZE_MAX; i < course->count; i++) {
        size_t stretch = (course->times[i] - course->times[0]) / stretch_ns;
        struct fix fix = fix_at(course, i);
        if (stretch != last_stretch)
            fixes[count++] = fix;
        else if (fix.width_ns < fixes[count - 1].width_ns)
            fixes[count - 1] = fix;
        last_stretch = stretch;
    }
    return count;
}

// Moves the fixes towards their line of least squares. Returns the line's slope, which stays near 0
// if they span too little to show one.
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
    double slope = MIN(MAX(covariance / variance, -max_drift), max_drift);
    for (struct fix *fix = fixes; fix < fixes + count; fix++) {
        double on_line_ns = offset_ns + slope * (fix->time_ns - time_ns);
        fix->offset_ns =
            MIN(MAX(on_line_ns, fix->offset_ns - fix->leeway_ns), fix->offset_ns + fix->leeway_ns);
    }
    return slope;
}

static void set_offset(const struct course *course, size_t i, int64_t offset_ns)
{
    course->offsets[i] = MIN(MAX(offset_ns, course->least[i]), course->greatest[i]);
}

// A clock that lacks a bound keeps to its wall clock as far as it can.
void course_draw(const struct course *course)
{
    if (course_basis(course) != BASIS_MESSAGES) {
        for (size_t i = 0; i < course->count; i++)
            set_offset(course, i, 0);
        return;
    }
    struct fix fixes[STRETCH_COUNT] = { 0 };
    size_t count = list_fixes(course, fixes);
    double mean_slope = straighten(fixes, count, course->max_drift);
    course->host->drift = -mean_slope / (1 + mean_slope);
    const struct fix *fix = fixes, *last = &fixes[count - 1];
    for (size_t i = 0; i < course->count; i++) {
        double time_ns = (double)(course->times[i] - course->times[0]);
        while (fix < last && fix[1].time_ns <= time_ns)
            fix++;
        double slope = fix == last || time_ns < fix->time_ns
                           ? mean_slope
                           : (fix[1].offset_ns - fix->offset_ns) / (fix[1].time_ns - fix->time_ns);
        double offset_ns = fix->offset_ns + slope * (time_ns - fix->time_ns);
        set_offset(course, i, course->least[0] + (int64_t)MIN(MAX(offset_ns, -0x1p61), 0x1p61));
    }
}

// A corner at any time, on the line of the clock's drift through one of its moments.
static void add_corner(const struct course *course, size_t i, uint64_t time_ns,
                       struct clock_map *map)
{
    double drift = course->host->drift, step_ns = (double)(int64_t)(time_ns - course->times[i]);
    int64_t offset_ns = course->offsets[i] - (int64_t)(step_ns * drift / (1 + drift));
    clock_map_add(map, (struct clock_pair){ time_ns, time_ns + (uint64_t)offset_ns }, 0);
}

// Keeps only the moments at which the course turns.
static void write_correction(const struct course *course, struct clock_map *map)
{
    const uint64_t *times = course->times;
    size_t corner = 0, last = course->count - 1;
    add_corner(course, 0, MIN(course->host->start_ns, times[0]), map);
    add_corner(course, 0, times[0], map);
    double lowest = -INFINITY, highest = INFINITY; // slopes that pass all moments since the corner
    for (size_t i = 1; i <= last; i++) {
        if (times[i] == times[corner])
            continue;
        double run = (double)(times[i] - times[corner]);
        double rise = (double)(course->offsets[i] - course->offsets[corner]);
        if (i > corner + 1 && (rise < lowest * run || rise > highest * run || run > MAX_LINE_NS)) {
            corner = --i;
            add_corner(course, corner, times[corner], map);
            lowest = -INFINITY;
            highest = INFINITY;
            continue;
        }
        lowest = MAX(lowest, (rise - COURSE_TOLERANCE_NS) / run);
        highest = MIN(highest, (rise + COURSE_TOLERANCE_NS) / run);
    }
    add_corner(course, last, times[last], map);
    add_corner(course, last, course->host->end_ns, map);
}

static int compare_doubles(const void *left, const void *right)
{
    return COMPARE(*(const double *)left, *(const double *)right);
}

// Away from its meetings, a clock may leave its course by the greatest drift.
static void measure_uncertainty(const struct course *course)
{
    struct boot_clock *host = course->host;
    const uint64_t *times = course->times;
    const int64_t *offsets = course->offsets;
    size_t last = course->count - 1;
    autofree double *errors = xcalloc(course->count, sizeof(*errors));
    for (size_t i = 0; i <= last; i++)
        errors[i] = (double)MAX(course->greatest[i] - offsets[i], offsets[i] - course->least[i]);
    double rate = course->max_drift + fabs(host->drift);
    double before_ns = (double)(times[0] - MIN(host->start_ns, times[0]));
    double after_ns = (double)(host->end_ns - MIN(times[last], host->end_ns));
    double worst = MAX(errors[0] + rate * before_ns, errors[last] + rate * after_ns);
    for (size_t i = 1; i <= last; i++) {
        double strayed = course->max_drift * (double)(times[i] - times[i - 1]) +
                         fabs((double)(offsets[i] - offsets[i - 1]));
        worst = MAX(worst, MAX(errors[i], (errors[i - 1] + errors[i] + strayed) / 2));
    }
    qsort(errors, course->count, sizeof(*errors), compare_doubles);
    host->uncertainty_ns = (uint64_t)MIN(worst, 0x1p62) + MIN_TRANSIT_NS;
    host->typical_uncertainty_ns = (uint64_t)MIN(errors[last / 2], 0x1p62) + MIN_TRANSIT_NS;
}

void course_finish(const struct course *course, struct clock_map *correction)
{
    if (course_basis(course) == BASIS_MESSAGES)
        measure_uncertainty(course);
    write_correction(course, correction);
}
