// --shake: the pattern that the plugin is given, and the points that it reports.
//
// The settings `delay-seed` and `delay-longest` (ns) choose the delays. `delay-points` lists the
// only points to delay, in hex, as in "KEY:1a0,2c0 KEY:80", or is "all".
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

// The earlier a kind, the closer it is to a race's cause, so reduction prefers it.
enum shake_point_kind {
    SHAKE_BEFORE_WRITE,
    SHAKE_BEFORE_READ,
    SHAKE_BEFORE_ATOMIC,
    SHAKE_BEFORE_ARRIVAL,
    SHAKE_AFTER_WAIT,
    SHAKE_POINT_KINDS,
};

// INSPECTION_SHAKE is an array of these: delay points that its launch's kernel has newly reached.
struct shake_reached {
    uint32_t offset;
    uint32_t kind; // shake_point_kind
};

// FNV-1a. It seeds the delays too, so changing it changes what saved patterns do.
static inline uint64_t shake_kernel_key(const char *mangled_name)
{
    uint64_t key = 0xcbf29ce484222325;
    for (const char *at = mangled_name; *at; at++)
        key = (key ^ (unsigned char)*at) * 0x100000001b3;
    return key;
}

// Reads `delay-points`. Start with `at` on its value.
struct shake_points {
    const char *at;
    uint64_t key;
    uint32_t offset;
};

static inline bool shake_next_point(struct shake_points *points)
{
    for (char *end; *points->at && *points->at != '\n'; points->at = end + 1) {
        uint64_t number = strtoull(points->at, &end, 16);
        if (end == points->at || !strchr(":, \n", *end))
            break;
        if (*end != ':') {
            points->offset = (uint32_t)number;
            points->at = end + (*end == ',' || *end == ' ');
            return true;
        }
        points->key = number;
    }
    return false;
}
