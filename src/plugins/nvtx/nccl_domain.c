#include "plugins/nvtx/nccl_domain.h"

#include "plugins/nccl/ranges.h"

#include <dlfcn.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>

static const struct nccl_ranges *_Atomic ranges;
static const struct known_name *_Atomic nccl_domain; // set last

void nccl_domain_meet(const struct known_name *domain)
{
    const char *path = strcmp(domain->text, "NCCL") ? NULL : getenv("TICKTRAIL_NCCL_PLUGIN");
    if (!path)
        return;
    int saved_errno = errno;
    void *plugin = dlopen(path, RTLD_NOW);
    __typeof__(&ticktrail_nccl_ranges) get = plugin ? dlsym(plugin, "ticktrail_nccl_ranges") : NULL;
    const struct nccl_ranges *found = get ? get() : NULL;
    if (found) {
        ranges = found;
        nccl_domain = domain;
    }
    errno = saved_errno;
}

static bool is_nccl(const struct known_name *domain)
{
    return domain && domain == nccl_domain;
}

bool nccl_domain_push(const struct known_name *domain, const char *text,
                      const struct nvtx_attributes *attributes)
{
    if (!is_nccl(domain))
        return false;
    bool has_payload = attributes && attributes->payload_type == NVTX_PAYLOAD_BY_SCHEMA;
    ranges->begin(text, has_payload ? (const void *)attributes->payload.as_u64 : NULL);
    return true;
}

static bool pop(const struct known_name *domain, const struct nvtx_payload *payload)
{
    if (!is_nccl(domain))
        return false;
    ranges->end(payload);
    return true;
}

bool nccl_domain_pop(const struct known_name *domain)
{
    return pop(domain, NULL);
}

// For other domains, these two return what NVTX does when no tool has filled their slots.
static int pop_with_payload(const struct known_name *domain, const struct nvtx_payload *payloads,
                            size_t count)
{
    return pop(domain, count ? payloads : NULL) ? 0 : -1;
}

static uint64_t register_schema(const struct known_name *domain, const struct nvtx_schema *schema)
{
    if (!is_nccl(domain))
        return UINT64_MAX;
    ranges->add_schema(schema);
    return schema->id;
}

// NVTX calls this once for each extension that each executable and library uses.
__attribute__((visibility("default"))) int
InitializeInjectionNvtxExtension(const struct nvtx_extension *extension)
{
    if (extension->module != NVTX_MODULE_PAYLOAD || !extension->segment_count ||
        extension->segments->slot_count <= NVTX_SLOT_REGISTER_SCHEMA)
        return 0;
    const struct nvtx_segment *segment = extension->segments;
    segment->slots[NVTX_SLOT_REGISTER_SCHEMA] = (intptr_t)register_schema;
    if (segment->slot_count > NVTX_SLOT_POP_WITH_PAYLOAD)
        segment->slots[NVTX_SLOT_POP_WITH_PAYLOAD] = (intptr_t)pop_with_payload;
    return 1;
}
