// The delays of a --shake run, and the text file that keeps them.
#pragma once

#include "base/vector.h"
#include "cli/inspect_request.h"
#include "inspection/shake.h"

enum {
    SHAKE_MAX_DELAY_NS = 1000 * 1000 * 1000,
    // So that the list fits in a variable of the environment.
    SHAKE_MAX_POINTS = 10000,
    SHAKE_MAX_KERNELS = 1000,
};

struct shake_point {
    char *kernel; // mangled
    uint32_t offset;
    enum shake_point_kind kind;
    char *place; // for people, or NULL
};

struct shake_pattern {
    uint64_t seed, longest_delay_ns;
    VECTOR(struct shake_point) points; // none stands for all
};

// Frees the points' texts too.
void shake_pattern_deinit(struct shake_pattern *pattern);

// Start from all zeros, and deinit it after an error too.
struct error *shake_pattern_read(const char *path, struct shake_pattern *pattern);
struct error *shake_pattern_write(const char *path, const struct shake_pattern *pattern);

bool shake_pattern_fits(const struct shake_pattern *pattern);

// Puts one that fits in the plugin's settings.
void shake_pattern_apply(const struct shake_pattern *pattern, struct inspect_request *request);
