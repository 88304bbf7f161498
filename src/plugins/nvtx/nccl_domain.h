// Hands the ranges of NCCL's own domain to the NCCL plugin, which makes API calls of them.
#pragma once

#include "plugins/names.h"
#include "plugins/nvtx/abi.h"

// Call it for each domain that is created.
void nccl_domain_meet(const struct known_name *domain);

// False if it is not NCCL's domain, or if the NCCL plugin is not in use.
bool nccl_domain_push(const struct known_name *domain, const char *text,
                      const struct nvtx_attributes *attributes);
bool nccl_domain_pop(const struct known_name *domain);
