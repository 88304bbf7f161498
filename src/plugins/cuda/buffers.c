// CUPTI completes records in the order of their launches, and keeps a whole buffer for as long as
// one in it is unfinished. Forcing it out loses the times of running work for good. But the memory
// is ours, so the completed start of a buffer is read where it lies.
#include "plugins/cuda/buffers.h"

#include "plugins/cuda/queues.h"
#include "plugins/cuda/records.h"
#include "plugins/names.h"

#include <errno.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <sys/queue.h>

enum {
    BUFFER_BYTES = 1 << 20,
    MAX_SPARES = 16,
    STALL_FLUSHES = 10 * FLUSHES_PER_SECOND
};

struct buffer {
    LIST_ENTRY(buffer) entry;
    uint64_t lent_ticks;
    unsigned lent_flush, lent_switch_count;
    CUpti_Activity *last_sent;
    _Alignas(8) uint8_t records[BUFFER_BYTES];
};

// The program's threads take only the first, which is never held for long. Holding the second
// keeps buffers on the lent list.
static pthread_mutex_t lists_mutex = PTHREAD_MUTEX_INITIALIZER;
static pthread_mutex_t sending_mutex = PTHREAD_MUTEX_INITIALIZER;
static LIST_HEAD(, buffer) lent, spares;
static size_t spare_count;
static bool has_filled; // a full buffer has come back since the last flush

static atomic_uint flush_count;
static atomic_bool forcing;
// Under sending_mutex: the flush after which the oldest buffer was lent, and the latest at which a
// buffer that old gave a record. Younger ones may be other threads', and prove nothing.
static unsigned oldest_flush, moved_flush;

static struct buffer *take_spare(void)
{
    pthread_mutex_lock(&lists_mutex);
    struct buffer *buffer = LIST_FIRST(&spares);
    if (buffer) {
        LIST_REMOVE(buffer, entry);
        spare_count--;
    }
    pthread_mutex_unlock(&lists_mutex);
    return buffer;
}

static void lend_buffer(uint8_t **ret_records, size_t *ret_size, size_t *ret_max_records)
{
    int saved_errno = errno;
    struct buffer *buffer = take_spare();
    if (!buffer)
        buffer = malloc(sizeof(*buffer));
    errno = saved_errno;
    // With no buffer, CUPTI counts what it drops.
    *ret_records = buffer ? buffer->records : NULL;
    *ret_size = buffer ? BUFFER_BYTES : 0;
    *ret_max_records = 0;
    if (!buffer)
        return;
    // Clearing it on this thread also brings it into the cache where the launches run.
    memset(buffer, 0, sizeof(*buffer));
    buffer->lent_ticks = host->ticks();
    buffer->lent_flush = flush_count;
    buffer->lent_switch_count = queues_switch_count();
    pthread_mutex_lock(&lists_mutex);
    LIST_INSERT_HEAD(&lent, buffer, entry);
    pthread_mutex_unlock(&lists_mutex);
}

// CUPTI gives a record its kind last. It does not promise to, so the times must make sense too.
static bool is_settled(const struct buffer *buffer, uint64_t start, uint64_t end, uint64_t now)
{
    uint64_t slack = now - buffer->lent_ticks;
    return start && start <= end && start + slack >= buffer->lent_ticks && end <= now;
}

static void send_records(struct buffer *buffer, size_t size, bool still_lent)
{
    uint64_t now = host->ticks(), start, end;
    CUpti_Activity *record = buffer->last_sent;
    while (cupti.ActivityGetNextRecord(buffer->records, size, &record) == CUPTI_SUCCESS) {
        if (!record_times(record, &start, &end))
            continue;
        if (still_lent && !is_settled(buffer, start, end, now))
            return;
        record_send(record, start, end, forcing);
        buffer->last_sent = record;
        if (buffer->lent_flush <= oldest_flush + 1)
            moved_flush = flush_count;
    }
}

