// Plays jobs on clocks that are off and drift, and checks the fit against the true times.
#include "timeline/clock_fit.h"

#include "random.h"

#include "timeline/constraints.h"

#include <math.h>
#include <setjmp.h>
#include <sys/param.h>

#include <cmocka.h>

#define SECOND 1e9
#define ORIGIN (1000 * SECOND)

static double random_within(double most)
{
    return most * ((double)random_below(2000001) / 1e6 - 1);
}

// Its drift changes once, as when NTP steers it.
struct true_clock {
    double offset_ns, drift, later_drift, change_ns;
    double cut_ns; // its trail has nothing after this
};

struct transit {
    uint32_t from, to;
    uint64_t sent_ns, received_ns; // on their clocks
};

struct job {
    size_t count;
    double length_ns;
    struct true_clock *truth;
    struct meetings meetings;
    uint64_t last_id;
    VECTOR(struct transit) transits;
    struct job_clock clock;
    struct clock_map *corrections;
};

static uint64_t reading_of(const struct job *job, size_t host, double time_ns)
{
    const struct true_clock *clock = &job->truth[host];
    return (uint64_t)(ORIGIN + time_ns + clock->offset_ns +
                      clock->drift * MIN(time_ns, clock->change_ns) +
                      clock->later_drift * MAX(time_ns - clock->change_ns, 0));
}

static struct job make_job(size_t count, double length_ns, double max_drift)
{
    struct job job = { .count = count,
                       .length_ns = length_ns,
                       .truth = xcalloc(count, sizeof(struct true_clock)),
                       .meetings.max_count = 1 << 19,
                       .clock = { .hosts = xcalloc(count, sizeof(struct boot_clock)),
                                  .host_count = count },
                       .corrections = xcalloc(count, sizeof(struct clock_map)) };
    for (size_t i = 0; i < count; i++)
        job.truth[i] = (struct true_clock){ .offset_ns = random_within(30 * SECOND),
                                            .drift = random_within(max_drift),
                                            .later_drift = random_within(max_drift),
                                            .change_ns = length_ns,
                                            .cut_ns = 2 * length_ns + SECOND };
    return job;
}

static void job_deinit(struct job *job)
{
    for (size_t i = 0; i < job->count; i++)
        clock_map_deinit(&job->corrections[i]);
    meetings_deinit(&job->meetings);
    vector_deinit(&job->transits);
    free(job->truth);
    free(job->clock.hosts);
    free(job->corrections);
}

static bool attend(struct job *job, uint32_t host, enum message_kind kind, uint64_t sequence,
                   double start_ns, double end_ns)
{
    struct timeline_message message = { .kind = kind,
                                        .sequence = sequence,
                                        .needs_all = kind == MESSAGE_COLLECTIVE,
                                        .start_ns = reading_of(job, host, start_ns),
                                        .wait_start_ns = reading_of(job, host, start_ns),
                                        .end_ns = reading_of(job, host, end_ns) };
    if (end_ns < job->truth[host].cut_ns)
        meetings_add(&job->meetings, map_key_of(&job->last_id, sizeof(job->last_id), 0), host,
                     &message);
    return end_ns < job->truth[host].cut_ns;
}

// It takes 1 to 3 us. One in four waits up to 5 ms for its receiver, who otherwise waits for it.
static void send_one(struct job *job, uint32_t from, uint32_t to, uint64_t sequence, double time_ns)
{
    double posted_ns = time_ns + (random_below(4) ? -1 : 1) * (double)random_below(5000000);
    double end_ns = MAX(time_ns, posted_ns) + 1000 + (double)random_below(2000);
    job->last_id++;
    bool was_sent = attend(job, from, MESSAGE_SEND, sequence, time_ns, time_ns);
    if (attend(job, to, MESSAGE_RECEIVE, sequence, posted_ns, end_ns) && was_sent)
        *vector_push(&job->transits) = (struct transit){ from, to, reading_of(job, from, time_ns),
                                                         reading_of(job, to, end_ns) };
}

