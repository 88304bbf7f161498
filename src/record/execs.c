#include "record/execs.h"

#include "base/text.h"
#include "record/sampling/census.h"

#include <errno.h>
#include <signal.h>

enum {
    MAX_COMMAND_BYTES = 4096
};

char *command_text(struct cursor words)
{
    byte_buffer text = { 0 };
    while (cursor_left(&words) && text.count < MAX_COMMAND_BYTES) {
        autofree char *word = text_for_shell(get_text(&words));
        put_bytes(&text, " ", text.count ? 1 : 0);
        put_bytes(&text, word, strlen(word));
    }
    bool is_cut = text.count >= MAX_COMMAND_BYTES;
    if (is_cut)
        text.count = MAX_COMMAND_BYTES;
    put_text(&text, is_cut ? "..." : "");
    return (char *)text.items;
}

bool process_exists(uint32_t pid)
{
    return (pid_t)pid > 0 && (kill((pid_t)pid, 0) == 0 || errno != ESRCH);
}

static void destroy(struct exec *exec)
{
    free(exec->name);
    free(exec->command);
    free(exec);
}

static void count_as_untraced(struct execs *execs, struct exec *exec)
{
    if (!execs->untraced_count++)
        execs->first_untraced = xstrdup(exec->name);
    destroy(exec);
}

static bool is_in_census(const struct execs *execs, const struct exec *exec)
{
    return execs->census && census_name_program(execs->census, exec);
}

static void list_as_untraced(struct execs *execs, struct exec *exec, uint64_t end_ticks)
{
    if (!is_in_census(execs, exec))
        sink_entry(execs->sink, &(struct entry){ .type = ENTRY_PROCESS,
                                                 .id = (*execs->process_count)++,
                                                 .process = { .name = exec->name,
                                                              .command = exec->command,
                                                              .start_ticks = exec->ticks,
                                                              .end_ticks = end_ticks,
                                                              .pid = exec->pid,
                                                              .parent_pid = exec->parent_pid,
                                                              .untraced = true } });
    count_as_untraced(execs, exec);
}

bool execs_has_arrived(const struct execs *execs, uint32_t pid, uint64_t since_ticks)
{
    const struct map_entry *arrival = map_find(&execs->arrivals, pid);
    return arrival && arrival->value >= since_ticks;
}

void execs_await(struct execs *execs, uint32_t pid, uint32_t parent_pid, uint64_t ticks,
                 struct cursor words)
{
    // posix_spawn() is announced afterwards, when the child may already have arrived.
    if (execs_has_arrived(execs, pid, ticks))
        return;
    struct exec *exec = xcalloc(1, sizeof(*exec));
    *exec = (struct exec){ pid, parent_pid, ticks, .command = command_text(words) };
    exec->name = xstrdup(basename(get_text(&words)));
    if (!pid) {
        *vector_push(&execs->without_pid) = exec;
        return;
    }
    struct map_entry *entry = map_insert(&execs->awaited, pid);
    if (entry->pointer)
        list_as_untraced(execs, entry->pointer, ticks);
    entry->pointer = exec;
}

void execs_cancel(struct execs *execs, uint32_t pid)
{
    struct map_entry *entry = map_find(&execs->awaited, pid);
    if (entry) {
        destroy(entry->pointer);
        map_remove(&execs->awaited, entry);
    }
}

void execs_arrive(struct execs *execs, uint32_t pid, uint64_t ticks)
{
    if (!pid)
        return;
    map_insert(&execs->arrivals, pid)->value = ticks;
    const struct map_entry *entry = map_find(&execs->awaited, pid);
    if (entry && ((const struct exec *)entry->pointer)->ticks <= ticks)
        execs_cancel(execs, pid);
}

// They are announced before they start, so the census gets a second chance.
static void settle_without_pid(struct execs *execs, bool all)
{
    size_t kept = 0;
    vector_for_each (item, &execs->without_pid) {
        struct exec *exec = *item;
        if (all || exec->was_gone) {
            list_as_untraced(execs, exec, exec->ticks);
        } else if (is_in_census(execs, exec)) {
            count_as_untraced(execs, exec);
        } else {
            exec->was_gone = true;
            execs->without_pid.items[kept++] = exec;
        }
    }
    execs->without_pid.count = kept;
}

void execs_settle(struct execs *execs, uint64_t ticks, bool all)
{
    settle_without_pid(execs, all);
    struct map awaited = execs->awaited;
    execs->awaited = (struct map){ 0 };
    map_for_each (entry, &awaited) {
        // One that has only just gone may have left a ring that we have not seen.
        struct exec *exec = entry->pointer;
        if (all || exec->was_gone) {
            list_as_untraced(execs, exec, ticks);
        } else {
            exec->was_gone = !process_exists(exec->pid);
            map_insert(&execs->awaited, entry->key)->pointer = exec;
        }
    }
    map_deinit(&awaited);
}

void execs_deinit(struct execs *execs)
{
    map_for_each (entry, &execs->awaited)
        destroy(entry->pointer);
    vector_for_each (exec, &execs->without_pid)
        destroy(*exec);
    vector_deinit(&execs->without_pid);
    map_deinit(&execs->awaited);
    map_deinit(&execs->arrivals);
    free(execs->first_untraced);
}
