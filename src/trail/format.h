// The layout of a trail file. docs/trail-format.md describes it in full.
#pragma once

#include <stdint.h>

#define TRAIL_MAGIC "\x89TRAIL\r\n"

enum {
    TRAIL_VERSION = 1,
    CHUNK_MAX_COLUMNS = 3,
    CHUNK_MAX_BYTES = 64 << 20, // of a payload, whether packed or not
    TRAIL_MAX_DEPTH = 2 << 20,  // open frames on one stack
};

struct trail_header {
    char magic[8];
    uint32_t version;
    uint32_t reserved;
};

#define CHUNK_SYNC 0x6b68c3f7

enum chunk_kind {
    CHUNK_CATALOG, // its end is a time up to which every thread's events precede it in the file
    CHUNK_THREAD,
    CHUNK_WORK,
    // Work and spans that were still open. It counts only if no CHUNK_WORK or CHUNK_PENDING
    // follows.
    CHUNK_PENDING,
    CHUNK_SAMPLES,
    CHUNK_SENSORS,
    CHUNK_COUNTS,
    CHUNK_MESSAGES,
    CHUNK_SUMMARY,   // of all that precedes it; it counts only as the file's last
    CHUNK_INSPECTED, // the functions and launches that CHUNK_INSPECTION refers to
    CHUNK_INSPECTION,
    CHUNK_KIND_COUNT
};

enum chunk_flags {
    CHUNK_LAST = 1,     // of the file
    CHUNK_KEYFRAME = 2, // begins with all of the thread's open frames
    CHUNK_ENDS_THREAD = 4,
};

struct chunk_header {
    uint32_t sync;
    uint8_t kind, flags;
    uint16_t number; // counts the file's chunks, and wraps
    uint32_t thread;
    uint32_t sequence; // counts the thread's chunks
    uint32_t payload_bytes;
    uint32_t slice_count;
    uint64_t begin_ticks, end_ticks;
    uint64_t clock_ticks, clock_ns; // one moment on both clocks
    uint32_t payload_crc, header_crc;
};

_Static_assert(sizeof(struct chunk_header) == 64 && __BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__,
               "headers are stored as they are in memory");
