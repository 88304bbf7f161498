// Each rank's share of one trail's profile.
#pragma once

#include "timeline/timeline.h"

enum measure {
    MEASURE_CALLS, // of a sampled function: the samples in itself
    MEASURE_TOTAL,
    MEASURE_SELF,
    MEASURE_COUNT
};

struct share_row {
    uint32_t name;
    bool is_sampled;
    uint64_t values[MEASURE_COUNT];
    uint64_t last_sample; // that added to its total
};

struct traffic {
    uint64_t count, size_bytes;
};

struct share_peer {
    uint32_t rank;
    struct traffic sent;
};

struct rank_share {
    uint32_t rank;
    VECTOR(struct share_row) rows;
    VECTOR(struct share_peer) peers;
    struct traffic received, collective;
    struct map row_numbers, peer_numbers; // each plus 1
};

struct shares {
    VECTOR(struct rank_share) ranks; // in order
    const struct timeline_catalog *catalog;
    uint64_t sample_number;
};

// An empty share for each rank of the source. With `threads`, only for those that have one of them.
void shares_init(struct shares *shares, const struct timeline_catalog *catalog,
                 const struct timeline_source *source, const bool *threads);
void shares_deinit(struct shares *shares);

// NULL if the process has no share.
struct rank_share *shares_find(const struct shares *shares, uint32_t process);

// Each does nothing without a share.
void share_add(struct rank_share *share, uint32_t name, uint64_t calls, uint64_t total_ns,
               uint64_t self_ns);
void shares_add_sample(struct shares *shares, const struct timeline_sample *sample);
void shares_add_message(struct shares *shares, const struct timeline_message *message);

static inline struct rank_share *shares_find_thread(const struct shares *shares, uint32_t thread)
{
    return shares ? shares_find(shares, shares->catalog->threads[thread].process) : NULL;
}

static inline void traffic_add(struct traffic *sum, struct traffic more)
{
    sum->count += more.count;
    sum->size_bytes += more.size_bytes;
}
