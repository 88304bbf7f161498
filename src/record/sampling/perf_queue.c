#include "record/sampling/perf_queue.h"

#include "record/sampling/arch/x86_64/registers.h"
#include "record/sampling/proc_files.h"

#include <errno.h>
#include <poll.h>
#include <pthread.h>
#include <sys/eventfd.h>
#include <sys/param.h>
#include <unistd.h>

enum {
    MAX_BACKLOG_BYTES = 128 << 20
};

struct perf_queue {
    const struct perf_events *events;
    uint64_t clock_offset_ns;
    VECTOR(struct pollfd) polls; // the first ends the thread
    pthread_t thread;
    bool has_thread;
    sighting_list spare; // for sorting

    pthread_mutex_t lock; // of the rest
    sighting_list backlog;
    size_t backlog_bytes;
    uint64_t dropped, told_lost;
    bool was_full;
};

// A record's place in its ring, around whose end it may wrap.
struct record {
    const uint8_t *data;
    uint64_t mask, position;
    struct perf_event_header header;
};

struct pid_pair {
    uint32_t pid, tid;
};

// Fields are aligned words, so only arrays wrap.
static const void *word_at(const struct record *record, size_t index)
{
    return record->data + ((record->position + index * sizeof(uint64_t)) & record->mask);
}

static uint64_t number_at(const struct record *record, size_t index)
{
    return *(const uint64_t *)word_at(record, index);
}

static struct pid_pair pair_at(const struct record *record, size_t index)
{
    return *(const struct pid_pair *)word_at(record, index);
}

static void copy_from(const struct record *record, size_t index, void *to, size_t size)
{
    const uint8_t *from = word_at(record, index);
    size_t before_end = MIN(size, (size_t)(record->data + record->mask + 1 - from));
    memcpy(to, from, before_end);
    memcpy((uint8_t *)to + before_end, record->data, size - before_end);
}

// After the header, ids and time: the registers' ABI and values, then the room for the stack, the
// stack, and how much of it could be read.
static struct stack_copy *copy_sample(const struct record *record)
{
    enum {
        ABI = 3,
        REGISTERS,
        ROOM = REGISTERS + SNAPSHOT_REGISTER_COUNT,
        STACK
    };
    bool has_registers = number_at(record, ABI) != PERF_SAMPLE_REGS_ABI_NONE;
    uint64_t room = has_registers ? number_at(record, ROOM) : 0;
    size_t size = room ? MIN(room, number_at(record, STACK + room / sizeof(uint64_t))) : 0;
    struct stack_copy *sample = xreallocarray(NULL, 1, sizeof(*sample) + size);
    *sample = (struct stack_copy){
        .is_in_kernel =
            (record->header.misc & PERF_RECORD_MISC_CPUMODE_MASK) != PERF_RECORD_MISC_USER,
        .stack_bytes = size,
    };
    if (has_registers) {
        uint64_t values[SNAPSHOT_REGISTER_COUNT];
        copy_from(record, REGISTERS, values, sizeof(values));
        sample->registers = registers_from_perf(values);
    }
    copy_from(record, STACK, sample->stack, size);
    return sample;
}

// From a word to the ids and time that end the record, with a terminator.
static void *copy_body(const struct record *record, size_t index)
{
    size_t size = record->header.size - (index + 2) * sizeof(uint64_t);
    void *body = xcalloc(1, size + 1);
    copy_from(record, index, body, size);
    return body;
}

