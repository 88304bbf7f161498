#include "base/memory.h"
#include "export/export.h"
#include "export/gmon.h"
#include "export/html/html.h"
#include "export/perfetto.h"
#include "export/records/record_formats.h"
#include "export/stacks/folded.h"
#include "export/stacks/pprof.h"

#include <string.h>
#include <strings.h>

const struct export_format export_formats[] = {
    {
        .name = "perfetto",
        .extensions = { ".pftrace", ".perfetto-trace" },
        .summary = "a timeline, to open at https://ui.perfetto.dev",
        .unit = "slice",
        .advice = "Open it at https://ui.perfetto.dev",
        .options = EXPORT_HAS_DETAIL | EXPORT_HAS_TIMES,
        .write = perfetto_export,
    },
    {
        .name = "html",
        .extensions = { ".html", ".htm" },
        .summary = "a report with pictures, as one page that works offline",
        .advice = "Open it in a browser",
        .write = html_export,
    },
    {
        .name = "pprof",
        .extensions = { ".pb.gz", ".pprof" },
        .summary = "stacks with times and counts, for go tool pprof",
        .unit = "stack",
        .advice = "Open it with go tool pprof",
        .options = EXPORT_HAS_METRIC,
        .write = pprof_export,
    },
    {
        .name = "folded",
        .extensions = { ".folded", ".collapsed" },
        .summary = "stacks as lines of text, for flame graph tools",
        .unit = "stack",
        .options = EXPORT_HAS_METRIC,
        .write = folded_export,
    },
    {
        .name = "sqlite",
        .extensions = { ".sqlite", ".sqlite3", ".db" },
        .summary = "every event, in tables to query with SQL",
        .unit = "record",
        .advice = "With sqlite3, try: SELECT * FROM totals ORDER BY self_ns DESC LIMIT 10",
        .options = EXPORT_HAS_TIMES,
        .write = sqlite_export,
    },
    {
        .name = "csv",
        .extensions = { ".csv" },
        .summary = "every event, as a row of one table",
        .unit = "record",
        .options = EXPORT_HAS_RECORDS | EXPORT_HAS_TIMES,
        .write = csv_export,
    },
    {
        .name = "ndjson",
        .extensions = { ".ndjson", ".jsonl" },
        .summary = "every event, as a line of JSON",
        .unit = "record",
        .options = EXPORT_HAS_RECORDS | EXPORT_HAS_TIMES,
        .write = ndjson_export,
    },
    {
        .name = "gmon",
        .extensions = { ".gmon", "gmon.out" },
        .summary = "calls and times of one executable, for gprof",
        .advice = "Read it with: gprof EXECUTABLE FILE",
        .options = EXPORT_HAS_PER_PROCESS,
        .write = gmon_export,
    },
};

const size_t export_format_count = COUNT_OF(export_formats);

const struct export_format *export_format_named(const char *name)
{
    for (size_t i = 0; i < export_format_count; i++)
        if (!strcasecmp(name, export_formats[i].name))
            return &export_formats[i];
    return NULL;
}

const struct export_format *export_format_of_path(const char *path)
{
    size_t size = strlen(path);
    for (size_t i = 0; i < export_format_count; i++)
        for (const char *const *extension = export_formats[i].extensions; *extension; extension++)
            if (size >= strlen(*extension) &&
                !strcasecmp(path + size - strlen(*extension), *extension))
                return &export_formats[i];
    return NULL;
}
