// Usage: summarize TRAIL...
// Appends its summary to each, as a rank's recorder does, for trails that write_trail has made.
#include "report/job/gather.h"

int main(int argc, char **argv)
{
    for (int i = 1; i < argc; i++) {
        struct timeline *timeline = NULL;
        struct error *error = timeline_open((const char *const *)&argv[i], 1, &timeline);
        if (!error)
            error = job_leave_summary(timeline, 0);
        timeline_close(timeline);
        if (error) {
            error_report(error);
            return 1;
        }
    }
    return 0;
}
