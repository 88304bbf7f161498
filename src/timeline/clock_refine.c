// Chooses and reads the messages that clocks are fitted to.
#include "timeline/boot_clocks.h"
#include "timeline/clock_fit.h"
#include "timeline/message_match.h"

#include <sys/param.h>

enum {
    MAX_ATTENDANCES = 1 << 19,
    // Each may become a corner in the clock of every trail of its host.
    MAX_CORNERS = 1 << 24,
    // A few seconds' reading. Past this many, only some trails of each host are read.
    FIRST_MESSAGES = 50 * 1000 * 1000,
};

struct turn {
    uint32_t round, source;
};

struct survey {
    const struct timeline_catalog *catalog;
    const struct job_clock *clock;
    uint64_t message_count; // read so far
    struct map clocks;      // by rank plus 1
    struct meetings meetings;
};

static void on_message(void *context, const struct timeline_message *message)
{
    struct survey *survey = context;
    const struct timeline_catalog *catalog = survey->catalog;
    uint32_t source = catalog->processes[catalog->threads[message->thread].process].source;
    uint32_t clock = survey->clock->of_source[source];
    survey->message_count++;
    if (message->kind != MESSAGE_COLLECTIVE) {
        const struct map_entry *peer = map_find(&survey->clocks, (uint64_t)message->peer + 1);
        if (!peer || peer->value == clock)
            return;
    }
    uint64_t id = message_id(catalog, message);
    if (id && *catalog->sources[source].host)
        meetings_add(&survey->meetings, id, clock, message);
}

static int compare_turns(const void *left, const void *right)
{
    const struct turn *a = left, *b = right;
    return a->round != b->round ? COMPARE(a->round, b->round) : COMPARE(a->source, b->source);
}

// Each round has a trail of every host. A host's first and last come first, since those ranks are
// the likeliest to have neighbours on other hosts.
static struct turn *plan_turns(const struct job_clock *clock, size_t count)
{
    struct turn *turns = xcalloc(count, sizeof(*turns));
    autofree uint32_t *counts = xcalloc(clock->host_count, sizeof(*counts));
    for (uint32_t i = 0; i < count; i++)
        turns[i] = (struct turn){ counts[clock->of_source[i]]++, i };
    for (size_t i = 0; i < count; i++) {
        uint32_t from_end = counts[clock->of_source[i]] - 1 - turns[i].round;
        turns[i].round = MIN(2 * turns[i].round, 2 * from_end + 1);
    }
    qsort(turns, count, sizeof(*turns), compare_turns);
    return turns;
}

// Reads whole rounds, until it has twice the messages that it had.
static struct error *read_rounds(struct survey *survey, struct timeline *timeline,
                                 const struct turn *turns, size_t *next)
{
    uint64_t wanted = MAX(FIRST_MESSAGES, 2 * survey->message_count);
    size_t count = survey->catalog->source_count;
    autofree bool *chosen = xcalloc(count, sizeof(bool));
    struct timeline_selection selection = { .sources = chosen,
                                            .skips_calls = true,
                                            .activity = "aligning the clocks" };
    struct timeline_visitor visitor = { .context = survey, .message = on_message };
    struct error *error = NULL;
    while (!error && *next < count && survey->message_count < wanted) {
        memset(chosen, false, count);
        for (uint32_t round = turns[*next].round; *next < count && turns[*next].round == round;)
            chosen[turns[(*next)++].source] = true;
        error = timeline_read(timeline, &selection, &visitor);
    }
    return error;
}

struct error *boot_clocks_refine(struct job_clock *clock, struct open_sources sources,
                                 struct timeline *timeline)
{
    const struct timeline_catalog *catalog = timeline_catalog(timeline);
    bool was_refined = clock->is_refined;
    clock->is_refined = true;
    if (was_refined || clock->host_count < 2 || !messages_can_match(catalog))
        return NULL;
    struct survey survey = { .catalog = catalog, .clock = clock };
    for (size_t i = 0; i < catalog->process_count; i++)
        if (catalog->processes[i].has_rank)
            map_insert(&survey.clocks, (uint64_t)catalog->processes[i].rank + 1)->value =
                clock->of_source[catalog->processes[i].source];
    autofree struct turn *turns = plan_turns(clock, sources.count);
    size_t most_trails = (size_t)turns[sources.count - 1].round + 1;
    survey.meetings.max_count =
        MAX(MIN(MAX_ATTENDANCES, MAX_CORNERS / most_trails), 16 * clock->host_count);

    autofree struct clock_map *corrections = xcalloc(clock->host_count, sizeof(*corrections));
    struct error *error;
    size_t next = 0;
    do {
        error = read_rounds(&survey, timeline, turns, &next);
        clock_fit(&survey.meetings, clock, corrections);
    } while (!error && next < sources.count && !clock->is_contradictory &&
             job_clock_quality(clock).unbounded_count);
    clock->is_sampled = next < sources.count || survey.meetings.halvings;
    meetings_deinit(&survey.meetings);
    map_deinit(&survey.clocks);

    for (size_t i = 0; i < clock->host_count; i++) {
        struct boot_clock *host = &clock->hosts[i];
        host->wall_ahead_ns =
            (int64_t)(host->start_ns - clock_map_convert(&corrections[i], host->start_ns));
    }
    boot_clocks_move(clock, sources, corrections);
    return error;
}
