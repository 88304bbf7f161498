#include "report/inspect/race_shadow.h"

#include "base/vector.h"

// Most accesses by a warp fall in one line, and so cost no more than one by a thread.
enum {
    LINE_BYTES = 128
};
typedef unsigned __int128 byte_set;

struct mark {
    byte_set bytes;
    uint32_t site, stamp;
    uint8_t agent, warp, kind;
};

typedef VECTOR(struct mark) mark_list;

struct line {
    mark_list reads, writes;
};

static uint32_t first_byte(byte_set bytes)
{
    return (uint64_t)bytes ? __builtin_ctzll(bytes) : 64 + __builtin_ctzll(bytes >> 64);
}

static void check(const struct race_shadow *shadow, const mark_list *marks,
                  const struct race_access *access, uint32_t line, byte_set bytes)
{
    const uint32_t *clock = race_order_clock(shadow->order, access->warp);
    vector_for_each (mark, marks) {
        if (mark->stamp <= clock[mark->agent] || !(mark->bytes & bytes) ||
            mark->agent == access->time.agent ||
            (mark->kind == RACE_ATOMIC && access->kind == RACE_ATOMIC))
            continue;
        uint32_t address = line * LINE_BYTES + first_byte(mark->bytes & bytes);
        shadow->on_conflict(shadow->context, access,
                            (struct race_conflict){ mark->site, mark->warp, address });
    }
}

static bool keep(struct race_shadow *shadow, mark_list *marks, const struct race_access *access,
                 byte_set bytes)
{
    const uint32_t *floor = race_order_floor(shadow->order);
    for (size_t i = marks->count; i--;) {
        struct mark *mark = &marks->items[i];
        if (mark->agent == access->time.agent && mark->site == access->site) {
            if (mark->stamp == access->time.stamp) {
                mark->bytes |= bytes;
                return true;
            }
            mark->bytes &= ~bytes;
        }
        if (mark->stamp <= floor[mark->agent] || !mark->bytes)
            *mark = marks->items[--marks->count];
    }
    if (marks->count == RACE_MAX_MARKS)
        return false;
    size_t capacity = marks->capacity;
    *vector_push(marks) =
        (struct mark){ bytes,        access->site, access->time.stamp, access->time.agent,
                       access->warp, access->kind };
    shadow->size_bytes += (marks->capacity - capacity) * sizeof(struct mark);
    return true;
}

static bool touch(struct race_shadow *shadow, const struct race_access *access, uint32_t index,
                  byte_set bytes)
{
    struct map_entry *entry = map_find(&shadow->lines, index + 1);
    if (!entry) {
        entry = map_insert(&shadow->lines, index + 1);
        entry->pointer = xcalloc(1, sizeof(struct line));
        shadow->size_bytes += sizeof(struct line) + sizeof *entry;
    }
    struct line *line = entry->pointer;
    check(shadow, &line->writes, access, index, bytes);
    if (access->kind != RACE_READ)
        check(shadow, &line->reads, access, index, bytes);
    return keep(shadow, access->kind == RACE_READ ? &line->reads : &line->writes, access, bytes);
}

bool race_shadow_access(struct race_shadow *shadow, const struct race_access *access)
{
    bool is_kept = true;
    uint32_t line = 0;
    byte_set bytes = 0;
    for (uint32_t i = 0; i < access->count;) {
        // Lanes that repeat or continue the one before make one range.
        uint64_t start = access->addresses[i], end = start + access->size_bytes;
        for (i++; i < access->count; i++) {
            if (access->addresses[i] == end)
                end += access->size_bytes;
            else if (access->addresses[i] != end - access->size_bytes)
                break;
        }
        while (start < end) {
            if (bytes && start / LINE_BYTES != line) {
                is_kept &= touch(shadow, access, line, bytes);
                bytes = 0;
            }
            line = start / LINE_BYTES;
            uint64_t room = LINE_BYTES - start % LINE_BYTES;
            uint64_t size = end - start < room ? end - start : room;
            bytes |= ~(byte_set)0 >> (LINE_BYTES - size) << start % LINE_BYTES;
            start += size;
        }
    }
    return (!bytes || touch(shadow, access, line, bytes)) && is_kept;
}

void race_shadow_deinit(struct race_shadow *shadow)
{
    map_for_each (entry, &shadow->lines) {
        struct line *line = entry->pointer;
        vector_deinit(&line->reads);
        vector_deinit(&line->writes);
        free(line);
    }
    map_deinit(&shadow->lines);
}
