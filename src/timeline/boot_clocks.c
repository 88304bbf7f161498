#include "timeline/boot_clocks.h"

#include <sys/param.h>

enum {
    // Two trails of one boot date it alike, but for small steps of the wall clock.
    SAME_BOOT_NS = 1000 * 1000 * 1000
};

// The time of day at which its clock read 0.
static int64_t boot_unix_ns(const struct timeline_source *trail)
{
    return MIN(trail->start_unix_ns, INT64_C(1) << 62) - (int64_t)trail->start_ns;
}

static int compare_boots(const void *left, const void *right)
{
    const struct timeline_source *a = *(const void *const *)left, *b = *(const void *const *)right;
    int order = strcmp(a->host, b->host);
    return order                                ? order
           : boot_unix_ns(a) != boot_unix_ns(b) ? COMPARE(boot_unix_ns(a), boot_unix_ns(b))
                                                : COMPARE(a, b);
}

// Between two runs the wall clock may be set by more. It was no new boot if it was up already.
static bool follows_in_one_boot(const struct timeline_source *a, const struct timeline_source *b)
{
    return a->end_ns <= b->start_ns && boot_unix_ns(b) < a->start_unix_ns;
}

// They come in the order of compare_boots().
static bool share_clock(const struct timeline_source *a, const struct timeline_source *b)
{
    return !strcmp(a->host, b->host) &&
           ((uint64_t)boot_unix_ns(b) - (uint64_t)boot_unix_ns(a) < SAME_BOOT_NS ||
            follows_in_one_boot(a, b) || follows_in_one_boot(b, a));
}

// Numbers the clocks in the order of their first trails, and returns those. A trail that has lost
// the name of its host goes with the first clock.
static const struct timeline_source **find_clocks(struct job_clock *clock,
                                                  struct open_sources sources)
{
    const struct timeline_source *trails = sources.items[0].summary;
    const struct timeline_source **list = xcalloc(sources.count, sizeof(void *));
    for (size_t i = 0; i < sources.count; i++)
        list[i] = &trails[i];
    qsort((void *)list, sources.count, sizeof(void *), compare_boots);
    autofree uint32_t *groups = xcalloc(sources.count, sizeof(*groups));
    for (size_t i = 1; i < sources.count; i++)
        groups[list[i] - trails] =
            groups[list[i - 1] - trails] + !share_clock(list[i - 1], list[i]);

    autofree uint32_t *numbers = xcalloc(sources.count, sizeof(*numbers)); // by group, plus 1
    for (size_t i = 0; i < sources.count; i++) {
        if (!*trails[i].host)
            continue;
        if (!numbers[groups[i]]) {
            list[clock->host_count] = &trails[i];
            numbers[groups[i]] = (uint32_t)++clock->host_count;
        }
        clock->of_source[i] = numbers[groups[i]] - 1;
    }
    if (!clock->host_count)
        list[clock->host_count++] = trails;
    return list;
}

// The correction's corners become the trail's too, so that reading costs no more than before.
static void compose(struct clock_map *map, struct clock_map *correction)
{
    struct clock_map inverse = { 0 }, composed = { 0 };
    vector_for_each (pair, &map->pairs)
        clock_map_add(&inverse, (struct clock_pair){ pair->to, pair->from }, 0);
    const struct clock_pair *corners = correction->pairs.items;
    size_t next = 0;
    vector_for_each (pair, &map->pairs) {
        for (; next < correction->pairs.count && corners[next].from < pair->to; next++)
            if (composed.pairs.count)
                clock_map_add(&composed,
                              (struct clock_pair){ clock_map_convert(&inverse, corners[next].from),
                                                   corners[next].to },
                              0);
        clock_map_add(&composed,
                      (struct clock_pair){ pair->from, clock_map_convert(correction, pair->to) },
                      0);
    }
    // A corner just inside an end would leave a line too short to continue.
    clock_map_finish(&composed, 1000);
    clock_map_deinit(&inverse);
    clock_map_deinit(map);
    *map = composed;
}

static void convert(struct clock_map *correction, uint64_t *time_ns)
{
    *time_ns = clock_map_convert(correction, *time_ns);
}

