#include "report/facts.h"

#include "report/layout.h"

#include <stdio.h>
#include <sys/wait.h>
#include <time.h>

static char *describe_status(int status)
{
    if (!WIFSIGNALED(status))
        return xasprintf("exited with status %d", WEXITSTATUS(status));
    return xasprintf("killed by signal %d (%s)", WTERMSIG(status), strsignal(WTERMSIG(status)));
}

char *describe_ending(const struct timeline_source *source)
{
    static const char *const endings[] = {
        [ENDING_NONE] = "the trail was cut short, or is still being written,",
        [ENDING_COMMAND_ENDED] = "the command ended",
        [ENDING_DURATION] = "recording reached its --duration",
        [ENDING_MAX_SIZE] = "recording reached its size limit",
        [ENDING_SAVED] = "the flight recorder saved the trail",
        [ENDING_INTERRUPTED] = "recording was interrupted",
    };
    _Static_assert(COUNT_OF(endings) == ENDING_COUNT, "each ending needs its words");
    uint64_t kept_ns = source->end_ns - source->start_ns;
    autofree char *length = source->skipped_ns
                                ? xasprintf("%s, of which the trail holds only the last %s",
                                            format_duration(source->skipped_ns + kept_ns).text,
                                            format_duration(kept_ns).text)
                                : xstrdup(format_duration(kept_ns).text);
    const char *ending = source->ending < ENDING_COUNT ? endings[source->ending] : "it ended";
    if (source->wait_status == -1)
        return xasprintf("%s after %s", ending, length);
    autofree char *status = describe_status(source->wait_status);
    if (source->ending == ENDING_COMMAND_ENDED)
        return xasprintf("%s after %s", status, length);
    return xasprintf("%s after %s; the command: %s", ending, length, status);
}

struct date_text format_date(int64_t unix_ns, bool utc)
{
    time_t seconds = unix_ns / 1000000000;
    struct tm parts;
    struct date_text out = { "" };
    if (utc && gmtime_r(&seconds, &parts))
        strftime(out.text, sizeof(out.text), "%FT%TZ", &parts);
    else if (localtime_r(&seconds, &parts))
        strftime(out.text, sizeof(out.text), "%F %T %z", &parts);
    return out;
}

uint64_t count_lost(const struct timeline_catalog *catalog)
{
    uint64_t lost = 0;
    for (size_t i = 0; i < LOSS_CAUSE_COUNT; i++)
        lost += catalog->lost[i];
    return lost;
}

bool has_gaps(const struct timeline_catalog *catalog)
{
    for (size_t i = 0; i < catalog->source_count; i++)
        if (catalog->sources[i].damaged_chunks)
            return true;
    return count_lost(catalog) > 0;
}

void print_losses(size_t width, const struct timeline_catalog *catalog)
{
    static const char *const causes[] = {
        [LOSS_RING_FULL] = "dropped at a full ring",
        [LOSS_NO_RING] = "of threads that got no ring",
        [LOSS_CORRUPT] = "that the program overwrote",
        [LOSS_VENDOR] = "dropped by the GPU vendor's library",
        [LOSS_TOO_DEEP] = "deeper than a stack may be",
        [LOSS_SAMPLES] = "samples that outran the recorder",
    };
    _Static_assert(COUNT_OF(causes) == LOSS_CAUSE_COUNT, "each cause needs its words");
    autofree char *list = NULL;
    for (size_t i = 0; i < LOSS_CAUSE_COUNT; i++)
        if (catalog->lost[i])
            append_phrase(&list, "%s %s", format_counted(catalog->lost[i], "event").text,
                          causes[i]);
    uint64_t damaged = 0;
    bool is_cut = false, is_full = false;
    for (size_t i = 0; i < catalog->source_count; i++) {
        damaged += catalog->sources[i].damaged_chunks;
        is_cut |= catalog->sources[i].ending == ENDING_NONE;
        is_full |= catalog->sources[i].ending == ENDING_MAX_SIZE;
    }
    if (damaged)
        append_phrase(&list, "%s", format_counted(damaged, "damaged chunk").text);
    if (is_cut)
        append_phrase(&list, "whatever came after the cut");
    if (catalog->missing_ranks.runs.count || catalog->unreadable_count)
        append_phrase(&list, "whole trails");
    if (is_full)
        append_phrase(&list, "whatever came after the size limit");
    print_field(width, "Lost", "%s", list ? list : "nothing");
}

void print_notices(size_t width, const struct timeline_catalog *catalog, size_t limit)
{
    for (size_t i = 0; i < catalog->notice_count && i < limit; i++)
        print_field(width, "Notice", "%s", catalog->notices[i]);
    if (catalog->notice_count > limit)
        print_field(width, "", "and %s more: ticktrail info --all shows them",
                    format_count(catalog->notice_count - limit).text);
}
