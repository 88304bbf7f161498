#include "report/stragglers/output.h"

#include "base/text.h"
#include "report/layout.h"
#include "report/short_names.h"
#include "report/stragglers/stragglers.h"

#include <stdio.h>
#include <sys/param.h>

enum {
    NAME_WIDTH = 60,
    SHOWN_DEPTH = 3,
    USUAL_ROWS = 10,
};

static const struct {
    const char *key, *lead;
} kinds[ACTIVITY_KIND_COUNT] = {
    [ACTIVITY_CALL] = { "call", "in" },
    [ACTIVITY_RANGE] = { "range", "in the range" },
    [ACTIVITY_SAMPLE] = { "sample", "sampled in" },
    [ACTIVITY_WAIT] = { "wait", "blocked in" },
    [ACTIVITY_WITHIN_CALL] = { "within_call", "within" },
    [ACTIVITY_WITHIN_SAMPLE] = { "within_sample", "sampled within" },
};

static struct short_text share_of(const struct rank_delay *delay, double part_ns)
{
    return format_percent(whole_ns(MIN(part_ns, delay->caused_ns)), whole_ns(delay->caused_ns));
}

static char *describe_activity(const struct view *view, const struct rank_activity *activity,
                               size_t max_depth)
{
    char *text = xstrdup(kinds[activity->kind].lead);
    for (size_t i = 0; i < MIN(activity->depth, max_depth); i++) {
        autofree char *earlier = text;
        autofree char *name = shorten_symbol(view->catalog->names[activity->names[i]].text,
                                             view->options->full_names ? SIZE_MAX : NAME_WIDTH);
        text = xasprintf("%s%s %s", earlier, i ? " <" : "", name);
    }
    return text;
}

static char *describe_straggler(const struct view *view, const struct rank_delay *delay)
{
    const char *host = view->catalog->sources[delay->source].host;
    return xasprintf("rank %u%s%s kept the others waiting for %s%s in all", delay->rank,
                     *host ? " on " : "", host,
                     view->profile->stragglers->is_estimate ? "about " : "",
                     format_duration(whole_ns(delay->caused_ns)).text);
}

char *describe_worst_straggler(const struct view *view)
{
    const struct rank_delay *worst = view->profile->stragglers->ranks.items;
    autofree char *finding = describe_straggler(view, worst);
    // A range around the whole step says less than a function does.
    const struct rank_activity *chief = NULL;
    vector_for_each (each, &worst->activities)
        if (!chief || (chief->kind == ACTIVITY_RANGE && 2 * each->caused_ns >= worst->caused_ns))
            chief = each;
    autofree char *activity = chief ? describe_activity(view, chief, 1) : NULL;
    return chief ? xasprintf("%s, %s of that %s", finding, share_of(worst, chief->caused_ns).text,
                             activity)
                 : xstrdup(finding);
}

void print_straggler_finding(const struct view *view)
{
    const struct stragglers *stragglers = view->profile->stragglers;
    size_t width = view->options->width;
    if (!stragglers && rank_set_count(&view->catalog->ranks) > 1 &&
        view->profile->kinds[NAME_API_CALL].calls)
        print_field(width, "Waiting",
                    "report --stragglers finds which ranks the others waited for");
    if (!stragglers || !stragglers->straggler_count || view->options->stragglers)
        return;
    autofree char *finding = describe_worst_straggler(view);
    print_field(width, "Waiting", "%s. See report --stragglers", finding);
}

static void print_share(const struct rank_delay *delay, double part_ns, const char *what)
{
    autofree char *safe = text_for_terminal(what);
    if (100 * part_ns >= MIN_ACTIVITY_PERCENT * delay->caused_ns)
        printf("  %6s  %s\n", share_of(delay, part_ns).text, safe);
}

static void print_straggler(const struct view *view, const struct rank_delay *delay)
{
    autofree char *finding = describe_straggler(view, delay);
    putchar('\n');
    print_paragraph(view->options->width, "R%s.", finding + 1);
    vector_for_each (activity, &delay->activities) {
        autofree char *text = describe_activity(view, activity, SHOWN_DEPTH);
        print_share(delay, activity->caused_ns, text);
    }
    print_share(delay, delay->blocked_ns, "blocked, as by sleep, a lock or I/O");
    print_share(delay, delay->queued_ns, "ready to run, but without a CPU");
    if (!delay->activities.count)
        print_paragraph(view->options->width,
                        "Nothing shows where. Record with --waits all, or build with $(ticktrail "
                        "flags).");
}

