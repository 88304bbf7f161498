// The options of `record` that concern sampling.
#pragma once

#include "record/record.h"

// "250", "250Hz", "4kHz".
struct error *parse_sample_rate(const char *text, uint32_t *ret_hz);
struct error *parse_sampler(const char *text, enum sampler_kind *ret);
