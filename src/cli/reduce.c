#include "cli/reduce.h"

#include "base/memory.h"

#include <string.h>

struct reduction {
    bool *chosen, *candidate;
    size_t count;
    enum trial (*try)(void *context, const bool *chosen);
    void *context;
    bool is_refused;
};

// Leaves out the items from `first` up to `end`, for good if the rest still fail.
static bool fails_without(struct reduction *reduction, size_t first, size_t end)
{
    bool *candidate = memcpy(reduction->candidate, reduction->chosen, reduction->count);
    memset(candidate + first, false, end - first);
    if (reduction->is_refused || !memchr(candidate, true, reduction->count))
        return false;
    enum trial trial = reduction->try(reduction->context, candidate);
    reduction->is_refused = trial == TRIAL_REFUSED;
    if (trial == TRIAL_FAILED)
        memcpy(reduction->chosen, candidate, reduction->count);
    return trial == TRIAL_FAILED;
}

bool reduce(bool *chosen, size_t count, enum trial (*try)(void *context, const bool *chosen),
            void *context)
{
    autofree bool *candidate = xcalloc(count + 1, sizeof(*candidate));
    struct reduction reduction = { chosen, candidate, count, try, context, false };
    // Those chosen from `end` on are needed. The shortest run of the others that fails with them
    // ends in one more.
    size_t needed_count = 0;
    for (size_t end = count; end && !reduction.is_refused && !fails_without(&reduction, 0, end);) {
        for (size_t passing = 0; end - passing > 1;) {
            size_t middle = passing + (end - passing) / 2;
            if (fails_without(&reduction, middle, end))
                end = middle;
            else
                passing = middle;
        }
        end--;
        needed_count++;
    }
    // One delay can make up for another, so an item may have been needed only beside one now gone.
    for (bool has_shrunk = needed_count > 1; has_shrunk;) {
        has_shrunk = false;
        for (size_t i = 0; i < count; i++)
            has_shrunk |= chosen[i] && fails_without(&reduction, i, i + 1);
    }
    return !reduction.is_refused;
}
