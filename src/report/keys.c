#include "report/keys.h"

#include "base/memory.h"

const char *ending_key(enum trail_ending ending)
{
    static const char *const keys[] = {
        [ENDING_NONE] = "cut",          [ENDING_COMMAND_ENDED] = "command_ended",
        [ENDING_DURATION] = "duration", [ENDING_MAX_SIZE] = "max_size",
        [ENDING_SAVED] = "saved",       [ENDING_INTERRUPTED] = "interrupted",
    };
    _Static_assert(COUNT_OF(keys) == ENDING_COUNT, "each ending needs a key");
    return ending < ENDING_COUNT ? keys[ending] : "unknown";
}

const char *loss_cause_key(enum loss_cause cause)
{
    static const char *const keys[] = {
        [LOSS_RING_FULL] = "ring_full", [LOSS_NO_RING] = "no_ring",   [LOSS_CORRUPT] = "corrupt",
        [LOSS_VENDOR] = "vendor",       [LOSS_TOO_DEEP] = "too_deep", [LOSS_SAMPLES] = "samples",
    };
    _Static_assert(COUNT_OF(keys) == LOSS_CAUSE_COUNT, "each cause needs a key");
    return keys[cause];
}

const char *repair_kind_key(enum repair_kind kind)
{
    static const char *const keys[] = {
        [REPAIR_SWAPPED] = "swapped",           [REPAIR_SLID_BACK] = "slid_back",
        [REPAIR_SLID_FORWARD] = "slid_forward", [REPAIR_CLAMPED] = "clamped",
        [REPAIR_UNKNOWN] = "unknown",
    };
    _Static_assert(COUNT_OF(keys) == REPAIR_KIND_COUNT, "each kind needs a key");
    return keys[kind];
}
