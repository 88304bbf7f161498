// What the formats of the GPU report share: keys, sentences and the order of rows.
#pragma once

#include "report/gpu/gpu.h"

extern const char *const phase_keys[PHASE_COUNT];
extern const char *const activity_keys[ACTIVITY_COUNT];
extern const char *const cause_keys[CAUSE_COUNT];
extern const char *const fault_keys[FAULT_COUNT];

// The caller frees these two.
char *describe_cause(const struct view *view, enum cause cause, uint32_t name);
char *describe_finding(const struct view *view, const struct finding *finding);

const char *remedy_for(enum fault fault);

// The matching functions or ranges that launched work or kept a device idle.
struct name_list list_launchers(const struct view *view, enum name_kind kind, size_t usual_limit);
