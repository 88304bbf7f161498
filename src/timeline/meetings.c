#include "timeline/meetings.h"

#include <sys/param.h>

// The lowest are kept. The first messages of each kind are favoured, so that a billion on one route
// do not crowd out the few that tie another host to the rest.
static uint64_t priority_of(const struct attendance *attendance)
{
    return attendance->id >> (32 - attendance->commonness);
}

static bool is_kept(const struct meetings *meetings, const struct attendance *attendance)
{
    return priority_of(attendance) <= UINT64_MAX >> meetings->halvings;
}

static struct map_entry *place_of(struct meetings *meetings, const struct attendance *attendance)
{
    return map_insert(&meetings->places,
                      map_key_of(&attendance->clock, sizeof(attendance->clock), attendance->id));
}

static void thin(struct meetings *meetings)
{
    size_t count = meetings->all.count;
    while (meetings->all.count > meetings->max_count / 4 * 3 && meetings->halvings < 63) {
        meetings->halvings++;
        size_t kept = 0;
        vector_for_each (each, &meetings->all)
            if (is_kept(meetings, each))
                meetings->all.items[kept++] = *each;
        meetings->all.count = kept;
    }
    if (meetings->all.count == count)
        return;
    map_deinit(&meetings->places);
    for (size_t i = 0; i < meetings->all.count; i++)
        place_of(meetings, &meetings->all.items[i])->value = i + 1;
}

// A call that had to wait returns as soon as it can. The less it waited, the likelier it is that
// the message had long been there.
static float guess_lingering(const struct timeline_message *message)
{
    const float latency_ns = 1000, doubtful_wait_ns = 30000;
    if (message->kind == MESSAGE_COLLECTIVE && message->start_ns == message->wait_start_ns)
        return latency_ns;
    float waited_ns = (float)(message->end_ns - message->wait_start_ns) + latency_ns;
    return latency_ns + doubtful_wait_ns * doubtful_wait_ns / waited_ns;
}

void meetings_add(struct meetings *meetings, uint64_t id, uint32_t clock,
                  const struct timeline_message *message)
{
    struct attendance new = {
        .id = id,
        .came_ns = message->kind == MESSAGE_RECEIVE ? 0 : message->start_ns,
        .left_ns = message->kind == MESSAGE_SEND ? 0 : message->end_ns,
        .clock = clock,
        .commonness = (uint32_t)(64 - __builtin_clzll(message->sequence | 1)) / 2,
    };
    if ((message->kind == MESSAGE_COLLECTIVE && !message->needs_all) || !is_kept(meetings, &new))
        return;
    new.lingered_ns = guess_lingering(message);
    struct map_entry *place = place_of(meetings, &new);
    if (place->value) {
        struct attendance *known = &meetings->all.items[place->value - 1];
        known->came_ns = MAX(known->came_ns, new.came_ns);
        if (new.left_ns && (!known->left_ns || new.left_ns < known->left_ns)) {
            known->left_ns = new.left_ns;
            known->lingered_ns = new.lingered_ns;
        }
        return;
    }
    *vector_push(&meetings->all) = new;
    place->value = meetings->all.count;
    if (meetings->all.count > meetings->max_count)
        thin(meetings);
}

void meetings_deinit(struct meetings *meetings)
{
    vector_deinit(&meetings->all);
    map_deinit(&meetings->places);
}
