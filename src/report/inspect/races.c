#include "report/inspect/races.h"

#include "report/inspect/places.h"
#include "report/inspect/race_findings.h"
#include "report/inspect/warp_events.h"
#include "report/layout.h"
#include "report/report.h"

#include <inttypes.h>
#include <stdio.h>

enum {
    USUAL_RACES = 10,
    USUAL_KERNELS = 20
};

static const char *const action_keys[RACE_ACTION_COUNT] = {
    [RACE_READS] = "read",
    [RACE_WRITES] = "write",
    [RACE_UPDATES] = "atomic",
    [RACE_COPIES] = "copy",
};

static const struct {
    const char *key, *text;
} gaps[RACE_GAP_COUNT] = {
    [RACE_GAP_FENCE] = { "fence", "a memory fence, which may hand data over through a flag" },
    [RACE_GAP_ATOMIC] = { "atomic", "an atomic whose result is used, which may be a lock or flag" },
    [RACE_GAP_POLLING] = { "polling", "a warp polls what another writes, which may be a flag" },
    [RACE_GAP_CLUSTER] = { "cluster", "barriers and accesses across a cluster" },
    [RACE_GAP_BARRIER] = { "barrier", "a barrier opened with fewer threads than its count" },
    [RACE_GAP_MBARRIER] = { "mbarrier", "an mbarrier was used before it was initialised, or a "
                                        "block has too many" },
    [RACE_GAP_DAMAGE] = { "damage", "events are missing: the trail is damaged, or too many blocks "
                                    "ran at once" },
    [RACE_GAP_TENSOR_COPY] = { "tensor_copy", "what tensor copies read and write" },
    [RACE_GAP_WGMMA] = { "wgmma", "what wgmma reads" },
    [RACE_GAP_BULK_STORE] = { "bulk_store", "writes to a bulk copy's source while it is running" },
    [RACE_GAP_NO_LISTING] = { "no_sass", "bar.arrive, fences and tensor copies, which only the "
                                         "SASS shows" },
    [RACE_GAP_UNFINISHED] = { "unfinished", "the end of a launch: the trail was cut or reached "
                                            "--max-size, or the kernel never ended" },
    [RACE_GAP_LIMIT] = { "limit", "accesses beyond the analysis's limits of size" },
};

static const char *verdict_of(const struct kernel_races *kernel)
{
    if (!races_are_certain(kernel))
        return "undecided";
    if (kernel->races.count)
        return "races";
    return kernel->gaps ? "partly_checked" : "clean";
}

typedef VECTOR(const struct kernel_races *) kernel_list;

// The worst come first, so that a limit hides the harmless. Returns how many it hides.
static size_t list_kernels(const struct inspect_report *report,
                           const struct race_findings *findings, size_t usual_limit,
                           kernel_list *ret)
{
    static const char *const order[] = { "races", "undecided", "partly_checked", "clean" };
    size_t limit = inspect_limit(report, usual_limit), hidden = 0;
    for (size_t i = 0; i < COUNT_OF(order); i++) {
        vector_for_each (kernel, &findings->kernels) {
            if (!kernel->kernel || strcmp(verdict_of(kernel), order[i]) != 0 ||
                !inspect_shows(report, kernel->kernel))
                continue;
            if (ret->count < limit || (kernel->races.count && !report->options->limit))
                *vector_push(ret) = kernel;
            else
                hidden++;
        }
    }
    return hidden;
}

static size_t count_shown(const struct inspect_report *report, const struct kernel_races *kernel,
                          size_t usual_limit)
{
    size_t limit = inspect_limit(report, usual_limit);
    return kernel->races.count < limit ? kernel->races.count : limit;
}

static void print_race(const struct inspect_report *report, const struct race_findings *findings,
                       const struct race *race, bool is_certain)
{
    struct block_index block = block_index(race->launch, race->block);
    printf("  %s, %s. First in %s, block (%u,%u,%u), at 0x%" PRIx32 ":\n",
           is_certain ? "Race" : "Possible race", format_counted(race->count, "time").text,
           format_launch(report, race->launch).text, block.x, block.y, block.z, race->address);
    for (size_t i = 0; i < 2; i++) {
        const struct race_site *site = &findings->sites.items[race->sites[i]];
        int used =
            printf("    %-6s by warp %-2" PRIu32 "  ", action_keys[site->action], race->warps[i]);
        print_source_line(report, used, site->instruction);
    }
}

static void print_kernel(const struct inspect_report *report, const struct race_findings *findings,
                         const struct kernel_races *kernel)
{
    bool is_certain = races_are_certain(kernel);
    autofree char *verdict =
        !is_certain           ? xstrdup("undecided")
        : kernel->races.count ? xstrdup(format_counted(kernel->races.count, "race").text)
                              : xstrdup(kernel->gaps ? "no race in what was checked" : "no race");
    autofree char *rest =
        xasprintf(": %s (%s, %s)", verdict, format_counted(kernel->launches, "launch").text,
                  format_counted(kernel->accesses, "access").text);
    autofree char *name = describe_function(report, kernel->kernel, strlen(rest));
    printf("%s%s\n", name, rest);
    for (size_t gap = 0; gap < RACE_GAP_COUNT; gap++) {
        if (!(kernel->gaps & 1U << gap))
            continue;
        const struct race_site *site = &kernel->gap_sites[gap];
        printf("  %s: %s%s\n", gap < RACE_FIRST_HIDING_GAP ? "Not modelled" : "Not checked",
               gaps[gap].text, site->function ? ":" : ".");
        if (site->function)
            print_source_line(report, printf("    "), site->instruction);
    }
    size_t shown = count_shown(report, kernel, USUAL_RACES);
    for (size_t i = 0; i < shown; i++)
        print_race(report, findings, &kernel->races.items[i], is_certain);
    print_hidden(kernel->races.count - shown);
}