static void move_source(struct source *source, struct catalog *catalog,
                        struct clock_map *correction)
{
    compose(&source->clock, correction);
    convert(correction, &source->summary->start_ns);
    convert(correction, &source->summary->end_ns);
    convert(correction, &source->summary->whole_until_ns);
    map_for_each (known, &source->process_ids) {
        convert(correction, &catalog->processes.items[known->value - 1].start_ns);
        convert(correction, &catalog->processes.items[known->value - 1].end_ns);
    }
}

void boot_clocks_move(struct job_clock *clock, struct open_sources sources,
                      struct clock_map *corrections)
{
    sources.shown->start_ns = UINT64_MAX;
    sources.shown->end_ns = 0;
    for (size_t i = 0; i < sources.count; i++) {
        if (corrections[clock->of_source[i]].pairs.count)
            move_source(&sources.items[i], sources.catalog, &corrections[clock->of_source[i]]);
        sources.shown->start_ns = MIN(sources.shown->start_ns, sources.items[i].summary->start_ns);
        sources.shown->end_ns = MAX(sources.shown->end_ns, sources.items[i].summary->end_ns);
    }
    for (size_t i = 0; i < clock->host_count; i++) {
        struct boot_clock *host = &clock->hosts[i];
        uint64_t own_start_ns = host->start_ns - (uint64_t)host->shift_ns;
        convert(&corrections[i], &host->start_ns);
        convert(&corrections[i], &host->end_ns);
        host->shift_ns = (int64_t)(host->start_ns - own_start_ns);
        clock_map_deinit(&corrections[i]);
    }
}

// The first clock stays as it is, unless some trail began before its boot. The oldest boot has room
// for all.
static int64_t choose_boot(const struct job_clock *clock, const struct timeline_source **firsts)
{
    int64_t oldest_ns = boot_unix_ns(firsts[0]);
    bool has_room = true;
    for (size_t i = 1; i < clock->host_count; i++) {
        oldest_ns = MIN(oldest_ns, boot_unix_ns(firsts[i]));
        has_room &=
            (__int128)boot_unix_ns(firsts[i]) + clock->hosts[i].start_ns > boot_unix_ns(firsts[0]);
    }
    return has_room ? boot_unix_ns(firsts[0]) : oldest_ns;
}

void boot_clocks_init(struct job_clock *clock, struct open_sources sources)
{
    *clock = (struct job_clock){ .of_source = xcalloc(sources.count, sizeof(uint32_t)) };
    if (!sources.count)
        return;
    autofree const struct timeline_source **firsts = find_clocks(clock, sources);
    clock->hosts = xcalloc(clock->host_count, sizeof(*clock->hosts));
    for (size_t i = 0; i < clock->host_count; i++)
        clock->hosts[i] = (struct boot_clock){
            .host = firsts[i]->host,
            .start_ns = firsts[i]->start_ns,
            .basis = i ? BASIS_WALL : BASIS_REFERENCE,
            .uncertainty_ns = i ? UNCERTAINTY_UNKNOWN : 0,
            .typical_uncertainty_ns = i ? UNCERTAINTY_UNKNOWN : 0,
        };
    for (size_t i = 0; i < sources.count; i++) {
        const struct timeline_source *trail = sources.items[i].summary;
        struct boot_clock *host = &clock->hosts[clock->of_source[i]];
        if (*trail->host) {
            host->start_ns = MIN(host->start_ns, trail->start_ns);
            host->end_ns = MAX(host->end_ns, trail->end_ns);
        }
    }
    // A trail that was cut before its first chunk has no times, and must not stretch the job's.
    for (size_t i = 0; i < sources.count; i++) {
        struct timeline_source *trail = sources.items[i].summary;
        if (!sources.items[i].clock.pairs.count)
            trail->start_ns = trail->end_ns = trail->whole_until_ns = clock->hosts[0].start_ns;
    }

    int64_t boot_ns = choose_boot(clock, firsts);
    autofree struct clock_map *shifts = xcalloc(clock->host_count, sizeof(*shifts));
    for (size_t i = 0; i < clock->host_count; i++) {
        uint64_t from_ns = clock->hosts[i].start_ns;
        uint64_t shift_ns = (uint64_t)boot_unix_ns(firsts[i]) - (uint64_t)boot_ns;
        if (shift_ns)
            clock_map_add(&shifts[i], (struct clock_pair){ from_ns, from_ns + shift_ns }, 0);
    }
    boot_clocks_move(clock, sources, shifts);
}

void boot_clocks_deinit(struct job_clock *clock)
{
    free(clock->hosts);
    free(clock->of_source);
}