static void hold_barrier(struct job *job, uint64_t sequence, double time_ns)
{
    job->last_id++;
    struct transit last = { .from = TIMELINE_NONE };
    for (uint32_t host = 0; host < job->count; host++) {
        double start_ns = time_ns - 500 - (double)random_below(20000);
        double end_ns = time_ns + 500 + (double)random_below(3000);
        if (!attend(job, host, MESSAGE_COLLECTIVE, sequence, start_ns, end_ns))
            continue;
        if (last.from != TIMELINE_NONE) {
            *vector_push(&job->transits) =
                (struct transit){ last.from, host, last.sent_ns, reading_of(job, host, end_ns) };
            *vector_push(&job->transits) =
                (struct transit){ host, last.from, reading_of(job, host, start_ns),
                                  last.received_ns };
        }
        last = (struct transit){ host, 0, reading_of(job, host, start_ns),
                                 reading_of(job, host, end_ns) };
    }
}

static void fit(struct job *job)
{
    for (size_t i = 0; i < job->count; i++) {
        job->clock.hosts[i].start_ns = reading_of(job, i, -0.1 * SECOND);
        job->clock.hosts[i].end_ns = reading_of(job, i, job->length_ns + 0.1 * SECOND);
    }
    clock_fit(&job->meetings, &job->clock, job->corrections);
}

static size_t count_backward(struct job *job)
{
    size_t count = 0;
    vector_for_each (transit, &job->transits)
        count += clock_map_convert(&job->corrections[transit->to], transit->received_ns) <
                 clock_map_convert(&job->corrections[transit->from], transit->sent_ns) + 8;
    return count;
}

// The furthest that a corrected clock is from the reference, which must be within what it states.
static uint64_t check_errors(struct job *job)
{
    size_t reference = 0;
    while (job->clock.hosts[reference].basis != BASIS_REFERENCE)
        reference++;
    assert_int_equal(job->corrections[reference].pairs.count, 0);
    uint64_t worst_ns = 0;
    for (size_t i = 0; i < job->count; i++) {
        const struct boot_clock *host = &job->clock.hosts[i];
        assert_int_equal(host->uncertainty_ns == UNCERTAINTY_UNKNOWN,
                         host->basis == BASIS_WALL || host->basis == BASIS_ONE_WAY);
        for (int step = 0; step <= 200 && host->basis == BASIS_MESSAGES; step++) {
            double time_ns = (job->length_ns + 0.2 * SECOND) * step / 200 - 0.1 * SECOND;
            uint64_t error_ns = (uint64_t)llabs(
                (int64_t)(clock_map_convert(&job->corrections[i], reading_of(job, i, time_ns)) -
                          reading_of(job, reference, time_ns)));
            assert_in_range(error_ns, 0, host->uncertainty_ns);
            worst_ns = MAX(worst_ns, error_ns);
        }
    }
    return worst_ns;
}

static void any_traffic_ends_up_in_order(void **state)
{
    (void)state;
    for (unsigned seed = 0; seed < 300; seed++) {
        random_state = seed;
        cleanup(job_deinit) struct job job =
            make_job(2 + random_below(9), pow(10, 6 + (double)random_below(8)), 95e-6);
        for (size_t i = 0; i < job.count; i++) {
            if (seed % 2)
                job.truth[i].change_ns = fabs(random_within(job.length_ns));
            if (seed % 3 == 0 && !random_below(3)) // half are cut, and half are missing
                job.truth[i].cut_ns = random_within(job.length_ns);
        }
        for (uint64_t i = 0, count = random_below(seed % 4 ? 600 : 12); i < count; i++) {
            uint32_t from = (uint32_t)random_below(job.count),
                     to = (uint32_t)random_below(job.count);
            if (from < to || (from > to && seed % 5))
                send_one(&job, from, to, i, fabs(random_within(job.length_ns)));
        }
        for (uint64_t i = 0, count = seed % 7 ? 0 : random_below(20); i < count; i++)
            hold_barrier(&job, i, fabs(random_within(job.length_ns)));
        fit(&job);
        assert_false(job.clock.is_contradictory);
        assert_float_equal(job.clock.max_drift * 1e6, 200, 0);
        assert_int_equal(count_backward(&job), 0);
        check_errors(&job);
    }
}

