// Who waited where. Threads that waited in the same call under the same caller share a row.
#include "report/short_names.h"
#include "report/text_samples.h"

#include <inttypes.h>
#include <stdio.h>
#include <sys/param.h>

enum {
    USUAL_ROWS = 10,
    SHORT_ROWS = 5,
    NAME_WIDTH = 40,
    CALL_WIDTH = sizeof("pthread_rwlock_wrlock"),
    MAX_DESCRIPTOR = 1 << 20 // no program has a lock at so low an address
};

// The rows borrow their frames from the profile.
struct wait_rows {
    VECTOR(struct wait_site) sites;
    size_t *thread_counts;
};

static void wait_rows_deinit(struct wait_rows *rows)
{
    vector_deinit(&rows->sites);
    free(rows->thread_counts);
}

static struct wait_rows join_threads(const struct sample_profile *samples)
{
    struct wait_rows rows = { .thread_counts = xcalloc(samples->waits.count, sizeof(size_t)) };
    cleanup(map_deinit) struct map numbers = { 0 };
    vector_reserve(&rows.sites, samples->waits.count);
    vector_for_each (site, &samples->waits) {
        struct map_entry *number =
            map_insert(&numbers, (uint64_t)site->caller.name << 32 | (site->call + 1));
        if (!number->value) {
            *vector_push(&rows.sites) = (struct wait_site){ .call = site->call };
            number->value = rows.sites.count;
        }
        struct wait_site *row = &rows.sites.items[number->value - 1];
        row->count += site->count;
        row->unfinished += site->unfinished;
        row->total_ns += site->total_ns;
        if (!rows.thread_counts[number->value - 1]++ || site->longest_ns > row->longest_ns) {
            row->longest_ns = site->longest_ns;
            row->caller = site->caller;
            row->longest = site->longest;
        }
    }
    return rows;
}

struct counted_text format_wait_object(const struct kept_sample *wait)
{
    // 0 stands for no object as well as for standard input.
    struct counted_text out = { "" };
    if (wait->object >= MAX_DESCRIPTOR)
        snprintf(out.text, sizeof(out.text), ", on 0x%" PRIx64, wait->object);
    else if (wait->object)
        snprintf(out.text, sizeof(out.text), ", on descriptor %" PRIu64, wait->object);
    return out;
}

struct wait_text {
    struct counted_text threads, note;
    char *call;
    struct name caller;
};

static void wait_text_deinit(struct wait_text *text)
{
    free(text->call);
}

static struct wait_text text_of(const struct view *view, const struct wait_rows *rows, size_t index)
{
    const struct wait_site *site = &rows->sites.items[index];
    struct wait_text text = {
        .threads = format_counted(rows->thread_counts[index], "thread"),
        .note = format_unfinished(
            &(struct totals){ .calls = site->count, .unfinished = site->unfinished }),
        .call = shorten_symbol(view->catalog->names[site->call].text,
                               view->options->full_names ? SIZE_MAX : CALL_WIDTH),
        .caller = name_at_frame(view, &site->caller),
    };
    if (rows->thread_counts[index] == 1)
        snprintf(text.threads.text, sizeof(text.threads.text), "%u",
                 view->catalog->threads[site->longest.thread].tid);
    return text;
}

static void print_table(const struct view *view, const struct wait_rows *rows,
                        const struct name_list *list)
{
    size_t count_width = strlen("Count"), thread_width = strlen("Thread"),
           call_width = strlen("Call"), caller_width = 0, place_width = 0;
    for (size_t i = 0; i < list->count; i++) {
        cleanup(wait_text_deinit) struct wait_text text = text_of(view, rows, list->items[i]);
        count_width =
            MAX(count_width, strlen(format_count(rows->sites.items[list->items[i]].count).text));
        thread_width = MAX(thread_width, strlen(text.threads.text));
        call_width = MAX(call_width, MIN(text_width(text.call), CALL_WIDTH));
        caller_width = MAX(caller_width, strnlen(text.caller.text, view->options->width) +
                                             strlen(text.note.text));
        place_width = MAX(place_width, measure_place(&text.caller));
    }
    print_title("Waits");
    printf("%8s  %8s  %*s  %*s  %-*s  Caller\n", "Total", "Longest", (int)count_width, "Count",
           (int)thread_width, "Thread", (int)call_width, "Call");
    for (size_t i = 0; i < list->count; i++) {
        const struct wait_site *site = &rows->sites.items[list->items[i]];
        cleanup(wait_text_deinit) struct wait_text text = text_of(view, rows, list->items[i]);
        size_t width = text_width(text.call), padding = MAX(call_width, width) - width;
        int figures = printf("%8s  %8s  %*s  %*s  ", format_duration(site->total_ns).text,
                             format_duration(site->longest_ns).text, (int)count_width,
                             format_count(site->count).text, (int)thread_width, text.threads.text);
        printf("%s%*s  ", text.call, (int)padding, "");
        size_t used = (size_t)MAX(figures, 0) + width + padding + 2;
        print_named(view, used, &text.caller, text.note.text, used + caller_width, place_width);
    }
}

static void print_longest(const struct view *view, const struct wait_site *site)
{
    const struct timeline_thread *thread = &view->catalog->threads[site->longest.thread];
    autofree char *name = shorten_text(thread->name, NAME_WIDTH);
    putchar('\n');
    print_paragraph(view->options->width, "%s in %s. The longest took %s in thread %u (%s)%s",
                    format_duration(site->total_ns).text, format_counted(site->count, "wait").text,
                    format_duration(site->longest_ns).text, thread->tid, name,
                    format_wait_object(&site->longest).text);
    print_kept_frames(view, &site->longest);
}

void print_waits(const struct view *view, bool with_stacks)
{
    cleanup(wait_rows_deinit) struct wait_rows rows = join_threads(&view->profile->samples);
    cleanup(name_list_deinit) struct name_list list =
        view_waits(view, rows.sites.items, rows.sites.count, with_stacks ? USUAL_ROWS : SHORT_ROWS);
    if (!list.count)
        return;
    print_table(view, &rows, &list);
    print_hidden(list.hidden);
    if (!with_stacks)
        puts("  --waits shows their stacks");
    for (size_t i = 0; with_stacks && i < list.count; i++)
        print_longest(view, &rows.sites.items[list.items[i]]);
}
