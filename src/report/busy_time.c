#include "report/busy_time.h"

#include <sys/param.h>

enum {
    BUCKET_COUNT = 4096
};

void busy_time_init(struct busy_time *busy, uint64_t from_ns, uint64_t to_ns)
{
    *busy =
        (struct busy_time){ .from_ns = from_ns, .bucket_ns = (to_ns - from_ns) / BUCKET_COUNT + 1 };
}

// The first and the last bucket reach out to take whatever lies beyond them.
static size_t bucket_at(const struct busy_time *busy, uint64_t time_ns, struct busy_interval *ret)
{
    size_t i = time_ns < busy->from_ns ? 0 : (time_ns - busy->from_ns) / busy->bucket_ns;
    i = MIN(i, BUCKET_COUNT - 1);
    ret->start_ns = i ? busy->from_ns + i * busy->bucket_ns : 0;
    ret->end_ns = i + 1 < BUCKET_COUNT ? busy->from_ns + (i + 1) * busy->bucket_ns : UINT64_MAX;
    return i;
}

// A late interval is taken to meet idle time as often as its bucket does.
static void add_to_buckets(struct busy_time *busy, uint64_t start_ns, uint64_t end_ns, bool late)
{
    while (start_ns < end_ns) {
        struct busy_interval bucket;
        uint64_t *busy_ns = &busy->buckets[bucket_at(busy, start_ns, &bucket)];
        uint64_t part_ns = MIN(end_ns, bucket.end_ns) - start_ns;
        start_ns += part_ns;
        if (late) {
            uint64_t size_ns = MIN(bucket.end_ns, busy->settled_ns) - bucket.start_ns;
            part_ns = (uint64_t)((unsigned __int128)part_ns * (size_ns - *busy_ns) / size_ns);
        }
        *busy_ns += part_ns;
        busy->total_ns += part_ns;
    }
}

static int compare_starts(const void *left, const void *right)
{
    const struct busy_interval *a = left, *b = right;
    return COMPARE(a->start_ns, b->start_ns);
}

static void merge_recent(struct busy_time *busy)
{
    if (!busy->is_unsorted)
        return;
    vector_sort(&busy->recent, compare_starts);
    struct busy_interval *kept = busy->recent.items;
    vector_for_each (next, &busy->recent) {
        if (next->start_ns <= kept->end_ns)
            kept->end_ns = MAX(kept->end_ns, next->end_ns);
        else
            *++kept = *next;
    }
    busy->recent.count = (size_t)(kept + 1 - busy->recent.items);
    busy->is_unsorted = false;
}

static void settle_oldest(struct busy_time *busy)
{
    merge_recent(busy);
    if (busy->recent.count <= BUSY_TIME_LOOKBACK)
        return;
    if (!busy->buckets)
        busy->buckets = xcalloc(BUCKET_COUNT, sizeof(*busy->buckets));
    size_t count = busy->recent.count - BUSY_TIME_LOOKBACK;
    for (size_t i = 0; i < count; i++)
        add_to_buckets(busy, busy->recent.items[i].start_ns, busy->recent.items[i].end_ns, false);
    busy->settled_ns = busy->recent.items[count - 1].end_ns;
    vector_remove_front(&busy->recent, count);
}

void busy_time_add(struct busy_time *busy, uint64_t start_ns, uint64_t end_ns)
{
    if (start_ns < end_ns && start_ns < busy->settled_ns) {
        add_to_buckets(busy, start_ns, MIN(end_ns, busy->settled_ns), true);
        busy->is_estimate = true;
        start_ns = busy->settled_ns;
    }
    if (end_ns <= start_ns)
        return;
    if (busy->recent.count) {
        struct busy_interval *last = vector_last(&busy->recent);
        if (start_ns >= last->start_ns && start_ns <= last->end_ns) {
            last->end_ns = MAX(last->end_ns, end_ns);
            return;
        }
        busy->is_unsorted |= start_ns < last->start_ns;
    }
    *vector_push(&busy->recent) = (struct busy_interval){ start_ns, end_ns };
    if (busy->recent.count / 2 == BUSY_TIME_LOOKBACK)
        settle_oldest(busy);
}

void busy_time_finish(struct busy_time *busy)
{
    merge_recent(busy);
    vector_for_each (interval, &busy->recent)
        busy->total_ns += interval->end_ns - interval->start_ns;
    vector_deinit(&busy->recent);
    free(busy->buckets);
    busy->buckets = NULL;
}