static void print_text(const struct inspect_report *report, void *state)
{
    const struct race_findings *findings = state;
    print_title("Races in shared memory");
    kernel_list shown = { 0 };
    size_t hidden = list_kernels(report, findings, USUAL_KERNELS, &shown);
    vector_for_each (kernel, &shown)
        print_kernel(report, findings, *kernel);
    print_hidden(hidden);
    if (!shown.count)
        puts("No launch was checked.");
    vector_deinit(&shown);
}

static json_t *json_race(const struct race_findings *findings, const struct race *race)
{
    json_t *accesses = json_array();
    for (size_t i = 0; i < 2; i++) {
        const struct race_site *site = &findings->sites.items[race->sites[i]];
        json_t *access = json_instruction(site->function, site->instruction);
        json_object_set_new(access, "action", json_string(action_keys[site->action]));
        json_object_set_new(access, "warp", json_count(race->warps[i]));
        json_array_append_new(accesses, access);
    }
    struct block_index block = block_index(race->launch, race->block);
    return json_pack("{so so so s[ooo] so so}", "count", json_count(race->count), "launch",
                     json_count(race->launch->index), "number", json_count(race->launch->number),
                     "block", json_count(block.x), json_count(block.y), json_count(block.z),
                     "address", json_count(race->address), "accesses", accesses);
}

static void write_kernel(const struct inspect_report *report, const struct race_findings *findings,
                         const struct kernel_races *kernel, struct json_writer *row)
{
    write_member(row, "kernel", json_text(kernel->kernel->name));
    write_member(row, "verdict", json_string(verdict_of(kernel)));
    write_member(row, "launches", json_count(kernel->launches));
    write_member(row, "accesses", json_count(kernel->accesses));
    // Scripts that look for races then see no guess.
    for (int is_certain = 1; is_certain >= 0; is_certain--) {
        begin_list(row, is_certain ? "races" : "possible_races");
        size_t shown = count_shown(report, kernel, NO_LIMIT);
        for (size_t i = 0; is_certain == races_are_certain(kernel) && i < shown; i++)
            write_row(row, json_race(findings, &kernel->races.items[i]));
        end_list(row);
    }
    begin_list(row, "gaps");
    for (size_t gap = 0; gap < RACE_GAP_COUNT; gap++) {
        const struct race_site *site = &kernel->gap_sites[gap];
        if (kernel->gaps & 1U << gap)
            write_row(row,
                      json_pack("{ss ss so}", "cause", gaps[gap].key, "text", gaps[gap].text, "at",
                                site->function ? json_instruction(site->function, site->instruction)
                                               : json_null()));
    }
    end_list(row);
}

static void write_json(const struct inspect_report *report, void *state, struct json_writer *writer)
{
    const struct race_findings *findings = state;
    kernel_list shown = { 0 };
    list_kernels(report, findings, NO_LIMIT, &shown);
    begin_list(writer, "kernels");
    vector_for_each (kernel, &shown) {
        struct json_writer row = begin_row(writer);
        write_kernel(report, findings, *kernel, &row);
        end_object(&row);
    }
    end_list(writer);
    vector_deinit(&shown);
}

// Up to the count.
static void start_csv_row(const struct kernel_races *kernel, const char *finding)
{
    csv_put_text(kernel->kernel->name, ",");
    printf("%s,%s,", verdict_of(kernel), finding);
}

static void put_csv_site(const struct race_site *site, const char *action, const char *after)
{
    printf(",%s,", action);
    if (site && site->function)
        csv_put_instruction(site->function, site->instruction, after);
    else
        printf(",,,,,%s", after);
}

static void print_csv(const struct inspect_report *report, void *state)
{
    const struct race_findings *findings = state;
    printf("kernel,verdict,finding,count,action," CSV_INSTRUCTION_COLUMNS ",other_action,"
           "other_function,other_file,other_line,other_offset,other_opcode,other_sass\r\n");
    kernel_list shown = { 0 };
    list_kernels(report, findings, NO_LIMIT, &shown);
    vector_for_each (each, &shown) {
        const struct kernel_races *kernel = *each;
        for (size_t i = 0; i < count_shown(report, kernel, NO_LIMIT); i++) {
            const struct race *race = &kernel->races.items[i];
            start_csv_row(kernel, races_are_certain(kernel) ? "race" : "possible_race");
            printf("%" PRIu64, race->count);
            for (size_t side = 0; side < 2; side++) {
                const struct race_site *site = &findings->sites.items[race->sites[side]];
                put_csv_site(site, action_keys[site->action], side ? "\r\n" : "");
            }
        }
        bool is_clean = !kernel->races.count && !kernel->gaps;
        for (size_t gap = 0; gap < RACE_GAP_COUNT; gap++) {
            if (kernel->gaps & 1U << gap || (is_clean && !gap)) {
                start_csv_row(kernel, is_clean ? "" : gaps[gap].key);
                put_csv_site(&kernel->gap_sites[gap], "", "");
                put_csv_site(NULL, "", "\r\n");
            }
        }
    }
    vector_deinit(&shown);
}

static void *read_findings(const struct inspect_report *report)
{
    return race_findings_create(report->inspection);
}

static void destroy(void *state)
{
    race_findings_destroy(state);
}

const struct inspect_view races_view = {
    .mode = INSPECT_RACES,
    .read = read_findings,
    .print_text = print_text,
    .write_json = write_json,
    .print_csv = print_csv,
    .destroy = destroy,
};
