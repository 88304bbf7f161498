// The part of NVTX's binary interface that the plugin uses, so that it builds without a toolkit.
#pragma once

#include <stddef.h>
#include <stdint.h>

enum {
    NVTX_EXPORT_CALLBACKS = 1,
    NVTX_MODULE_CORE = 1,
    NVTX_MODULE_DOMAINS = 5,
    NVTX_COLOR_IS_ARGB = 1,
};

typedef void (*nvtx_function)(void);

struct nvtx_callbacks {
    size_t size_bytes;
    // Gives the addresses of a module's function pointers. Returns 0 on failure.
    int (*get_slots)(int module, nvtx_function ***ret_slots, unsigned *ret_count);
};

enum nvtx_message_type {
    NVTX_MESSAGE_NARROW = 1,
    NVTX_MESSAGE_WIDE,
    NVTX_MESSAGE_REGISTERED
};

enum nvtx_payload_type {
    NVTX_PAYLOAD_U64 = 1,
    NVTX_PAYLOAD_I64,
    NVTX_PAYLOAD_DOUBLE,
    NVTX_PAYLOAD_U32,
    NVTX_PAYLOAD_I32,
    NVTX_PAYLOAD_FLOAT
};

struct nvtx_attributes {
    uint16_t version, size_bytes;
    uint32_t category;
    int32_t color_type;
    uint32_t color;
    int32_t payload_type, reserved;
    union {
        uint64_t as_u64;
        int64_t as_i64;
        double as_double;
        uint32_t as_u32;
        int32_t as_i32;
        float as_float;
    } payload;
    int32_t message_type;
    const void *message;
};
