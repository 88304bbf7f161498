#include "timeline/clock_map.h"

#define MAX_TIME (1ULL << 62)
#define MAX_STEP (1ULL << CLOCK_SLOPE_BITS)

void clock_map_add(struct clock_map *map, struct clock_pair pair, uint64_t min_step)
{
    size_t count = map->pairs.count;
    const struct clock_pair *pairs = map->pairs.items;
    if (!pair.to || pair.to >= MAX_TIME ||
        (count && (pair.from <= pairs[count - 1].from || pair.to <= pairs[count - 1].to)))
        return;
    // The last line grows until it is long enough.
    if (count >= 2 && pairs[count - 1].to - pairs[count - 2].to < min_step)
        map->pairs.count--;
    *vector_push(&map->pairs) = pair;
    map->line.length = 0;
}

void clock_map_finish(struct clock_map *map, uint64_t min_step)
{
    size_t count = map->pairs.count;
    struct clock_pair *pairs = map->pairs.items;
    if (count >= 3 && pairs[count - 1].to - pairs[count - 2].to < min_step)
        pairs[count - 2] = pairs[--map->pairs.count];
    map->line.length = 0;
}

void clock_map_deinit(struct clock_map *map)
{
    vector_deinit(&map->pairs);
}

static uint64_t slope_between(struct clock_pair a, struct clock_pair b)
{
    unsigned __int128 slope =
        ((unsigned __int128)(b.to - a.to) << CLOCK_SLOPE_BITS) / (b.from - a.from);
    return slope < MAX_TIME ? (uint64_t)slope : MAX_TIME;
}

uint64_t clock_map_search(struct clock_map *map, uint64_t from)
{
    const struct clock_pair *pairs = map->pairs.items;
    struct clock_pair start = map->pairs.count ? pairs[0] : (struct clock_pair){ 0 };
    uint64_t slope = 1ULL << CLOCK_SLOPE_BITS;
    if (map->pairs.count >= 2) {
        size_t low = 0;
        for (size_t high = map->pairs.count - 1; high - low > 1;) {
            size_t middle = low + (high - low) / 2;
            *(pairs[middle].from <= from ? &low : &high) = middle;
        }
        start = pairs[low];
        slope = slope_between(start, pairs[low + 1]);
        uint64_t length = pairs[low + 1].from - start.from;
        map->line = (struct clock_line){ start.from, length < MAX_STEP ? length : MAX_STEP,
                                         start.to, slope };
    }
    __int128 to = start.to + (((__int128)from - start.from) * slope >> CLOCK_SLOPE_BITS);
    return to < 1 ? 1 : to > MAX_TIME ? MAX_TIME : (uint64_t)to;
}