static void steady_drift_is_measured_and_stays_a_line(void **state)
{
    (void)state;
    random_state = 1;
    cleanup(job_deinit) struct job job = make_job(2, 10 * SECOND, 0);
    job.truth[1].drift = job.truth[1].later_drift = 80e-6;
    for (uint32_t i = 0; i < 20000; i++)
        send_one(&job, i % 2, !(i % 2), i / 2, i * job.length_ns / 20000);
    fit(&job);
    assert_int_equal(job.clock.meeting_count, 20000);
    assert_float_equal(job.clock.hosts[1].drift * 1e6, 80, 0.05);
    assert_in_range(job.clock.hosts[1].typical_uncertainty_ns, 1000, 3000);
    assert_in_range(check_errors(&job), 0, 200);
    assert_in_range(job.corrections[1].pairs.count, 2, 20);
}

// What it sends is waited for, and what it receives has waited for it, so one bound is 2 ms wide.
static void a_rank_that_is_always_late_is_not_moved_earlier(void **state)
{
    (void)state;
    for (int has_barriers = 0; has_barriers < 2; has_barriers++) {
        random_state = 7;
        cleanup(job_deinit) struct job job = make_job(2, SECOND, 0);
        for (uint32_t i = 0; i < 100; i++) {
            double early_ns = i * 1e7, late_ns = early_ns + 2e6;
            job.last_id++;
            attend(&job, 0, has_barriers ? MESSAGE_COLLECTIVE : MESSAGE_RECEIVE, i, early_ns,
                   late_ns + 2000);
            attend(&job, 1, has_barriers ? MESSAGE_COLLECTIVE : MESSAGE_SEND, i, late_ns,
                   late_ns + 2000);
            if (has_barriers)
                continue;
            job.last_id++;
            attend(&job, 0, MESSAGE_SEND, i, early_ns, early_ns);
            attend(&job, 1, MESSAGE_RECEIVE, i, late_ns, late_ns + 300);
        }
        fit(&job);
        assert_in_range(check_errors(&job), 0, 10000);
        assert_in_range(job.clock.hosts[1].typical_uncertainty_ns, 1990000, 2010000);
    }
}

static void one_way_traffic_moves_a_clock_only_if_it_must(void **state)
{
    (void)state;
    for (int sign = -1; sign <= 1; sign += 2) {
        random_state = 2;
        cleanup(job_deinit) struct job job = make_job(3, SECOND, 0);
        job.truth[1].offset_ns = job.truth[0].offset_ns + sign * 3 * SECOND;
        for (uint32_t i = 0; i < 1000; i++)
            send_one(&job, 0, 1, i, i * 1e6);
        fit(&job);
        assert_int_equal(job.clock.hosts[1].basis, BASIS_ONE_WAY);
        assert_int_equal(job.clock.hosts[2].basis, BASIS_WALL);
        assert_int_equal(count_backward(&job), 0);
        uint64_t middle_ns = reading_of(&job, 1, SECOND / 2);
        assert_in_range(clock_map_convert(&job.corrections[1], middle_ns) - middle_ns,
                        sign > 0 ? 0 : 3 * SECOND - 5000, sign > 0 ? 0 : 3 * SECOND);
    }
}

static void wild_drift_widens_the_bounds(void **state)
{
    (void)state;
    random_state = 3;
    cleanup(job_deinit) struct job job = make_job(4, SECOND, 0);
    job.truth[2].drift = -3000e-6;
    for (uint32_t i = 0; i < 100; i++)
        hold_barrier(&job, i, i * 1e7);
    fit(&job);
    assert_float_equal(job.clock.max_drift * 1e6, 5000, 0);
    assert_float_equal(job.clock.hosts[2].drift * 1e6, -3000, 20);
    assert_int_equal(count_backward(&job), 0);
    check_errors(&job);
}

