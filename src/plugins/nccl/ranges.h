// NCCL wraps each of its functions in an NVTX range, with the sizes as a payload. That also shows
// the calls of a static NCCL, and those made through dlsym(). The NVTX plugin passes them on.
#pragma once

#include "plugins/nvtx/payload_abi.h"

struct nccl_ranges {
    void (*add_schema)(const struct nvtx_schema *schema);
    // The payloads may be NULL.
    void (*begin)(const char *name, const struct nvtx_payload *payload);
    void (*end)(const struct nvtx_payload *payload);
};

// NULL if this process is not being recorded.
__attribute__((visibility("default"))) const struct nccl_ranges *ticktrail_nccl_ranges(void);
