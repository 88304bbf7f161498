// The options of `record` that concern sampling.
#pragma once

#include "record/record.h"

// "250", "250Hz", "4kHz".
struct error *parse_sample_rate(const char *text, uint32_t *ret_hz);
struct error *parse_sampler(const char *text, enum sampler_kind *ret);
struct error *parse_pid(const char *text, uint32_t *ret);

// Whether the long option of this name means anything for a process that is already running.
bool suits_pid(const char *option);

// `unsuited` is NULL, or such an option that was given and does not.
struct error *check_pid_options(const struct record_options *options, const char *unsuited);

// The caller frees it.
char *trail_name_for_pid(uint32_t pid);
