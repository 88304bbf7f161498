// Plays jobs on paper, in place of the timeline, so that every wait is known exactly.
#include "report/stragglers/late_waits.h"

#include "random.h"

#include "timeline/job_clock.h"

#include <math.h>
#include <setjmp.h>
#include <sys/param.h>

#include <cmocka.h>

#define MS UINT64_C(1000000)

enum {
    MAX_RANKS = 16,
    START_NS = 1000
};

enum {
    MAIN,
    WORK,
    EXTRA,
    CALL
};

// A call from main(), or with a name of MAIN only a message.
struct event {
    uint32_t name;
    uint64_t start_ns, end_ns;
    struct timeline_message message;
};

struct timeline {
    struct timeline_catalog catalog;
    struct timeline_process processes[MAX_RANKS];
    struct timeline_thread threads[MAX_RANKS];
    VECTOR(struct event) events[MAX_RANKS];
    uint64_t now_ns[MAX_RANKS];
    uint32_t size;
    uint64_t sequence;
    uint64_t waited_ns;
    struct stragglers found;
};

const struct timeline_catalog *timeline_catalog(const struct timeline *timeline)
{
    return &timeline->catalog;
}

struct error *timeline_refine_clock(struct timeline *timeline)
{
    (void)timeline;
    return NULL;
}

uint64_t timeline_count_slices(struct timeline *timeline,
                               const struct timeline_selection *selection)
{
    (void)timeline, (void)selection;
    return 0;
}

struct error *timeline_read(struct timeline *timeline, const struct timeline_selection *selection,
                            const struct timeline_visitor *visitor)
{
    for (uint32_t rank = 0; rank < timeline->size; rank++) {
        if (selection->threads && !selection->threads[rank])
            continue;
        struct timeline_frame frames[2] = { { .start_ns = START_NS, .name = MAIN } };
        struct timeline_stack stack = { .thread = rank, .frames = frames, .depth = 2 };
        vector_for_each (event, &timeline->events[rank]) {
            frames[1] = (struct timeline_frame){ .start_ns = event->start_ns, .name = event->name };
            if (visitor->leave && event->name != MAIN)
                visitor->leave(visitor->context, &stack, event->end_ns, NULL);
            if (visitor->message && event->message.end_ns)
                visitor->message(visitor->context, &event->message);
        }
        stack.depth = 1;
        if (visitor->leave)
            visitor->leave(visitor->context, &stack, timeline->now_ns[rank], NULL);
    }
    return NULL;
}

static struct timeline *make_job(uint32_t size)
{
    struct timeline *job = xcalloc(1, sizeof(*job));
    job->size = size;
    job->catalog = (struct timeline_catalog){ .processes = job->processes,
                                              .threads = job->threads,
                                              .source_count = size,
                                              .process_count = size,
                                              .thread_count = size,
                                              .start_ns = START_NS };
    for (uint32_t rank = 0; rank < size; rank++) {
        job->processes[rank] =
            (struct timeline_process){ .source = rank, .has_rank = true, .rank = rank };
        job->threads[rank].process = rank;
        job->now_ns[rank] = START_NS;
    }
    return job;
}

static void destroy_job(struct timeline **job)
{
    for (size_t i = 0; i < MAX_RANKS; i++)
        vector_deinit(&(*job)->events[i]);
    stragglers_deinit(&(*job)->found);
    free(*job);
}

static struct event *spend(struct timeline *job, uint32_t rank, uint32_t name, uint64_t length_ns)
{
    uint64_t start_ns = job->now_ns[rank];
    job->now_ns[rank] += length_ns;
    job->catalog.end_ns = MAX(job->catalog.end_ns, job->now_ns[rank]);
    *vector_push(&job->events[rank]) =
        (struct event){ .name = name, .start_ns = start_ns, .end_ns = job->now_ns[rank] };
    return vector_last(&job->events[rank]);
}

