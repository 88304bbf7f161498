#include "report/inspect/hang.h"

#include "report/inspect/hang_stalls.h"
#include "report/inspect/places.h"
#include "report/layout.h"
#include "report/report.h"

#include <inttypes.h>

enum {
    USUAL_STALLS = 10,
    USUAL_GROUPS = 20,
    SHOWN_BLOCKS = 4,
};

static const char *const verdict_keys[HANG_VERDICTS] = { "stuck", "unclear" };
static const char *const state_keys[HANG_STATES] = { "polling", "repeating", "waiting", "unseen",
                                                     "exited" };
static const char *const wait_keys[HANG_WAITS] = { "barrier", "syncwarp", "cluster" };

static void *read_stalls(const struct inspect_report *report)
{
    return stalls_read(report->inspection);
}

static void destroy(void *stalls)
{
    stalls_destroy(stalls);
}

static uint64_t timeout_ns(const struct inspect_report *report)
{
    return settings_number(inspection_settings(report->inspection, INSPECT_HANG), "hang", 0);
}

static struct instruction place_of(const struct warp_group *group, size_t index)
{
    return inspection_instruction(group->functions[index], group->like.places[index].offset);
}

static bool is_at_barrier(const struct hang_warp *warp)
{
    return warp->state == HANG_WAITING && warp->wait == HANG_WAIT_BARRIER;
}

// Where the warps of the same block as `first` end.
static const struct stalled_warp *block_end(const struct warp_group *group,
                                            const struct stalled_warp *first)
{
    const struct stalled_warp *at = first, *end = group->warps.items + group->warps.count;
    while (at < end && !memcmp(at->block, first->block, sizeof(at->block)))
        at++;
    return at;
}

static void print_activity(const struct warp_group *group)
{
    static const char *const activities[HANG_STATES] = {
        [HANG_POLLING] = "looping on reads whose values do not change",
        [HANG_REPEATING] = "looping through the same writes or barriers",
        [HANG_UNSEEN] = "unseen: computing, or in a loop that touches no memory",
        [HANG_EXITED] = "exited",
    };
    const struct hang_warp *like = &group->like;
    printf("\n    ");
    if (like->some_lanes)
        printf("%s of ", format_counted(like->some_lanes, "lane").text);
    printf("%s ", format_counted(group->warps.count, "warp").text);
    if (is_at_barrier(like) && like->thread_count)
        printf("waiting at barrier %u, for %u threads\n", like->barrier, like->thread_count);
    else if (is_at_barrier(like))
        printf("waiting at barrier %u, for the whole block\n", like->barrier);
    else if (like->state == HANG_WAITING)
        printf("waiting for the rest of the %s\n",
               like->wait == HANG_WAIT_WARP ? "warp" : "cluster");
    else
        printf("%s%s\n", activities[like->state],
               like->state == HANG_UNSEEN && like->place_count ? ", somewhere after" : "");
}

static void print_warps(const struct warp_group *group, const uint32_t grid[3])
{
    const struct stalled_warp *at = group->warps.items, *end = at + group->warps.count;
    size_t blocks = 0;
    for (; at < end; blocks++) {
        const struct stalled_warp *next = block_end(group, at);
        if (blocks >= SHOWN_BLOCKS) {
            at = next;
            continue;
        }
        printf("      block %u", at->block[0]);
        for (int axis = 1; axis < (grid[2] > 1 ? 3 : grid[1] > 1 ? 2 : 1); axis++)
            printf(",%u", at->block[axis]);
        for (const char *lead = next - at > 1 ? ": warps " : ": warp "; at < next; lead = ", ") {
            const struct stalled_warp *first = at++;
            while (at < next && at->warp == at[-1].warp + 1)
                at++;
            printf("%s%u", lead, first->warp);
            if (at - first > 1)
                printf("-%u", at[-1].warp);
        }
        putchar('\n');
    }
    if (blocks > SHOWN_BLOCKS)
        printf("      and in %s\n", format_counted(blocks - SHOWN_BLOCKS, "more block").text);
}

static void print_group(const struct inspect_report *report, const struct stall *stall,
                        const struct warp_group *group)
{
    print_activity(group);
    for (size_t i = 0; i < group->like.place_count; i++) {
        struct instruction place = place_of(group, i);
        if (!i || !place.line->line || place.line != place_of(group, i - 1).line)
            print_source_line(report, (size_t)printf("      "), place);
    }
    print_warps(group, stall->launch->grid);
}

static void print_stall(const struct inspect_report *report, const struct stall *stall)
{
    autofree char *launch = describe_launch(report, stall->launch);
    struct short_text stalled = format_duration(stall->stalled_ns);
    if (stall->verdict == HANG_STUCK)
        printf("  %s: no progress for %s\n", launch, stalled.text);
    else
        printf("  %s: no sign of progress for %s, but it may be computing\n", launch, stalled.text);
    if (stall->over_after_ns)
        printf("  It went on after %s.\n", format_duration(stall->over_after_ns).text);
    if (stall->ended_process)
        puts("  Its process was then ended.");
    size_t limit = inspect_limit(report, USUAL_GROUPS);
    for (size_t i = 0; i < stall->groups.count && i < limit; i++)
        print_group(report, stall, &stall->groups.items[i]);
    print_hidden(stall->groups.count > limit ? stall->groups.count - limit : 0);
    if (stall->launch->depth) {
        puts("\n    Launched from");
        print_host_stack(report, stall->launch, 6);
    }
}

