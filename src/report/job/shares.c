#include "report/job/shares.h"

static void note_rank(struct rank_set *ranks, const struct timeline_process *process)
{
    if (process->has_rank)
        rank_set_add(ranks, process->rank);
}

void shares_init(struct shares *shares, const struct timeline_catalog *catalog,
                 const struct timeline_source *source, const bool *threads)
{
    *shares = (struct shares){ .catalog = catalog };
    cleanup(rank_set_deinit) struct rank_set ranks = { 0 };
    for (uint32_t i = 0; !threads && i < source->process_count; i++)
        note_rank(&ranks, &catalog->processes[source->first_process + i]);
    for (uint32_t i = source->first_thread; i < source->first_thread + source->thread_count; i++)
        if (threads && threads[i])
            note_rank(&ranks, &catalog->processes[catalog->threads[i].process]);
    vector_for_each (run, &ranks.runs)
        for (uint32_t rank = run->first; rank <= run->last; rank++)
            *vector_push(&shares->ranks) = (struct rank_share){ .rank = rank };
}

void shares_deinit(struct shares *shares)
{
    vector_for_each (share, &shares->ranks) {
        vector_deinit(&share->rows);
        vector_deinit(&share->peers);
        map_deinit(&share->row_numbers);
        map_deinit(&share->peer_numbers);
    }
    vector_deinit(&shares->ranks);
}

static int compare_to_share(const void *rank, const void *share)
{
    return COMPARE(*(const uint32_t *)rank, ((const struct rank_share *)share)->rank);
}

struct rank_share *shares_find(const struct shares *shares, uint32_t process)
{
    const struct timeline_process *owner = &shares->catalog->processes[process];
    if (!owner->has_rank || !shares->ranks.count)
        return NULL;
    return bsearch(&owner->rank, shares->ranks.items, shares->ranks.count,
                   sizeof(*shares->ranks.items), compare_to_share);
}

static struct share_row *row_of(struct rank_share *share, uint32_t name, bool is_sampled)
{
    struct map_entry *number = map_insert(&share->row_numbers, 2 * (uint64_t)name + is_sampled + 1);
    if (!number->value) {
        *vector_push(&share->rows) = (struct share_row){ .name = name, .is_sampled = is_sampled };
        number->value = share->rows.count;
    }
    return &share->rows.items[number->value - 1];
}

void share_add(struct rank_share *share, uint32_t name, uint64_t calls, uint64_t total_ns,
               uint64_t self_ns)
{
    if (!share)
        return;
    uint64_t *values = row_of(share, name, false)->values;
    values[MEASURE_CALLS] += calls;
    values[MEASURE_TOTAL] += total_ns;
    values[MEASURE_SELF] += self_ns;
}

void shares_add_sample(struct shares *shares, const struct timeline_sample *sample)
{
    struct rank_share *share = shares_find_thread(shares, sample->thread);
    if (!share || sample->kind != SAMPLE_RUNNING)
        return;
    shares->sample_number++;
    for (size_t level = 0; level < sample->depth; level++) {
        struct share_row *row = row_of(share, sample->frames[level].name, true);
        if (row->last_sample != shares->sample_number)
            row->values[MEASURE_TOTAL] += sample->running_ns;
        row->last_sample = shares->sample_number;
        if (level + 1 == sample->depth) {
            row->values[MEASURE_CALLS] += sample->count;
            row->values[MEASURE_SELF] += sample->running_ns;
        }
    }
}

void shares_add_message(struct shares *shares, const struct timeline_message *message)
{
    struct rank_share *share = shares_find_thread(shares, message->thread);
    struct traffic one = { 1, message->size_bytes };
    if (!share)
        return;
    if (message->kind != MESSAGE_SEND) {
        traffic_add(message->kind == MESSAGE_RECEIVE ? &share->received : &share->collective, one);
        return;
    }
    struct map_entry *number = map_insert(&share->peer_numbers, (uint64_t)message->peer + 1);
    if (!number->value) {
        *vector_push(&share->peers) = (struct share_peer){ .rank = message->peer };
        number->value = share->peers.count;
    }
    traffic_add(&share->peers.items[number->value - 1].sent, one);
}