// It returns 100 ns after it began or after `until_ns`, whichever is later.
static struct timeline_message *call(struct timeline *job, uint32_t rank, enum message_kind kind,
                                     uint32_t peer, uint64_t until_ns)
{
    uint64_t waited_ns = until_ns - MIN(job->now_ns[rank], until_ns);
    job->waited_ns += waited_ns;
    struct event *event = spend(job, rank, CALL, waited_ns + 100);
    event->message = (struct timeline_message){ .kind = kind,
                                                .thread = rank,
                                                .peer = peer,
                                                .sequence = job->sequence,
                                                .start_ns = event->start_ns,
                                                .wait_start_ns = event->start_ns,
                                                .end_ns = event->end_ns };
    return &event->message;
}

static void barrier(struct timeline *job)
{
    uint64_t last_ns = 0;
    for (uint32_t rank = 0; rank < job->size; rank++)
        last_ns = MAX(last_ns, job->now_ns[rank]);
    for (uint32_t rank = 0; rank < job->size; rank++)
        call(job, rank, MESSAGE_COLLECTIVE, TIMELINE_NONE, last_ns)->needs_all = true;
    job->sequence++;
}

static void pass(struct timeline *job, uint32_t from, uint32_t to)
{
    uint64_t sent_ns = call(job, from, MESSAGE_SEND, to, 0)->start_ns;
    // A send that is still under way when its receive begins was waiting for that.
    if (sent_ns < job->now_ns[to] && job->now_ns[to] <= job->now_ns[from])
        job->waited_ns += job->now_ns[to] - sent_ns;
    call(job, to, MESSAGE_RECEIVE, from, sent_ns);
    job->sequence++;
}

static const struct rank_delay *find(struct timeline *job)
{
    assert_null(stragglers_read(job, &(struct timeline_selection){ 0 }, &job->found));
    return job->found.ranks.items;
}

static void assert_near(double value, double expected, double error)
{
    if (fabs(value - expected) > error)
        fail_msg("%f is not within %f of %f", value, error, expected);
}

static void a_slow_rank_is_named_with_its_function(void **state)
{
    (void)state;
    cleanup(destroy_job) struct timeline *job = make_job(4);
    for (int step = 0; step < 10; step++) {
        for (uint32_t rank = 0; rank < 4; rank++)
            spend(job, rank, WORK, 10 * MS);
        spend(job, 2, EXTRA, 3 * MS);
        barrier(job);
    }
    const struct rank_delay *worst = find(job);
    assert_int_equal(job->found.straggler_count, 1);
    assert_int_equal(worst->rank, 2);
    assert_int_equal(worst->caused_ns, 90 * MS);
    assert_int_equal(worst->waited_ns, 0);
    assert_int_equal(worst[1].waited_ns, 30 * MS);
    assert_int_equal(worst->activities.count, 1);
    assert_int_equal(worst->activities.items->caused_ns, 90 * MS);
    assert_int_equal(worst->activities.items->depth, 2);
    assert_memory_equal(worst->activities.items->names, ((uint32_t[]){ EXTRA, MAIN }), 8);
}

static void a_chain_of_waits_leads_back_to_its_cause(void **state)
{
    (void)state;
    cleanup(destroy_job) struct timeline *job = make_job(MAX_RANKS);
    spend(job, 0, EXTRA, 100 * MS);
    for (uint32_t rank = 1; rank < MAX_RANKS; rank++) {
        pass(job, rank - 1, rank);
        spend(job, rank, WORK, MS);
    }
    const struct rank_delay *worst = find(job);
    assert_int_equal(job->found.straggler_count, 1);
    assert_int_equal(worst->rank, 0);
    assert_near(worst->caused_ns, 15 * 100 * MS, 10);
    assert_int_equal(worst[1].rank, 1);
    assert_near(worst[1].caused_ns, 14 * (MS + 100), 10);
}

