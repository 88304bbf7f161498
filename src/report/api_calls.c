#include "report/api_calls.h"

#include "base/text.h"
#include "base/units.h"
#include "report/json_writer.h"
#include "timeline/arg_text.h"

#include <stdio.h>

struct shown_arg {
    uint32_t name;
    bool is_text;
    char *value;
};

// An open call's `user`.
typedef VECTOR(struct shown_arg) shown_args;

struct listing {
    const struct timeline_catalog *catalog;
    bool *is_listed; // for each name
    size_t count, limit;
    struct json_writer *json; // or NULL
};

struct call {
    const struct timeline_thread *thread;
    const struct timeline_frame *frame;
    uint64_t end_ns;
    const shown_args *args;
};

static void take_args(const struct listing *listing, shown_args *args,
                      const struct timeline_details *details)
{
    for (size_t i = 0; details && i < details->args.count; i++) {
        const struct arg *arg = &details->args.items[i];
        *vector_push(args) = (struct shown_arg){ arg->name, arg->type == ARG_TEXT,
                                                 arg_text(listing->catalog->names, arg) };
    }
}

static bool is_result(const struct listing *listing, const struct shown_arg *arg)
{
    return !strcmp(listing->catalog->names[arg->name].text, "result");
}

static void print_safely(const char *before, const char *text, const char *after)
{
    autofree char *safe = text_for_terminal(text);
    printf("%s%s%s", before, safe, after);
}

static void print_args(const struct listing *listing, const struct shown_arg *args, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        print_safely(i ? ", " : "", listing->catalog->names[args[i].name].text, ": ");
        const char *quote = args[i].is_text ? "\"" : "";
        print_safely(quote, args[i].value, quote);
    }
}

// What follows the result is not the function's own, but what the plugin made of it.
static void print_call(const struct listing *listing, const struct call *call)
{
    const struct name *names = listing->catalog->names;
    if (!listing->count)
        printf("%13s %9s %8s  %s\n", "Start", "Length", "Thread", "Call");
    printf("%11.6f s %9s %8u", (double)(call->frame->start_ns - listing->catalog->start_ns) / 1e9,
           format_duration(call->end_ns - call->frame->start_ns).text, call->thread->tid);
    print_safely("  ", names[call->frame->name].text, "(");
    const shown_args *args = call->args;
    size_t own = 0;
    while (own < args->count && !is_result(listing, &args->items[own]))
        own++;
    print_args(listing, args->items, own);
    print_safely(own < args->count ? ") = " : ")", own < args->count ? args->items[own].value : "",
                 "");
    if (own + 1 < args->count) {
        fputs(" [", stdout);
        print_args(listing, args->items + own + 1, args->count - own - 1);
        putchar(']');
    }
    puts(call->frame->flags & FRAME_UNFINISHED ? " unfinished" : "");
}

static void write_call(const struct listing *listing, const struct call *call)
{
    const struct timeline_catalog *catalog = listing->catalog;
    json_t *args = json_array();
    const char *result = NULL;
    vector_for_each (arg, call->args) {
        if (is_result(listing, arg))
            result = arg->value;
        else
            json_array_append_new(args, json_pack("{so so}", "name",
                                                  json_text(catalog->names[arg->name].text),
                                                  "value", json_text(arg->value)));
    }
    // clang-format off
    write_row(listing->json, json_pack(
        "{so so so so so sb so so}",
        "name", json_text(catalog->names[call->frame->name].text),
        "pid", json_count(catalog->processes[call->thread->process].pid),
        "tid", json_count(call->thread->tid),
        "start_ns", json_count(call->frame->start_ns - catalog->start_ns),
        "total_ns", json_count(call->end_ns - call->frame->start_ns),
        "unfinished", (call->frame->flags & FRAME_UNFINISHED) != 0,
        "args", args,
        "result", result ? json_text(result) : json_null()));
    // clang-format on
}

static void on_enter(void *context, struct timeline_stack *stack,
                     const struct timeline_details *details)
{
    struct listing *listing = context;
    struct timeline_frame *frame = &stack->frames[stack->depth - 1];
    if (!listing->is_listed[frame->name] || listing->count == listing->limit)
        return;
    shown_args *args = xcalloc(1, sizeof(*args));
    take_args(listing, args, details);
    frame->user = (uintptr_t)args;
}

static void on_leave(void *context, struct timeline_stack *stack, uint64_t end_ns,
                     const struct timeline_details *details)
{
    struct listing *listing = context;
    const struct timeline_frame *frame = &stack->frames[stack->depth - 1];
    autofree shown_args *args = (shown_args *)(uintptr_t)frame->user;
    if (!args)
        return;
    take_args(listing, args, details);
    if (listing->count < listing->limit) {
        struct call call = { &listing->catalog->threads[stack->thread], frame, end_ns, args };
        (listing->json ? write_call : print_call)(listing, &call);
        listing->count++;
    }
    vector_for_each (arg, args)
        free(arg->value);
    vector_deinit(args);
}

struct error *list_api_calls(struct timeline *timeline, const struct timeline_selection *selection,
                             const struct view_options *options, bool as_json)
{
    const struct timeline_catalog *catalog = timeline_catalog(timeline);
    autofree bool *is_listed = xcalloc(catalog->name_count, sizeof(*is_listed));
    for (size_t i = 0; i < catalog->name_count; i++)
        is_listed[i] = catalog->names[i].kind == NAME_API_CALL &&
                       view_name_matches(options, &catalog->names[i]);
    struct json_writer json = { 0 };
    struct listing listing = { catalog, is_listed, 0, options->limit ? options->limit : NO_LIMIT,
                               as_json ? &json : NULL };
    if (as_json)
        begin_list(&json, "api_call_list");
    struct error *error = timeline_read(
        timeline, selection,
        &(struct timeline_visitor){ .context = &listing, .enter = on_enter, .leave = on_leave });
    if (as_json) {
        end_list(&json);
        write_catalog(&json, catalog, timeline_is_complete(timeline));
        end_object(&json);
    } else if (!listing.count) {
        puts("There are no API calls to list.");
    }
    return error;
}
