#include "record/sensors/poller.h"

#include "record/host_clock.h"

#include <pthread.h>
#include <sys/param.h>

enum {
    NS_PER_S = 1000000000,
    REST_PER_WORK = 50,
    LAST_ROUND_PATIENCE_NS = NS_PER_S,
};

struct poller {
    const struct sensor_source *source;
    void *state;
    uint64_t interval_ns;
    bool reads_at_once;
    pthread_t thread;

    pthread_mutex_t lock; // of the rest. It is never held during a call to the source
    pthread_cond_t changed;
    bool must_stop, is_in_source, has_ended;
    reading_list readings;
};

struct stored_reading *round_add(struct round *round, enum sensor sensor, uint32_t owner,
                                 const char *label, uint64_t value)
{
    struct stored_reading *reading = vector_push(&round->readings);
    *reading = (struct stored_reading){ .sensor = sensor,
                                        .owner = owner,
                                        .label = label,
                                        .start_ticks = round->start_ticks,
                                        .end_ticks = round->end_ticks,
                                        .value = value };
    return reading;
}

static uint64_t now_ns(clockid_t clock)
{
    struct timespec now;
    clock_gettime(clock, &now);
    return (uint64_t)now.tv_sec * NS_PER_S + (uint64_t)now.tv_nsec;
}

// With the lock held.
static void await(struct poller *poller, const bool *flag, uint64_t patience_ns)
{
    uint64_t end_ns = now_ns(CLOCK_MONOTONIC) + patience_ns;
    struct timespec end = { (time_t)(end_ns / NS_PER_S), (long)(end_ns % NS_PER_S) };
    while (!*flag && pthread_cond_timedwait(&poller->changed, &poller->lock, &end) == 0) {
    }
}

static void move_readings(reading_list *from, reading_list *to)
{
    vector_for_each (reading, from)
        *vector_push(to) = *reading;
    from->count = 0;
}

// Hands over the round's readings, and waits for the next. False if there is none.
static bool rest(struct poller *poller, struct round *round, uint64_t rest_ns)
{
    pthread_mutex_lock(&poller->lock);
    move_readings(&round->readings, &poller->readings);
    poller->is_in_source = false;
    await(poller, &poller->must_stop, rest_ns);
    bool goes_on = !poller->must_stop || (poller->source->reads_at_end && !round->is_last);
    round->is_last = poller->must_stop;
    poller->is_in_source = goes_on;
    pthread_mutex_unlock(&poller->lock);
    return goes_on;
}

static void *poll_source(void *context)
{
    struct poller *poller = context;
    const struct sensor_source *source = poller->source;
    if (source->open)
        poller->state = source->open(poller->state);
    struct round round = { .end_ticks = host_clock_ticks() };
    uint64_t rest_ns = poller->reads_at_once ? 0 : poller->interval_ns;
    while (poller->state && rest(poller, &round, rest_ns)) {
        uint64_t before_ns = now_ns(CLOCK_THREAD_CPUTIME_ID);
        round.start_ticks = round.end_ticks;
        round.end_ticks = host_clock_ticks();
        source->read(poller->state, &round);
        uint64_t work_ns = now_ns(CLOCK_THREAD_CPUTIME_ID) - before_ns;
        rest_ns = MAX(poller->interval_ns, REST_PER_WORK * work_ns);
    }
    vector_deinit(&round.readings);
    pthread_mutex_lock(&poller->lock);
    poller->has_ended = true;
    poller->is_in_source = false;
    pthread_cond_signal(&poller->changed);
    pthread_mutex_unlock(&poller->lock);
    return NULL;
}

struct poller *poller_start(const struct sensor_source *source, void *argument,
                            uint64_t interval_ns, bool reads_at_once)
{
    struct poller *poller = xcalloc(1, sizeof(*poller));
    *poller = (struct poller){ .source = source,
                               .state = argument,
                               .interval_ns = interval_ns,
                               .reads_at_once = reads_at_once,
                               .lock = PTHREAD_MUTEX_INITIALIZER,
                               .is_in_source = true };
    pthread_condattr_t monotonic;
    pthread_condattr_init(&monotonic);
    pthread_condattr_setclock(&monotonic, CLOCK_MONOTONIC);
    pthread_cond_init(&poller->changed, &monotonic);
    pthread_condattr_destroy(&monotonic);
    if (pthread_create(&poller->thread, NULL, poll_source, poller) == 0)
        return poller;
    free(poller);
    return NULL;
}

void poller_take(struct poller *poller, reading_list *readings)
{
    pthread_mutex_lock(&poller->lock);
    move_readings(&poller->readings, readings);
    pthread_mutex_unlock(&poller->lock);
}

bool poller_stop(struct poller *poller)
{
    pthread_mutex_lock(&poller->lock);
    poller->must_stop = true;
    pthread_cond_signal(&poller->changed);
    bool can_join = !poller->is_in_source;
    if (poller->source->reads_at_end) {
        await(poller, &poller->has_ended, LAST_ROUND_PATIENCE_NS);
        can_join = poller->has_ended;
    }
    pthread_mutex_unlock(&poller->lock);
    if (can_join)
        pthread_join(poller->thread, NULL);
    return can_join;
}

void poller_destroy(struct poller *poller)
{
    if (poller->state && poller->source->close)
        poller->source->close(poller->state);
    vector_deinit(&poller->readings);
    free(poller);
}