static void print_ranks(const struct view *view)
{
    const struct stragglers *stragglers = view->profile->stragglers;
    size_t count = MIN(stragglers->ranks.count, view_limit(view, USUAL_ROWS));
    printf("\n%10s  %10s  %7s  %s\n", "Caused", "Waited", "Rank", "Host");
    for (size_t i = 0; i < count; i++) {
        const struct rank_delay *delay = &stragglers->ranks.items[i];
        autofree char *host = text_for_terminal(view->catalog->sources[delay->source].host);
        printf("%10s  %10s  %7u  %s\n", format_duration(whole_ns(delay->caused_ns)).text,
               format_duration(whole_ns(delay->waited_ns)).text, delay->rank, host);
    }
    print_hidden(stragglers->ranks.count - count);
}

void print_stragglers(const struct view *view)
{
    const struct stragglers *stragglers = view->profile->stragglers;
    size_t width = view->options->width, count = stragglers->straggler_count;
    putchar('\n');
    if (!stragglers->has_messages) {
        print_paragraph(width, "--stragglers needs the messages of one MPI job, and there are none "
                               "here.");
        return;
    }
    double ranks_ns = (double)stragglers->ranks.count * (double)stragglers->window_ns;
    autofree char *verdict = count ? xasprintf("%s stand%s out", format_counted(count, "rank").text,
                                               count == 1 ? "s" : "")
                                   : xstrdup("No rank stands out");
    print_paragraph(width, "The ranks waited %s%s for each other, which is %s of their time. %s.",
                    stragglers->is_estimate ? "about " : "",
                    format_duration(whole_ns(stragglers->waited_ns)).text,
                    format_percent(whole_ns(stragglers->waited_ns), whole_ns(ranks_ns)).text,
                    verdict);
    for (size_t i = 0; i < MIN(count, MAX_EXPLAINED_STRAGGLERS); i++)
        print_straggler(view, &stragglers->ranks.items[i]);
    print_ranks(view);
}

static json_t *json_activity(const struct view *view, const struct rank_activity *activity)
{
    json_t *stack = json_array();
    for (size_t i = 0; i < MIN(activity->depth, ACTIVITY_MAX_DEPTH); i++)
        json_array_append_new(stack, json_text(view->catalog->names[activity->names[i]].text));
    return json_pack("{ss sO so so}", "kind", kinds[activity->kind].key, "name",
                     json_array_get(stack, 0), "caused_ns",
                     json_count(whole_ns(activity->caused_ns)), "stack", stack);
}

static json_t *json_delay(const struct view *view, const struct rank_delay *delay)
{
    return json_pack("{so so so so}", "rank", json_count(delay->rank), "host",
                     json_text(view->catalog->sources[delay->source].host), "caused_ns",
                     json_count(whole_ns(delay->caused_ns)), "waited_ns",
                     json_count(whole_ns(delay->waited_ns)));
}

static json_t *json_finding(const struct view *view, const struct rank_delay *delay,
                            bool is_explained)
{
    json_t *row = json_delay(view, delay);
    if (!is_explained)
        return row;
    json_t *activities = json_array();
    vector_for_each (activity, &delay->activities)
        json_array_append_new(activities, json_activity(view, activity));
    json_object_set_new(row, "blocked_ns", json_count(whole_ns(delay->blocked_ns)));
    json_object_set_new(row, "queued_ns", json_count(whole_ns(delay->queued_ns)));
    json_object_set_new(row, "activities", activities);
    return row;
}

void write_stragglers(struct json_writer *writer, const struct view *view)
{
    const struct stragglers *stragglers = view->profile->stragglers;
    struct json_writer members = begin_object(writer, "stragglers");
    write_member(&members, "waited_ns", json_count(whole_ns(stragglers->waited_ns)));
    write_member(&members, "estimated", json_boolean(stragglers->is_estimate));
    begin_list(&members, "findings");
    for (size_t i = 0; i < stragglers->straggler_count; i++)
        write_row(&members,
                  json_finding(view, &stragglers->ranks.items[i], i < MAX_EXPLAINED_STRAGGLERS));
    end_list(&members);
    begin_list(&members, "ranks");
    for (size_t i = 0; i < MIN(stragglers->ranks.count, view_limit(view, NO_LIMIT)); i++)
        write_row(&members, json_delay(view, &stragglers->ranks.items[i]));
    end_list(&members);
    end_object(&members);
}
