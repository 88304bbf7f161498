// What the page shows, as JSON. page/content.js describes each part. Every function returns a new
// reference.
#pragma once

#include "report/json_writer.h"
#include "report/view.h"

// One attempt to fit the content into the page.
struct content {
    const struct view *view;
    size_t max_rows, max_nodes, text_width;
    json_t *names;
    struct map name_numbers; // by a key of the name and its place: a position in `names` plus 1
};

// Any bytes, escaped as for a terminal and cut to the content's width.
json_t *content_text(const struct content *content, const char *text);

// The name's position in content->names, to which it is added if it is new.
json_t *content_name(struct content *content, const struct name *name, const char *note);

json_t *content_summary(const struct content *content);
json_t *content_figures(const struct content *content);
json_t *content_findings(const struct content *content);
json_t *content_devices(const struct content *content);
json_t *content_flames(struct content *content);
json_t *content_tables(struct content *content);
json_t *content_job(struct content *content);

// "GPU 0", with its rank, or else its pid if there are several processes.
// The caller frees it.
char *content_device_label(const struct timeline_catalog *catalog, size_t device);

// The thread's name, after its rank if it has one. The caller frees it.
char *content_thread_label(const struct timeline_catalog *catalog, size_t thread);

// The threads whose time was recorded, those that ran longest first.
struct name_list content_busiest_threads(const struct profile *profile, size_t limit);