static void print_text(const struct inspect_report *report, void *state)
{
    const struct stalls *stalls = state;
    print_title("Hangs");
    size_t count = 0, limit = inspect_limit(report, USUAL_STALLS);
    vector_for_each (stall, &stalls->list) {
        if (!inspect_shows(report, stall->launch->kernel) || count++ >= limit)
            continue;
        if (count > 1)
            putchar('\n');
        print_stall(report, stall);
    }
    print_hidden(count > limit ? count - limit : 0);
    if (!count)
        printf("  No inspected launch went %s without progress.\n",
               format_duration(timeout_ns(report)).text);
}

static json_t *json_blocks(const struct warp_group *group)
{
    json_t *blocks = json_array();
    for (const struct stalled_warp *at = group->warps.items, *end = at + group->warps.count;
         at < end;) {
        json_t *warps = json_array();
        json_array_append_new(blocks, json_pack("{s[III]so}", "block", (json_int_t)at->block[0],
                                                (json_int_t)at->block[1], (json_int_t)at->block[2],
                                                "warps", warps));
        for (const struct stalled_warp *next = block_end(group, at); at < next; at++)
            json_array_append_new(warps, json_count(at->warp));
    }
    return blocks;
}

static json_t *json_group(const struct warp_group *group)
{
    const struct hang_warp *like = &group->like;
    json_t *places = json_array();
    for (size_t i = 0; i < like->place_count; i++)
        json_array_append_new(places, json_instruction(group->functions[i], place_of(group, i)));
    return json_pack(
        "{ss ss? so so so so so so}", "state", state_keys[like->state], "wait",
        like->state == HANG_WAITING ? wait_keys[like->wait] : NULL, "barrier",
        is_at_barrier(like) ? json_count(like->barrier) : json_null(), "expected_threads",
        like->thread_count ? json_count(like->thread_count) : json_null(), "lane_count",
        like->some_lanes ? json_count(like->some_lanes) : json_null(), "warp_count",
        json_count(group->warps.count), "places", places, "blocks", json_blocks(group));
}

static void write_json(const struct inspect_report *report, void *state, struct json_writer *writer)
{
    const struct stalls *stalls = state;
    write_member(writer, "timeout_ns", json_count(timeout_ns(report)));
    begin_list(writer, "stalls");
    size_t count = 0, limit = inspect_limit(report, NO_LIMIT);
    vector_for_each (stall, &stalls->list) {
        if (!inspect_shows(report, stall->launch->kernel) || count++ >= limit)
            continue;
        struct json_writer row = begin_row(writer);
        write_member(&row, "kernel", json_text(stall->launch->kernel->name));
        write_member(&row, "launch", json_count(stall->launch->index));
        write_member(&row, "number", json_count(stall->launch->number));
        write_member(&row, "verdict", json_string(verdict_keys[stall->verdict]));
        write_member(&row, "stalled_ns", json_count(stall->stalled_ns));
        write_member(&row, "went_on_after_ns",
                     stall->over_after_ns ? json_count(stall->over_after_ns) : json_null());
        write_member(&row, "ended_process", json_boolean(stall->ended_process));
        begin_list(&row, "groups");
        for (size_t i = 0; i < stall->groups.count && i < limit; i++)
            write_row(&row, json_group(&stall->groups.items[i]));
        end_list(&row);
        end_object(&row);
    }
    end_list(writer);
}

// A row for each warp, with its first place.
static void print_csv_rows(const struct inspect_report *report, size_t number,
                           const struct stall *stall, const struct warp_group *group)
{
    const struct hang_warp *like = &group->like;
    vector_for_each (warp, &group->warps) {
        printf("%zu,", number);
        csv_put_text(stall->launch->kernel->name, ",");
        printf("%u,%" PRIu64 ",%s,%u,%u,%u,%u,%s,%s,",
               report->inspection->catalog->processes[stall->launch->process].pid,
               stall->launch->number, verdict_keys[stall->verdict], warp->block[0], warp->block[1],
               warp->block[2], warp->warp, state_keys[like->state],
               like->state == HANG_WAITING ? wait_keys[like->wait] : "");
        if (is_at_barrier(like))
            printf("%u", like->barrier);
        printf(",%.0u,%.0u,", like->thread_count, like->some_lanes); // 0 is left empty
        if (like->place_count)
            csv_put_instruction(group->functions[0], place_of(group, 0), "\r\n");
        else
            csv_put_source_line(stall->launch->kernel, &(struct source_line){ .file = "" },
                                ",,,\r\n");
    }
}

static void print_csv(const struct inspect_report *report, void *state)
{
    const struct stalls *stalls = state;
    printf("stall,kernel,pid,number,verdict,block_x,block_y,block_z,warp,state,wait,barrier,"
           "expected_threads,lane_count," CSV_INSTRUCTION_COLUMNS "\r\n");
    size_t count = 0, limit = inspect_limit(report, NO_LIMIT);
    vector_for_each (stall, &stalls->list)
        if (inspect_shows(report, stall->launch->kernel) && count++ < limit)
            for (size_t i = 0; i < stall->groups.count && i < limit; i++)
                print_csv_rows(report, (size_t)(stall - stalls->list.items) + 1, stall,
                               &stall->groups.items[i]);
}

const struct inspect_view hang_view = {
    .mode = INSPECT_HANG,
    .read = read_stalls,
    .print_text = print_text,
    .write_json = write_json,
    .print_csv = print_csv,
    .destroy = destroy,
};