static void a_root_is_waited_for_and_does_not_wait(void **state)
{
    (void)state;
    cleanup(destroy_job) struct timeline *job = make_job(4);
    spend(job, 1, EXTRA, 10 * MS);
    spend(job, 3, WORK, 20 * MS);
    uint64_t root_ns = job->now_ns[1];
    for (uint32_t rank = 0; rank < 4; rank++)
        call(job, rank, MESSAGE_COLLECTIVE, 1, root_ns);
    const struct rank_delay *worst = find(job);
    assert_int_equal(worst->rank, 1);
    assert_int_equal(worst->caused_ns, 20 * MS);
    assert_int_equal(worst[1].caused_ns, 0);
}

static void a_wait_for_several_counts_once_against_the_last(void **state)
{
    (void)state;
    cleanup(destroy_job) struct timeline *job = make_job(3);
    spend(job, 1, WORK, 5 * MS);
    spend(job, 2, WORK, 9 * MS);
    call(job, 1, MESSAGE_SEND, 0, 0);
    struct timeline_message other =
        *call(job, 0, MESSAGE_RECEIVE, 2, call(job, 2, MESSAGE_SEND, 0, 0)->start_ns);
    other.peer = 1;
    spend(job, 0, MAIN, 0)->message = other;
    const struct rank_delay *worst = find(job);
    assert_int_equal(worst->rank, 2);
    assert_int_equal(worst->caused_ns, 9 * MS);
    assert_int_equal(job->found.waited_ns, 9 * MS);
}

// Whatever the traffic, all waiting is charged once, and jitter alone makes no straggler.
static void balanced_jobs_get_no_finding(void **state)
{
    (void)state;
    for (unsigned seed = 0; seed < 100; seed++) {
        random_state = seed;
        cleanup(destroy_job) struct timeline *job = make_job(2 + random_below(MAX_RANKS - 1));
        for (int step = 0; step < 200; step++) {
            for (uint32_t rank = 0; rank < job->size; rank++)
                spend(job, rank, WORK, MS + random_below(MS));
            for (uint64_t i = random_below(5); i > 0; i--) {
                uint32_t from = random_below(job->size), to = random_below(job->size - 1);
                pass(job, from, to + (to >= from));
            }
            if (!random_below(3))
                barrier(job);
        }
        find(job);
        double caused_ns = 0;
        vector_for_each (rank, &job->found.ranks)
            caused_ns += rank->caused_ns;
        assert_int_equal(job->found.waited_ns, job->waited_ns);
        assert_near(caused_ns, job->found.waited_ns, 10);
        assert_int_equal(job->found.straggler_count, 0);
    }
}

static void a_sample_keeps_the_long_wait_and_the_sum(void **state)
{
    (void)state;
    random_state = 1;
    cleanup(destroy_job) struct timeline *job = make_job(4);
    for (int step = 0; step < 20000; step++) {
        spend(job, random_below(3), WORK, random_below(MS));
        if (step == 12345)
            spend(job, 3, EXTRA, 500 * MS);
        barrier(job);
    }
    late_waits waits = { 0 };
    assert_null(find_late_waits(job, &(struct timeline_selection){ 0 }, 4096, &job->found, &waits));
    assert_true(job->found.is_estimate);
    assert_in_range(waits.capacity, 1, 4096);
    double waited_ns = 0, for_slow_ns = 0;
    vector_for_each (wait, &waits)
        *(wait->late_thread == 3 ? &for_slow_ns : &waited_ns) +=
            wait->weight * (double)(wait->to_ns - wait->from_ns);
    assert_near(for_slow_ns, 1500 * MS, MS);
    assert_near(waited_ns + for_slow_ns, (double)job->waited_ns, 0.1 * (double)job->waited_ns);
    vector_deinit(&waits);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_slow_rank_is_named_with_its_function),
        cmocka_unit_test(a_chain_of_waits_leads_back_to_its_cause),
        cmocka_unit_test(a_root_is_waited_for_and_does_not_wait),
        cmocka_unit_test(a_wait_for_several_counts_once_against_the_last),
        cmocka_unit_test(balanced_jobs_get_no_finding),
        cmocka_unit_test(a_sample_keeps_the_long_wait_and_the_sum),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
