#include "base/rank_set.h"

#include "base/bytes.h"

#include <ctype.h>
#include <sys/param.h>

bool take_rank(const char **text, uint32_t *ret)
{
    if (!isdigit((unsigned char)**text))
        return false;
    char *end;
    unsigned long long number = strtoull(*text, &end, 10);
    *text = end;
    *ret = (uint32_t)number;
    return number <= MAX_JOB_SIZE;
}

struct error *rank_set_parse(const char *option, const char *text, struct rank_set *set)
{
    static const char separators[] = ", \t\r\n";
    const char *at = text + strspn(text, separators);
    do {
        uint32_t first = 0;
        bool is_sound = take_rank(&at, &first);
        uint32_t last = first;
        if (is_sound && *at == '-') {
            at++;
            is_sound = take_rank(&at, &last) && last >= first;
        }
        if (!is_sound || !strchr(separators, *at))
            return error_create("%s takes ranks and rising ranges, as in 0,4-7, not '%s'", option,
                                text);
        rank_set_add_run(set, first, last);
        at += strspn(at, separators);
    } while (*at);
    return NULL;
}

// The first run that does not end before the rank.
static size_t find_run(const struct rank_set *set, uint32_t rank)
{
    size_t low = 0;
    for (size_t high = set->runs.count; low < high;) {
        size_t middle = low + (high - low) / 2;
        if (set->runs.items[middle].last < rank)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

void rank_set_add_run(struct rank_set *set, uint32_t first, uint32_t last)
{
    vector_reserve(&set->runs, 1);
    struct rank_run *runs = set->runs.items;
    size_t start = find_run(set, first ? first - 1 : 0), end = start;
    for (; end < set->runs.count && runs[end].first <= (uint64_t)last + 1; end++) {
        first = MIN(first, runs[end].first);
        last = MAX(last, runs[end].last);
    }
    memmove(&runs[start + 1], &runs[end], (set->runs.count - end) * sizeof(*runs));
    runs[start] = (struct rank_run){ first, last };
    set->runs.count += 1 - (end - start);
}

bool rank_set_has(const struct rank_set *set, uint32_t rank)
{
    size_t i = find_run(set, rank);
    return i < set->runs.count && set->runs.items[i].first <= rank;
}

uint64_t rank_set_count(const struct rank_set *set)
{
    uint64_t count = 0;
    vector_for_each (run, &set->runs)
        count += run->last - run->first + 1;
    return count;
}

char *rank_set_text(const struct rank_set *set, size_t max_runs)
{
    byte_buffer text = { 0 };
    for (size_t i = 0; i < set->runs.count && i < max_runs; i++) {
        struct rank_run run = set->runs.items[i];
        autofree char *part = run.first == run.last ? xasprintf("%u", run.first)
                                                    : xasprintf("%u-%u", run.first, run.last);
        put_bytes(&text, ",", i ? 1 : 0);
        put_bytes(&text, part, strlen(part));
    }
    put_text(&text, set->runs.count > max_runs ? ",..." : "");
    return (char *)text.items;
}

void rank_set_deinit(struct rank_set *set)
{
    vector_deinit(&set->runs);
}