// False if it is of no interest.
static bool decode(const struct record *record, struct sighting *ret)
{
    size_t word_count = record->header.size / sizeof(uint64_t);
    uint16_t flags = record->header.misc;
    struct pid_pair who = pair_at(record, 1);
    ret->ns = number_at(record, word_count - 1);
    switch (record->header.type) {
    case PERF_RECORD_SWITCH:
        ret->kind = !(flags & PERF_RECORD_MISC_SWITCH_OUT)        ? SIGHTING_SWITCH_IN
                    : flags & PERF_RECORD_MISC_SWITCH_OUT_PREEMPT ? SIGHTING_PREEMPTED
                                                                  : SIGHTING_BLOCKED;
        break;
    case PERF_RECORD_SAMPLE:
        ret->kind = SIGHTING_SAMPLE;
        ret->ns = number_at(record, 2);
        ret->sample = copy_sample(record);
        break;
    case PERF_RECORD_MMAP:
        ret->kind = SIGHTING_MAPPING;
        ret->mapping = copy_body(record, 2);
        break;
    case PERF_RECORD_COMM:
        ret->kind = flags & PERF_RECORD_MISC_COMM_EXEC ? SIGHTING_EXEC : SIGHTING_NAME;
        ret->name = copy_body(record, 2);
        break;
    case PERF_RECORD_FORK:
    case PERF_RECORD_EXIT:
        // These have the two pids, and then the two tids.
        ret->kind = record->header.type == PERF_RECORD_FORK ? SIGHTING_FORK : SIGHTING_EXIT;
        ret->parent.pid = who.tid;
        ret->parent.tid = pair_at(record, 2).tid;
        who.tid = pair_at(record, 2).pid;
        break;
    case PERF_RECORD_LOST:
        ret->kind = SIGHTING_LOSS;
        ret->lost = number_at(record, 2);
        break;
    case PERF_RECORD_THROTTLE: // it skips at least one sample, and does not say how many
        ret->kind = SIGHTING_LOSS;
        ret->lost = 1;
        break;
    default:
        return false;
    }
    ret->pid = who.pid;
    ret->tid = who.tid;
    return true;
}

static void empty_ring(struct perf_queue *queue, const struct perf_ring *ring)
{
    struct perf_event_mmap_page *page = ring->page;
    uint64_t head = __atomic_load_n(&page->data_head, __ATOMIC_ACQUIRE);
    struct record record = { .data = (const uint8_t *)page + page->data_offset,
                             .mask = queue->events->ring_bytes - 1,
                             .position = page->data_tail };
    // The kernel tells of a loss only along with its next record.
    queue->was_full |= head - record.position + 2ULL * queue->events->attributes.sample_stack_user >
                       queue->events->ring_bytes;
    for (; record.position < head; record.position += record.header.size) {
        record.header = *(const struct perf_event_header *)word_at(&record, 0);
        if (queue->backlog_bytes > MAX_BACKLOG_BYTES &&
            (record.header.type == PERF_RECORD_SAMPLE ||
             record.header.type == PERF_RECORD_SWITCH)) {
            queue->dropped++;
            continue;
        }
        struct sighting sighting = { .cpu = (uint32_t)ring->cpu };
        if (!decode(&record, &sighting))
            continue;
        sighting.ns += queue->clock_offset_ns;
        *vector_push(&queue->backlog) = sighting;
        queue->backlog_bytes += sizeof(sighting);
        if (sighting.kind == SIGHTING_SAMPLE)
            queue->backlog_bytes += sizeof(*sighting.sample) + sighting.sample->stack_bytes;
        else if (record.header.type == PERF_RECORD_LOST)
            queue->told_lost += sighting.lost;
    }
    __atomic_store_n(&page->data_tail, head, __ATOMIC_RELEASE);
}

static void *pump(void *context)
{
    struct perf_queue *queue = context;
    const struct pollfd *polls = queue->polls.items;
    while (poll(queue->polls.items, queue->polls.count, -1) < 0 || !polls[0].revents) {
        pthread_mutex_lock(&queue->lock);
        for (size_t i = 1; i < queue->polls.count; i++)
            if (polls[i].revents)
                empty_ring(queue, &queue->events->rings.items[i - 1]);
        pthread_mutex_unlock(&queue->lock);
    }
    return NULL;
}

// The kernel stamps records with its own clock, from which a time namespace's is set off.
static uint64_t clock_offset_ns(void)
{
    autofree char *offsets = proc_text("/proc/self/timens_offsets");
    char *at = offsets ? strstr(offsets, "boottime") : NULL;
    if (!at)
        return 0;
    uint64_t seconds = (uint64_t)strtoll(at + strlen("boottime"), &at, 10);
    return seconds * 1000000000 + strtoull(at, NULL, 10);
}