static void messages_that_contradict_each_other_move_nothing(void **state)
{
    (void)state;
    random_state = 4;
    cleanup(job_deinit) struct job job = make_job(2, SECOND, 0);
    for (uint32_t i = 0; i < 100; i++) {
        job.truth[1].offset_ns += i == 50 ? 0.5 * SECOND : 0;
        hold_barrier(&job, i, i * 1e7);
    }
    fit(&job);
    assert_true(job.clock.is_contradictory);
    assert_int_equal(job.clock.hosts[1].basis, BASIS_WALL);
    assert_int_equal(job.corrections[1].pairs.count, 0);
}

static void a_flood_is_sampled_and_spares_a_quiet_host(void **state)
{
    (void)state;
    random_state = 5;
    cleanup(job_deinit) struct job job = make_job(3, SECOND, 50e-6);
    job.meetings.max_count = 8000;
    hold_barrier(&job, 0, 0);
    for (uint32_t i = 0; i < 400000; i++) {
        send_one(&job, i % 2, !(i % 2), i / 2, i * job.length_ns / 400000);
        assert_in_range(job.meetings.all.count, 0, 8000);
    }
    fit(&job);
    assert_in_range(job.clock.meeting_count, 1000, 4000);
    assert_int_equal(job_clock_quality(&job.clock).unbounded_count, 0);
    assert_int_equal(count_backward(&job), 0);
    check_errors(&job);
}

static void ten_thousand_hosts_in_a_ring(void **state)
{
    (void)state;
    random_state = 6;
    cleanup(job_deinit) struct job job = make_job(10000, SECOND, 50e-6);
    for (uint32_t step = 0; step < 6; step++)
        for (uint32_t host = 0; host < job.count; host++)
            send_one(&job, host, (host + (step % 2 ? 1 : 9999)) % 10000, step, step * 1e8);
    fit(&job);
    assert_int_equal(job_clock_quality(&job.clock).unbounded_count, 0);
    assert_int_equal(count_backward(&job), 0);
    check_errors(&job);
}

// Plain Bellman-Ford is the model.
static void constraints_agree_with_plain_relaxation(void **state)
{
    (void)state;
    enum {
        COUNT = 12
    };
    for (unsigned seed = 0; seed < 2000; seed++) {
        random_state = seed;
        struct constraints constraints = { .value_count = COUNT };
        for (uint64_t i = random_below(40); i > 0; i--) {
            uint32_t from = (uint32_t)random_below(COUNT), step = 1 + random_below(COUNT - 1);
            *vector_push(&constraints.all) =
                (struct constraint){ from, (from + step) % COUNT, (int64_t)random_below(40) - 8,
                                     0 };
        }
        int64_t values[COUNT], model[COUNT];
        for (size_t i = 0; i < COUNT; i++)
            values[i] = model[i] = random_below(3) ? UNBOUNDED : (int64_t)random_below(50);
        bool has_changed = true;
        for (int round = 0; round <= COUNT && has_changed; round++) {
            has_changed = false;
            vector_for_each (each, &constraints.all) {
                if (model[each->from] < UNBOUNDED &&
                    model[each->from] + each->limit < model[each->to]) {
                    model[each->to] = model[each->from] + each->limit;
                    has_changed = true;
                }
            }
        }
        assert_int_equal(constraints_lower(&constraints, values, NULL), !has_changed);
        if (!has_changed)
            assert_memory_equal(values, model, sizeof(model));
        vector_deinit(&constraints.all);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(constraints_agree_with_plain_relaxation),
        cmocka_unit_test(any_traffic_ends_up_in_order),
        cmocka_unit_test(steady_drift_is_measured_and_stays_a_line),
        cmocka_unit_test(a_rank_that_is_always_late_is_not_moved_earlier),
        cmocka_unit_test(one_way_traffic_moves_a_clock_only_if_it_must),
        cmocka_unit_test(wild_drift_widens_the_bounds),
        cmocka_unit_test(messages_that_contradict_each_other_move_nothing),
        cmocka_unit_test(a_flood_is_sampled_and_spares_a_quiet_host),
        cmocka_unit_test(ten_thousand_hosts_in_a_ring),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
