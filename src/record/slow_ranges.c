#include "record/slow_ranges.h"

#include "record/host_clock.h"

void slow_ranges_init(struct slow_ranges *ranges, const struct record_options *options,
                      struct names *names)
{
    *ranges = (struct slow_ranges){ .rules = options->slow_ranges };
    for (size_t i = 0; i < options->slow_range_count; i++)
        *vector_push(&ranges->names) =
            (struct watched_name){ .id =
                                       names_id_of_text(names, NAME_RANGE, ranges->rules[i].name) };
}

void slow_ranges_deinit(struct slow_ranges *ranges)
{
    vector_deinit(&ranges->names);
}

void slow_ranges_check(struct slow_ranges *ranges, uint32_t name, uint64_t start_ticks,
                       uint64_t end_ticks)
{
    for (size_t i = 0; i < ranges->names.count; i++) {
        if (ranges->names.items[i].id != name)
            continue;
        ranges->names.items[i].was_seen = true;
        if (end_ticks > start_ticks + host_clock_ticks_in(ranges->rules[i].longer_than_ns))
            ranges->broken = &ranges->rules[i];
    }
}

void slow_ranges_say_unseen(const struct slow_ranges *ranges, struct sink *sink)
{
    for (size_t i = 0; i < ranges->names.count; i++)
        if (!ranges->names.items[i].was_seen)
            sink_notice(sink, "--save-if-slow: no range named '%s' ever ended",
                        ranges->rules[i].name);
}
