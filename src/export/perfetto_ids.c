#include "export/perfetto_ids.h"

#include "base/memory.h"
#include "timeline/job_clock.h"

enum {
    // Above Linux's PID_MAX_LIMIT.
    FIRST_MADE_UP_ID = 10 * 1000 * 1000
};

struct id_book {
    const struct timeline_catalog *catalog;
    struct map owners;  // clocks plus 1, by id plus 1
    struct map made_up; // by clock and id
};

static uint32_t shown_id(struct id_book *book, uint32_t process, uint32_t id)
{
    const struct timeline_catalog *catalog = book->catalog;
    if (!has_several_clocks(catalog))
        return id;
    uint64_t clock = (uint64_t)catalog->clock->of_source[catalog->processes[process].source] + 1;
    struct map_entry *owner = map_insert(&book->owners, (uint64_t)id + 1);
    if (!owner->value)
        owner->value = clock;
    if (owner->value == clock)
        return id;
    struct map_entry *made_up = map_insert(&book->made_up, clock << 32 | id);
    if (!made_up->value)
        made_up->value = FIRST_MADE_UP_ID + book->made_up.count;
    return (uint32_t)made_up->value;
}

struct shown_ids shown_ids_create(const struct timeline_catalog *catalog)
{
    struct shown_ids ids = { xcalloc(catalog->process_count, sizeof(uint32_t)),
                             xcalloc(catalog->thread_count, sizeof(uint32_t)) };
    struct id_book book = { .catalog = catalog };
    for (uint32_t i = 0; i < catalog->process_count; i++)
        ids.pids[i] = shown_id(&book, i, catalog->processes[i].pid);
    for (uint32_t i = 0; i < catalog->thread_count; i++)
        ids.tids[i] = shown_id(&book, catalog->threads[i].process, catalog->threads[i].tid);
    map_deinit(&book.owners);
    map_deinit(&book.made_up);
    return ids;
}

void shown_ids_deinit(struct shown_ids *ids)
{
    free(ids->pids);
    free(ids->tids);
}