static void count_dropped(CUcontext context, uint32_t stream)
{
    size_t dropped = 0;
    if (cupti.ActivityGetNumDroppedRecords(context, stream, &dropped) == CUPTI_SUCCESS && dropped)
        host->lost(dropped);
}

static void take_buffer_back(CUcontext context, uint32_t stream, uint8_t *records, size_t size,
                             size_t used)
{
    (void)size;
    count_dropped(context, stream);
    if (!records)
        return;
    struct buffer *buffer = (struct buffer *)(records - offsetof(struct buffer, records));
    pthread_mutex_lock(&sending_mutex);
    send_records(buffer, used, false);
    pthread_mutex_lock(&lists_mutex);
    LIST_REMOVE(buffer, entry);
    has_filled |= used > BUFFER_BYTES / 2;
    bool keep = spare_count < MAX_SPARES;
    if (keep) {
        LIST_INSERT_HEAD(&spares, buffer, entry);
        spare_count++;
    }
    pthread_mutex_unlock(&lists_mutex);
    pthread_mutex_unlock(&sending_mutex);
    if (!keep)
        free(buffer);
}

bool buffers_init(void)
{
    uint8_t zeroed = 1;
    size_t size = sizeof(zeroed);
    cupti.ActivitySetAttribute(CUPTI_ACTIVITY_ATTR_ZEROED_OUT_ACTIVITY_BUFFER, &size, &zeroed);
    return library_check(cupti.ActivityRegisterTimestampCallback(host->ticks),
                         "cuptiActivityRegisterTimestampCallback", "CUDA kernels and copies") &&
           library_check(cupti.ActivityRegisterCallbacks(lend_buffer, take_buffer_back),
                         "cuptiActivityRegisterCallbacks", "CUDA kernels and copies");
}

// On a single queue nothing can have finished behind the work that is stuck, so it may take any
// time.
static bool hides_finished_work(const struct buffer *oldest)
{
    if (!oldest || oldest->lent_flush != oldest_flush)
        moved_flush = flush_count;
    if (!oldest)
        return false;
    oldest_flush = oldest->lent_flush;
    return flush_count - moved_flush >= STALL_FLUSHES &&
           queues_switch_count() != oldest->lent_switch_count;
}

// Whether a flush would do more than CUPTI has done by itself since the last.
static bool needs_flush(unsigned last_flush)
{
    pthread_mutex_lock(&lists_mutex);
    bool needed = !has_filled;
    has_filled = false;
    for (struct buffer *buffer = LIST_FIRST(&lent); buffer; buffer = LIST_NEXT(buffer, entry))
        needed |= buffer->lent_flush != last_flush;
    pthread_mutex_unlock(&lists_mutex);
    return needed;
}

void buffers_flush_finished(void)
{
    // A flush holds up launches, and a busy program fills its buffers without one.
    if (!needs_flush(flush_count++))
        return;
    cupti.ActivityFlushAll(0);
    count_dropped(NULL, 0);

    pthread_mutex_lock(&sending_mutex);
    pthread_mutex_lock(&lists_mutex);
    struct buffer *buffer = LIST_FIRST(&lent), *oldest = NULL;
    pthread_mutex_unlock(&lists_mutex);
    for (; buffer; oldest = buffer, buffer = LIST_NEXT(buffer, entry))
        send_records(buffer, BUFFER_BYTES, true);
    bool stalled = hides_finished_work(oldest);
    pthread_mutex_unlock(&sending_mutex);

    if (stalled) {
        host->notice("CUDA work has run for over 10 s. To get the work that finished beside it, "
                     "the times of all that is running or queued were given up");
        buffers_flush_all();
    }
}

void buffers_flush_all(void)
{
    forcing = true;
    cupti.ActivityFlushAll(CUPTI_ACTIVITY_FLAG_FLUSH_FORCED);
    forcing = false;
    count_dropped(NULL, 0);
}
