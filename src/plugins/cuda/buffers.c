// CUPTI keeps a whole buffer for as long as one record in it is unfinished, and forcing it out
// loses that record's times. But the memory is ours, so finished records are read where they lie.
#include "plugins/cuda/buffers.h"

#include "plugins/cuda/records.h"
#include "plugins/names.h"

#include <errno.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <sys/queue.h>

enum {
    BUFFER_BYTES = 1 << 20,
    MIN_RECORD_BYTES = 64, // of the kinds that we send
    MAX_SPARES = 16
};

struct buffer {
    LIST_ENTRY(buffer) entry;
    uint64_t lent_ticks;
    bool sent[BUFFER_BYTES / MIN_RECORD_BYTES]; // by offset
    _Alignas(8) uint8_t records[BUFFER_BYTES];
};

// The program's threads take only the first, which is never held for long. Holding the second
// keeps buffers on the lent list.
static pthread_mutex_t lists_mutex = PTHREAD_MUTEX_INITIALIZER;
static pthread_mutex_t sending_mutex = PTHREAD_MUTEX_INITIALIZER;
static LIST_HEAD(, buffer) lent, spares;
static size_t spare_count;

static void lend_buffer(uint8_t **ret_records, size_t *ret_size, size_t *ret_max_records)
{
    int saved_errno = errno;
    pthread_mutex_lock(&lists_mutex);
    struct buffer *buffer = LIST_FIRST(&spares);
    if (buffer) {
        LIST_REMOVE(buffer, entry);
        spare_count--;
    } else {
        buffer = calloc(1, sizeof(*buffer));
    }
    if (buffer) {
        buffer->lent_ticks = host->ticks();
        LIST_INSERT_HEAD(&lent, buffer, entry);
    }
    pthread_mutex_unlock(&lists_mutex);
    // With no buffer, CUPTI counts what it drops.
    *ret_records = buffer ? buffer->records : NULL;
    *ret_size = buffer ? BUFFER_BYTES : 0;
    *ret_max_records = 0;
    errno = saved_errno;
}

// Anything else is not filled in yet, or not yet moved from the device's clock to ours.
static bool is_settled(const struct buffer *buffer, uint64_t start, uint64_t end, uint64_t now)
{
    uint64_t slack = now - buffer->lent_ticks;
    return start && start <= end && start + slack >= buffer->lent_ticks && end <= now;
}

static void send_records(struct buffer *buffer, size_t size, bool only_settled)
{
    uint64_t now = host->ticks(), start, end;
    CUpti_Activity *record = NULL;
    while (cupti.ActivityGetNextRecord(buffer->records, size, &record) == CUPTI_SUCCESS) {
        bool *sent = &buffer->sent[((uint8_t *)record - buffer->records) / MIN_RECORD_BYTES];
        if (!record_times(record, &start, &end) || *sent ||
            (only_settled && !is_settled(buffer, start, end, now)))
            continue;
        *sent = true;
        record_send(record, start, end);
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
    pthread_mutex_unlock(&lists_mutex);
    pthread_mutex_unlock(&sending_mutex);

    // Clearing it here spares the thread that launches.
    memset(buffer, 0, offsetof(struct buffer, records) + used);
    pthread_mutex_lock(&lists_mutex);
    bool keep = spare_count < MAX_SPARES;
    if (keep) {
        LIST_INSERT_HEAD(&spares, buffer, entry);
        spare_count++;
    }
    pthread_mutex_unlock(&lists_mutex);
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

void buffers_flush_finished(void)
{
    cupti.ActivityFlushAll(0);
    count_dropped(NULL, 0);

    pthread_mutex_lock(&sending_mutex);
    pthread_mutex_lock(&lists_mutex);
    struct buffer *buffer = LIST_FIRST(&lent);
    pthread_mutex_unlock(&lists_mutex);
    for (; buffer; buffer = LIST_NEXT(buffer, entry))
        send_records(buffer, BUFFER_BYTES, true);
    pthread_mutex_unlock(&sending_mutex);
}

void buffers_flush_all(void)
{
    cupti.ActivityFlushAll(CUPTI_ACTIVITY_FLAG_FLUSH_FORCED);
    count_dropped(NULL, 0);
}
