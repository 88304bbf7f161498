#include "export/perfetto_packets.h"

#include <errno.h>
#include <libdeflate.h>
#include <pthread.h>
#include <semaphore.h>

enum {
    // Compressing takes a few times longer than making the packets.
    COMPRESSOR_COUNT = 4,
    DEFLATE_LEVEL = 1,
    // Perfetto wants each compressed packet under 512 KB.
    MAX_COMPRESSED_BYTES = 500000,
};

// Blocks go to the compressors in turn, which keeps them in order.
struct compressor {
    pthread_t thread;
    sem_t has_work, is_idle;
    struct libdeflate_compressor *deflate;
    byte_buffer block; // empty tells the thread to end
    uint8_t *compressed;
    size_t compressed_size; // 0 if it did not fit
};

static void await(sem_t *semaphore)
{
    while (sem_wait(semaphore) != 0) {
    }
}

static void *compress_blocks(void *argument)
{
    struct compressor *compressor = argument;
    for (await(&compressor->has_work); compressor->block.count; await(&compressor->has_work)) {
        compressor->compressed_size = libdeflate_zlib_compress(
            compressor->deflate, compressor->block.items, compressor->block.count,
            compressor->compressed, MAX_COMPRESSED_BYTES);
        sem_post(&compressor->is_idle);
    }
    return NULL;
}

static void write_result(struct output *output, struct compressor *compressor)
{
    size_t size = compressor->compressed_size;
    if (!size) {
        // Only a packet with megabytes of the program's text gets here. Plain packets are valid.
        output_write(output, compressor->block.items, compressor->block.count);
        return;
    }
    byte_buffer packet = { 0 };
    size_t start = proto_open(&packet, TRACE_PACKET);
    proto_bytes(&packet, PACKET_COMPRESSED_PACKETS, compressor->compressed, size);
    proto_close(&packet, start);
    output_write(output, packet.items, packet.count);
    vector_deinit(&packet);
}

void packets_send_block(struct packets *packets)
{
    struct compressor *compressor = &packets->compressors[packets->next_compressor];
    packets->next_compressor = (packets->next_compressor + 1) % packets->compressor_count;
    await(&compressor->is_idle);
    if (compressor->block.count)
        write_result(packets->output, compressor);
    byte_buffer spare = compressor->block;
    compressor->block = packets->block;
    packets->block = spare;
    packets->block.count = 0;
    sem_post(&compressor->has_work);
}

size_t packet_open(struct packets *packets)
{
    size_t start = proto_open(&packets->block, TRACE_PACKET);
    proto_number(&packets->block, PACKET_SEQUENCE_ID, PACKETS_SEQUENCE_ID);
    return start;
}

void packet_close(struct packets *packets, size_t start)
{
    proto_close(&packets->block, start);
    packets_send_if_full(packets);
}

struct error *packets_init(struct packets *packets, struct output *output)
{
    *packets = (struct packets){
        .output = output,
        .compressors = xcalloc(COMPRESSOR_COUNT, sizeof(struct compressor)),
    };
    for (; packets->compressor_count < COMPRESSOR_COUNT; packets->compressor_count++) {
        struct compressor *compressor = &packets->compressors[packets->compressor_count];
        sem_init(&compressor->has_work, 0, 0);
        sem_init(&compressor->is_idle, 0, 1);
        compressor->deflate = libdeflate_alloc_compressor(DEFLATE_LEVEL);
        int failure = compressor->deflate
                          ? pthread_create(&compressor->thread, NULL, compress_blocks, compressor)
                          : ENOMEM;
        if (failure) {
            libdeflate_free_compressor(compressor->deflate);
            packets_deinit(packets);
            return error_from_errno(failure, "cannot start a thread to compress the export");
        }
        compressor->compressed = xcalloc(MAX_COMPRESSED_BYTES, 1);
    }
    return NULL;
}

void packets_deinit(struct packets *packets)
{
    if (packets->block.count)
        packets_send_block(packets);
    for (size_t i = 0; i < packets->compressor_count; i++)
        packets_send_block(packets);
    for (size_t i = 0; i < packets->compressor_count; i++) {
        struct compressor *compressor = &packets->compressors[i];
        pthread_join(compressor->thread, NULL);
        sem_destroy(&compressor->has_work);
        sem_destroy(&compressor->is_idle);
        libdeflate_free_compressor(compressor->deflate);
        vector_deinit(&compressor->block);
        free(compressor->compressed);
    }
    free(packets->compressors);
    vector_deinit(&packets->block);
}
