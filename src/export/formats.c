#include "base/memory.h"
#include "export/export.h"
#include "export/html/html.h"
#include "export/perfetto.h"

#include <string.h>
#include <strings.h>

const struct export_format export_formats[] = {
    {
        .name = "perfetto",
        .extensions = { ".pftrace", ".perfetto-trace" },
        .summary = "a timeline, to open at https://ui.perfetto.dev",
        .unit = "slice",
        .advice = "Open it at https://ui.perfetto.dev",
        .options = EXPORT_HAS_DETAIL,
        .write = perfetto_export,
    },
    {
        .name = "html",
        .extensions = { ".html", ".htm" },
        .summary = "a report with pictures, as one page that works offline",
        .advice = "Open it in a browser",
        .write = html_export,
    },
};

const size_t export_format_count = COUNT_OF(export_formats);

const struct export_format *export_format_named(const char *name)
{
    for (size_t i = 0; i < export_format_count; i++)
        if (!strcmp(name, export_formats[i].name))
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
