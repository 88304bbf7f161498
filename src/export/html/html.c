#include "export/html/html.h"

#include "export/html/activity.h"
#include "report/facts.h"
#include "report/gpu/gpu.h"
#include "report/job/views.h"
#include "report/report.h"
#include "report/scout.h"
#include "report/stragglers/stragglers.h"

#include <sys/param.h>

enum {
    MAX_CONTENT_BYTES = 4500000,
    MAX_UNSCOUTED_SLICES = 10000000,
    MAX_ROWS = 2000,
    MAX_NODES = 20000,
    TEXT_WIDTH = 400,
    MIN_TEXT_WIDTH = 100,
    UNWRAPPED_WIDTH = 10000
};

// From scripts/embed-page.cmake.
extern const char html_report_page[];
static const char content_mark[] = "{{content}}";

// The host of all the trails, or "" if they differ.
static const char *common_host(const struct timeline_catalog *catalog)
{
    for (size_t i = 1; i < catalog->source_count; i++)
        if (strcmp(catalog->sources[i].host, catalog->sources[0].host) != 0)
            return "";
    return catalog->sources[0].host;
}

static json_t *describe_run(const struct content *content)
{
    const struct profile *profile = content->view->profile;
    const struct timeline_source *source = &profile->catalog->sources[0];
    autofree char *advice = explain_emptiness(profile);
    const struct rank_set *absent = &profile->catalog->missing_ranks;
    autofree char *missing = absent->runs.count ? describe_ranks(absent) : xstrdup("");
    // clang-format off
    return json_pack(
        "{so so so ss so so sb ss so}",
        "command", content_text(content, source->command),
        "path", content_text(content, source->path),
        "host", content_text(content, common_host(profile->catalog)),
        "date", format_date(source->start_unix_ns, true).text,
        "trails", json_count(profile->catalog->source_count),
        "lost", json_count(count_lost(profile->catalog)),
        "complete", profile->is_complete,
        "missing", missing,
        "advice", content_text(content, advice ? advice : ""));
    // clang-format on
}

// As JSON with no "<", so that nothing in it can end the element that holds it.
static char *dump_content(struct content content, json_t *activity)
{
    content.names = json_array();
    json_t *root = json_pack("{so sO}", "names", content.names, "activity", activity);
    json_object_set_new(root, "run", describe_run(&content));
    json_object_set_new(root, "figures", content_figures(&content));
    json_object_set_new(root, "findings", content_findings(&content));
    json_object_set_new(root, "summary", content_summary(&content));
    json_object_set_new(root, "devices", content_devices(&content));
    json_object_set_new(root, "flames", content_flames(&content));
    json_object_set_new(root, "tables", content_tables(&content));
    json_object_set_new(root, "job", content_job(&content));
    autofree char *json = json_dumps(root, JSON_COMPACT | JSON_REAL_PRECISION(5));
    json_decref(root);
    map_deinit(&content.name_numbers);
    if (!json)
        out_of_memory();

    static const char escape[] = "\\u003c";
    char *safe = xcalloc(strlen(json) + 1, strlen(escape)), *end = safe;
    for (const char *at = json; *at; at++) {
        if (*at == '<')
            end = stpcpy(end, escape);
        else
            *end++ = *at;
    }
    return safe;
}

// Only thousands of very long names need a second attempt.
static char *fit_content(struct content content, json_t *activity)
{
    for (;;) {
        char *text = dump_content(content, activity);
        if (strlen(text) <= MAX_CONTENT_BYTES || content.max_rows == 1)
            return text;
        free(text);
        content.max_rows /= 2;
        content.max_nodes /= 2;
        content.text_width = MAX(content.text_width / 2, MIN_TEXT_WIDTH);
    }
}

static struct error *write_page(struct timeline *timeline, const struct profile *profile,
                                struct output *output)
{
    const struct view_options options = { .gpu = true, .width = UNWRAPPED_WIDTH };
    cleanup(view_deinit) struct view view;
    view_init(&view, profile, &options);
    struct content content = {
        .view = &view, .max_rows = MAX_ROWS, .max_nodes = MAX_NODES, .text_width = TEXT_WIDTH
    };
    json_t *activity;
    struct error *error = activity_read(timeline, &content, &activity);
    if (error)
        return error;
    autofree char *text = fit_content(content, activity);
    json_decref(activity);

    const char *mark = strstr(html_report_page, content_mark);
    const char *rest = mark + strlen(content_mark);
    output_write(output, html_report_page, (size_t)(mark - html_report_page));
    output_write(output, text, strlen(text));
    output_write(output, rest, strlen(rest));
    return NULL;
}

// Filling a tree of every path can take ten times as long as a flat profile does.
static struct error *read_profile(struct timeline *timeline,
                                  const struct timeline_selection *selection, struct profile *ret)
{
    struct profile_request request = { .max_tree_nodes = MAX_TREE_NODES, .sampled_lines = true };
    cleanup(call_paths_deinit) struct call_paths scouted = { 0 };
    if (timeline_count_slices(timeline, selection) > MAX_UNSCOUTED_SLICES) {
        struct error *error = scout_paths(timeline, selection, &scouted);
        if (error)
            return error;
        request.scouted = &scouted;
    }
    return profile_read(timeline, selection, request, ret);
}

struct error *html_export(const struct export_request *request, struct output *output,
                          struct export_result *ret)
{
    (void)ret;
    struct timeline *timeline = request->timeline;
    struct timeline_selection selection = request->selection;
    selection.activity = "reading";
    cleanup(stragglers_deinit) struct stragglers stragglers = { 0 };
    cleanup(profile_deinit) struct profile profile = { 0 };
    cleanup(gpu_report_deinit) struct gpu_report gpu = { 0 };
    struct error *error = output_start(output);
    bool seeks_stragglers = !error && stragglers_are_quick(timeline);
    if (seeks_stragglers)
        error = stragglers_read(timeline, &selection, &stragglers);
    if (!error)
        error = read_profile(timeline, &selection, &profile);
    profile.stragglers = seeks_stragglers ? &stragglers : NULL;
    if (!error && (profile.kinds[NAME_KERNEL].calls || profile.kinds[NAME_COPY].calls)) {
        error = gpu_read(timeline, &profile, &gpu);
        profile.gpu = &gpu;
    }
    return error ? error : write_page(timeline, &profile, output);
}
