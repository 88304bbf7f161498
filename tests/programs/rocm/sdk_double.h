// What the stand-in for HIP asks of the stand-in for rocprofiler-sdk.
#pragma once

#include <stddef.h>
#include <stdint.h>

#define SECOND_HSA_AGENT 0x7f0000001000

void sdk_double_start(void);
void sdk_double_dispatch(int gpu, const uint32_t grid[3], const uint32_t workgroup[3]);
void sdk_double_copy_to_host(size_t size);
