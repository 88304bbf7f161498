// A Perfetto trace as one sequence of packets, compressed in blocks by other threads.
//
// Timestamps are absolute. An incremental clock would make the file smaller, but any use of one
// raises the importer's clock_sync_cache_miss, and a clean import leaves every statistic at zero.
#pragma once

#include "export/output.h"
#include "export/perfetto_fields.h"
#include "export/protobuf.h"

enum {
    // Perfetto's own service counts up from 1, and a system trace may be joined to this one.
    PACKETS_SEQUENCE_ID = 0x3f74,
    PACKETS_BLOCK_BYTES = 256 << 10,
};

struct packets {
    byte_buffer block; // whole packets, and then the one being written
    struct output *output;
    struct compressor *compressors;
    size_t compressor_count, next_compressor;
};

struct error *packets_init(struct packets *packets, struct output *output);

// Writes what is left.
void packets_deinit(struct packets *packets);

void packets_send_block(struct packets *packets);

// For a caller that appends whole packets to the block itself.
static inline void packets_send_if_full(struct packets *packets)
{
    if (packets->block.count >= PACKETS_BLOCK_BYTES)
        packets_send_block(packets);
}

// The packet's fields go into packets->block between these two.
size_t packet_open(struct packets *packets);
void packet_close(struct packets *packets, size_t start);
