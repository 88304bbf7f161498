// Prints a trail's frames, markers, messages and device work as lines of JSON, for tests to
// examine. Usage: list_events TRAIL [raw]
#include "timeline/timeline.h"

#include <jansson.h>
#include <stdio.h>

static const struct timeline_catalog *catalog;

static const char *text_of(uint32_t name)
{
    return name == TIMELINE_NONE ? NULL : catalog->names[name].text;
}

static json_t *value_of(const struct arg *arg)
{
    switch (arg->type) {
    case ARG_DOUBLE:
        return json_real(arg->as_double);
    case ARG_TEXT:
        return json_string(arg->as_text);
    case ARG_LABEL:
        return json_string(text_of(arg->as_label));
    case ARG_DIM3:
        return json_pack("[iii]", arg->as_dim3[0], arg->as_dim3[1], arg->as_dim3[2]);
    default:
        return json_integer(arg->as_int);
    }
}

static json_t *describe(const char *kind, uint32_t name, uint64_t start_ns, struct args args)
{
    json_t *values = json_object();
    for (size_t i = 0; i < args.count; i++)
        json_object_set_new(values, text_of(args.items[i].name), value_of(&args.items[i]));
    return json_pack("{ss ss sI so}", "kind", kind, "name", text_of(name), "start",
                     (json_int_t)start_ns, "args", values);
}

static void print(json_t *line, json_t *more)
{
    json_object_update_new(line, more);
    json_dumpf(line, stdout, JSON_COMPACT);
    putchar('\n');
    json_decref(line);
}

static void enter(void *context, struct timeline_stack *stack,
                  const struct timeline_details *details)
{
    (void)context;
    struct timeline_frame *frame = &stack->frames[stack->depth - 1];
    struct timeline_details known = details ? *details : (struct timeline_details){ 0 };
    json_t *line = describe(stack->kind == STACK_RANGES ? "range" : "call", frame->name,
                            frame->start_ns, known.args);
    json_object_set_new(line, "link", json_integer((json_int_t)known.link));
    frame->user = (uintptr_t)line;
}

static void leave(void *context, struct timeline_stack *stack, uint64_t end_ns,
                  const struct timeline_details *details)
{
    (void)context;
    json_t *line = (json_t *)(uintptr_t)stack->frames[stack->depth - 1].user;
    json_t *results = json_object();
    for (size_t i = 0; details && i < details->args.count; i++)
        json_object_set_new(results, text_of(details->args.items[i].name),
                            value_of(&details->args.items[i]));
    json_object_set_new(line, "results", results);
    print(line,
          json_pack("{sI sI ss? ss}", "end", (json_int_t)end_ns, "depth", (json_int_t)stack->depth,
                    "domain", stack->kind == STACK_RANGES ? text_of(stack->domain) : NULL, "thread",
                    catalog->threads[stack->thread].name));
}

static void mark(void *context, uint32_t thread, uint32_t name, uint64_t time_ns, struct args args)
{
    (void)context;
    print(describe("mark", name, time_ns, args),
          json_pack("{ss}", "thread", catalog->threads[thread].name));
}

static void span(void *context, const struct timeline_span *span)
{
    (void)context;
    print(describe("span", span->name, span->start_ns, span->args),
          json_pack("{sI sb}", "end", (json_int_t)span->end_ns, "unfinished", span->unfinished));
}

static void work(void *context, const struct timeline_work *work)
{
    (void)context;
    static const char *const kinds[] = { "swapped", "back", "forward", "clamped", "unknown" };
    json_t *repairs = json_array();
    for (int kind = 0; kind < REPAIR_KIND_COUNT; kind++)
        if (work->repairs >> kind & 1)
            json_array_append_new(repairs, json_string(kinds[kind]));
    print(describe("work", work->name, work->start_ns, work->args),
          json_pack("{sI sI sI sI si ss sb so sI}", "end", (json_int_t)work->end_ns, "link",
                    (json_int_t)work->link, "launch", (json_int_t)work->launch_ns, "bytes",
                    (json_int_t)work->size_bytes, "stream", work->stream, "device",
                    catalog->devices[work->device].name, "unfinished", work->unfinished, "repairs",
                    repairs, "moved", (json_int_t)work->repair_ns));
}

static void print_message(const char *kind, const struct timeline_message *message)
{
    static const char *const roles[] = { "send", "receive", "collective" };
    print(describe(kind, message->name, message->start_ns, (struct args){ 0 }),
          json_pack("{ss sI si si si sI sI sb sI sI}", "role", roles[message->kind], "communicator",
                    (json_int_t)message->communicator, "members", message->member_count, "peer",
                    message->peer, "tag", message->tag, "sequence", (json_int_t)message->sequence,
                    "bytes", (json_int_t)message->size_bytes, "needs_all", message->needs_all,
                    "wait_start", (json_int_t)message->wait_start_ns, "end",
                    (json_int_t)message->end_ns));
}

static void message(void *context, const struct timeline_message *message)
{
    (void)context;
    print_message("message", message);
}

static void awaited(void *context, const struct timeline_message *message)
{
    (void)context;
    print_message("awaited", message);
}

int main(int argc, char **argv)
{
    struct timeline *timeline;
    struct error *error = timeline_open((const char *const *)&argv[1], argc > 1, &timeline);
    if (!error) {
        catalog = timeline_catalog(timeline);
        error = timeline_read(
            timeline,
            &(struct timeline_selection){ .times = argc > 2 ? TIMES_RAW : TIMES_REPAIRED },
            &(struct timeline_visitor){ .enter = enter,
                                        .leave = leave,
                                        .mark = mark,
                                        .span = span,
                                        .work = work,
                                        .message = message,
                                        .awaited = awaited });
        timeline_close(timeline);
    }
    if (!error)
        return 0;
    error_report(error);
    return 1;
}
