#include "plugins/openmp/frames.h"

#include "plugins/names.h"

#include <errno.h>
#include <stdlib.h>

enum {
    // The recorder follows 1,024 open API calls, and leaves the rest of them to other plugins.
    MAX_RECORDED_DEPTH = 1000,
};

static __thread struct frames {
    struct frame *items;
    size_t count, capacity;
} own;

static void release(struct frame frame)
{
    bool is_user = frame.region && (frame.kind == FRAME_REGION || frame.kind == FRAME_WORKER);
    if (is_user && --frame.region->users == 0)
        free(frame.region);
}

static bool grow(struct frames *frames)
{
    int saved_errno = errno;
    size_t capacity = 2 * frames->capacity + 16;
    struct frame *items = realloc(frames->items, capacity * sizeof(*items));
    errno = saved_errno;
    if (items)
        *frames = (struct frames){ items, frames->count, capacity };
    return items;
}

static void lose_one(void)
{
    static atomic_flag has_said = ATOMIC_FLAG_INIT;
    host->lost(1);
    if (!atomic_flag_test_and_set(&has_said))
        host->notice("OpenMP constructs that nest over 1,000 deep are not recorded");
}

void frames_begin(struct frame frame, plugin_name name)
{
    struct frames *frames = &own;
    bool has_room = frames->count < frames->capacity || grow(frames);
    if (has_room && frames->count < MAX_RECORDED_DEPTH)
        host->call_begin(name, 0);
    else
        lose_one();
    if (has_room)
        frames->items[frames->count++] = frame;
}

// LLVM's runtime reports the end of a worker's last barrier, and of its share of the region, only
// when it next needs that worker. The serial code in between is no part of either.
static uint64_t end_of(struct frame frame)
{
    return (frame.region ? frame.region->end_ticks : 0) ?: UINT64_MAX;
}

void frames_end(enum frame_kind kind)
{
    struct frames *frames = &own;
    size_t depth = frames->count;
    while (depth && frames->items[depth - 1].kind != kind)
        depth--;
    while (depth && frames->count >= depth) {
        struct frame frame = frames->items[--frames->count];
        if (frames->count < MAX_RECORDED_DEPTH)
            host->call_end_at(end_of(frame));
        release(frame);
    }
}

const struct frame *frames_top(void)
{
    const struct frames *frames = &own;
    return frames->count ? &frames->items[frames->count - 1] : NULL;
}

void frames_deinit(void)
{
    while (own.count)
        frames_end(own.items[0].kind);
    free(own.items);
    own = (struct frames){ 0 };
}
