// Where the ranks were at the end, as text.
#include "report/job/places.h"
#include "report/job/views.h"
#include "report/short_names.h"
#include "report/text_samples.h"

#include <stdio.h>

enum {
    USUAL_GROUPS = 20,
    NAME_WIDTH = 60
};

// What follows "it was".
static char *describe_place(const struct view *view, const struct rank_group *group)
{
    static const char *const leads[PLACE_KIND_COUNT] = {
        [PLACE_CALLS] = "in ",
        [PLACE_WAIT] = "waiting in ",
        [PLACE_SAMPLE] = "in no traced call, and last sampled in ",
        [PLACE_EXITED] = "gone, having exited",
        [PLACE_UNKNOWN] = "in no traced call",
    };
    uint32_t name = rank_group_frame(group, 0);
    autofree char *text =
        shorten_symbol(name == TIMELINE_NONE ? "" : view->catalog->names[name].text, NAME_WIDTH);
    char *place = xasprintf("%s%s", leads[group->kind], text);
    autofree char *peers = describe_ranks(&group->peers);
    if (group->peers.runs.count)
        append_phrase(&place, "waiting for %s", peers);
    if (group->crash_signal)
        append_phrase(&place, "killed by signal %d (%s)", group->crash_signal,
                      strsignal(group->crash_signal));
    return place;
}

static void print_verdict(const struct view *view, const rank_groups *groups)
{
    size_t width = view->options->width;
    cleanup(rank_set_deinit) struct rank_set odd = odd_ranks(groups);
    autofree char *ranks = describe_ranks(&odd);
    autofree char *place = describe_place(view, &groups->items[0]);
    putchar('\n');
    if (groups->count == 1)
        print_paragraph(width, "No rank stands out: they were all %s.", place);
    else if (!odd.runs.count)
        print_paragraph(width, "No rank stands out.");
    else if (rank_set_count(&odd) == 1)
        print_paragraph(width, "The odd one out is %s, which was %s.", ranks, place);
    else if (!groups->items[1].is_odd)
        print_paragraph(width, "The odd ones out are %s, which were %s.", ranks, place);
    else
        print_paragraph(width, "The odd ones out are %s.", ranks);
    autofree char *missing = describe_ranks(&view->catalog->missing_ranks);
    if (view->catalog->missing_ranks.runs.count)
        print_paragraph(width, "There is no trail of %s, where the cause may lie.", missing);
}

static void print_group(const struct view *view, const struct rank_group *group)
{
    autofree char *ranks = describe_ranks(&group->ranks);
    autofree char *place = describe_place(view, group);
    putchar('\n');
    print_paragraph(view->options->width, "R%s (%s of %s): %s", ranks + 1,
                    format_count(rank_set_count(&group->ranks)).text,
                    format_count(view->profile->job.ranks.count).text, place);
    if (group->stack)
        print_open_frames(view, group->stack);
    else if (group->sample)
        print_kept_frames(view, group->sample);
}

static bool matches(const struct view *view, const struct rank_group *group)
{
    uint32_t name;
    for (size_t i = 0; (name = rank_group_frame(group, i)) != TIMELINE_NONE; i++)
        if (view->matches[name])
            return true;
    return !view->options->patterns.count;
}

void job_print_stacks(const struct view *view)
{
    cleanup(rank_groups_deinit) rank_groups groups = rank_groups_of(view->profile);
    print_verdict(view, &groups);
    print_title("Ranks by where they were, innermost first, and for how long");
    size_t count = 0, limit = view_limit(view, USUAL_GROUPS);
    vector_for_each (group, &groups)
        if (matches(view, group) && count++ < limit)
            print_group(view, group);
    if (count > limit) {
        putchar('\n');
        print_hidden(count - limit);
    }
    putchar('\n');
    print_paragraph(view->options->width,
                    "For every thread and stream of one rank, add --ranks %u.",
                    groups.items[0].ranks.runs.items[0].first);
}
