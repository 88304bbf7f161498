// The part of NVTX's payload extension that NCCL uses.
#pragma once

#include <stddef.h>
#include <stdint.h>

enum {
    NVTX_MODULE_PAYLOAD = 2,
    NVTX_SLOT_REGISTER_SCHEMA = 0,
    NVTX_SLOT_POP_WITH_PAYLOAD = 4,
    NVTX_FIRST_STATIC_SCHEMA = 1 << 24,
};

// The event's payload is then the address of a struct nvtx_payload.
#define NVTX_PAYLOAD_BY_SCHEMA ((int32_t)0xdfbd0009)

struct nvtx_extension {
    uint16_t version, size_bytes, module, compatibility;
    size_t segment_count;
    const struct nvtx_segment {
        size_t id, slot_count;
        intptr_t *slots;
    } * segments;
};

struct nvtx_schema_entry {
    uint64_t flags, type;
    const char *name, *description;
    uint64_t array_length, offset;
    const void *semantics, *reserved;
};

struct nvtx_schema {
    uint64_t field_mask;
    const char *name;
    uint64_t type, flags;
    const struct nvtx_schema_entry *entries;
    size_t entry_count, size_bytes, alignment;
    uint64_t id;
};

struct nvtx_payload {
    uint64_t schema_id;
    size_t size_bytes;
    const void *bytes;
};
