#include "base/progress.h"

#include <stdbool.h>
#include <stdio.h>
#include <time.h>
#include <unistd.h>

enum {
    FIRST_DELAY_MS = 500,
    REFRESH_MS = 100
};

static int64_t due_ms;
static bool visible;

void progress_show(const char *activity, uint64_t done, uint64_t total)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC_COARSE, &now);
    int64_t now_ms = now.tv_sec * 1000 + now.tv_nsec / 1000000;
    if (!due_ms)
        due_ms = now_ms + FIRST_DELAY_MS;
    if (now_ms < due_ms || !total)
        return;
    due_ms = now_ms + REFRESH_MS;
    if (!isatty(STDERR_FILENO))
        return;
    fprintf(stderr, "\rticktrail: %s %3.0f%%\033[K", activity,
            100.0 * (double)done / (double)total);
    visible = true;
}

void progress_clear(void)
{
    if (visible)
        fputs("\r\033[K", stderr);
    visible = false;
}
