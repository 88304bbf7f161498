// For the plugins of `ticktrail inspect`: see runtime/plugin.h.
#pragma once

#include <stddef.h>
#include <stdint.h>

void inspection_send(uint8_t kind, uint32_t id, const void *bytes, size_t size_bytes);
void inspection_send_with_stack(uint8_t kind, uint32_t id, const void *bytes, size_t size_bytes);
void inspection_save(void);