struct error *perf_queue_create(const struct perf_events *events, struct perf_queue **ret)
{
    struct perf_queue *queue = xcalloc(1, sizeof(*queue));
    *queue = (struct perf_queue){ .events = events,
                                  .clock_offset_ns = clock_offset_ns(),
                                  .lock = PTHREAD_MUTEX_INITIALIZER };
    int quit = eventfd(0, EFD_CLOEXEC);
    int cause = quit < 0 ? errno : 0;
    *vector_push(&queue->polls) = (struct pollfd){ .fd = quit, .events = POLLIN };
    vector_for_each (ring, &events->rings)
        *vector_push(&queue->polls) = (struct pollfd){ .fd = ring->fd, .events = POLLIN };
    if (cause || (cause = pthread_create(&queue->thread, NULL, pump, queue))) {
        perf_queue_destroy(queue);
        return error_from_errno(cause, "cannot start a thread to read them");
    }
    queue->has_thread = true;
    *ret = queue;
    return NULL;
}

void perf_queue_destroy(struct perf_queue *queue)
{
    if (!queue)
        return;
    int quit = queue->polls.items[0].fd;
    if (queue->has_thread) {
        eventfd_write(quit, 1);
        pthread_join(queue->thread, NULL);
    }
    if (quit >= 0)
        close(quit);
    sightings_deinit(&queue->backlog);
    vector_deinit(&queue->spare);
    vector_deinit(&queue->polls);
    free(queue);
}

static void clear(sighting_list *list)
{
    vector_for_each (sighting, list)
        if (sighting->kind >= SIGHTING_SAMPLE)
            free(sighting->owned);
    list->count = 0;
}

void sightings_deinit(sighting_list *list)
{
    clear(list);
    vector_deinit(list);
}

static void swap(sighting_list *a, sighting_list *b)
{
    sighting_list old_a = *a;
    *a = *b;
    *b = old_a;
}

static size_t end_of_run(const sighting_list *list, size_t start)
{
    size_t end = MIN(start + 1, list->count);
    while (end < list->count && list->items[end - 1].ns <= list->items[end].ns)
        end++;
    return end;
}

// Each ring gives a sorted run, so merging runs takes a few passes where qsort() would take twenty.
static void sort(sighting_list *list, sighting_list *spare)
{
    while (end_of_run(list, 0) < list->count) {
        spare->count = 0;
        vector_reserve(spare, list->count);
        const struct sighting *items = list->items;
        while (spare->count < list->count) {
            size_t left = spare->count;
            size_t middle = end_of_run(list, left);
            size_t end = end_of_run(list, middle);
            for (size_t right = middle; spare->count < end;) {
                bool is_left = right == end || (left < middle && items[left].ns <= items[right].ns);
                spare->items[spare->count++] = items[is_left ? left++ : right++];
            }
        }
        swap(list, spare);
    }
}

static void empty_rings(struct perf_queue *queue)
{
    vector_for_each (ring, &queue->events->rings)
        empty_ring(queue, ring);
}

bool perf_queue_has_fork(struct perf_queue *queue, uint32_t tid)
{
    pthread_mutex_lock(&queue->lock);
    empty_rings(queue);
    bool has_fork = false;
    vector_for_each (sighting, &queue->backlog)
        has_fork |= sighting->kind == SIGHTING_FORK && sighting->tid == tid;
    pthread_mutex_unlock(&queue->lock);
    return has_fork;
}

void perf_queue_take(struct perf_queue *queue, uint64_t until_ns, sighting_list *list)
{
    clear(list);
    pthread_mutex_lock(&queue->lock);
    empty_rings(queue);
    swap(list, &queue->backlog);
    // What came later may follow from a record in a ring that we had already passed.
    size_t kept = 0;
    vector_for_each (sighting, list) {
        if (sighting->ns < until_ns)
            list->items[kept++] = *sighting;
        else
            *vector_push(&queue->backlog) = *sighting;
    }
    list->count = kept;
    if (queue->dropped || queue->was_full)
        *vector_push(list) =
            (struct sighting){ .ns = until_ns, .kind = SIGHTING_LOSS, .lost = queue->dropped };
    queue->backlog_bytes = queue->dropped = 0;
    queue->was_full = false;
    pthread_mutex_unlock(&queue->lock);
    sort(list, &queue->spare);
}

uint64_t perf_queue_untold_losses(struct perf_queue *queue)
{
    uint64_t lost = perf_events_lost(queue->events);
    pthread_mutex_lock(&queue->lock);
    uint64_t untold = lost > queue->told_lost ? lost - queue->told_lost : 0;
    queue->told_lost += untold;
    pthread_mutex_unlock(&queue->lock);
    return untold;
}
