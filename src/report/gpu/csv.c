// docs/gpu-report.md describes the columns. Scripts depend on them: add at the end only.
#include "report/gpu/wording.h"
#include "report/report.h"

#include <inttypes.h>
#include <stdio.h>

struct row {
    const char *table, *phase, *kind;
    uint32_t device, name; // either may be TIMELINE_NONE
    uint64_t count, total_ns, self_ns, size_bytes;
};

static void put_row(const struct view *view, struct row row)
{
    const struct timeline_catalog *catalog = view->catalog;
    printf("%s,", row.table);
    if (row.device == TIMELINE_NONE)
        fputs(",,", stdout);
    else
        printf("%u,%u,", catalog->processes[catalog->devices[row.device].process].pid,
               catalog->devices[row.device].number);
    printf("%s,%s,", row.phase, row.kind);
    struct name name = row.name == TIMELINE_NONE ? (struct name){ .text = "", .file = "" }
                                                 : catalog->names[row.name];
    csv_put_text(name.text, ",");
    printf("%" PRIu64 ",%" PRIu64 ",%" PRIu64 ",%" PRIu64 ",", row.count, row.total_ns, row.self_ns,
           row.size_bytes);
    csv_put_text(name.file, ",");
    printf("%u\r\n", name.line);
}

static void put_device(const struct view *view, uint32_t index)
{
    const struct gpu_device *device = &view->profile->gpu->devices[index];
    for (size_t i = 0; i < ACTIVITY_COUNT; i++)
        put_row(view, (struct row){ "time", "", activity_keys[i], index, TIMELINE_NONE,
                                    .total_ns = device->busy_ns[i] });
    for (size_t i = 0; i < PHASE_COUNT; i++)
        put_row(view, (struct row){ "time", phase_keys[i], "idle", index, TIMELINE_NONE,
                                    .total_ns = device->idle_ns[i] });
    vector_for_each (cause, &device->causes)
        put_row(view,
                (struct row){ "idle_cause", phase_keys[cause->phase], cause_keys[cause->cause],
                              index, cause->name, .total_ns = cause->idle_ns });
    vector_for_each (copy, &device->transfers)
        put_row(view, (struct row){ "copy", "", copy->is_pageable ? "pageable" : "other", index,
                                    copy->name, copy->count, copy->total_ns, 0, copy->size_bytes });
    if (device->memory.is_known)
        put_row(view, (struct row){ "memory", "", "peak", index, TIMELINE_NONE,
                                    device->memory.allocations,
                                    .size_bytes = device->memory.peak_bytes });
}

static void put_launchers(const struct view *view, enum name_kind kind)
{
    cleanup(name_list_deinit) struct name_list names = list_launchers(view, kind, NO_LIMIT);
    for (size_t i = 0; i < names.count; i++) {
        const struct gpu_cost *self = &view->profile->gpu->launchers[names.items[i]].self;
        const struct gpu_cost *total = &view->profile->gpu->launchers[names.items[i]].total;
        const char *table = name_kind_key(kind);
        const struct row rows[] = {
            { table, "", "kernels", TIMELINE_NONE, names.items[i], total->kernels, total->kernel_ns,
              self->kernel_ns, 0 },
            { table, "", "copies", TIMELINE_NONE, names.items[i], total->copies, total->copy_ns,
              self->copy_ns, 0 },
            { table, phase_keys[PHASE_STEADY], "idle", TIMELINE_NONE, names.items[i], 0,
              total->idle_ns, self->idle_ns, 0 },
        };
        for (size_t j = 0; j < COUNT_OF(rows); j++)
            if (rows[j].count || rows[j].total_ns)
                put_row(view, rows[j]);
    }
}

void gpu_print_csv(const struct view *view)
{
    const struct gpu_report *report = view->profile->gpu;
    fputs("table,pid,device,phase,kind,name,count,total_ns,self_ns,bytes,file,line\r\n", stdout);
    vector_for_each (finding, &report->findings)
        put_row(view, (struct row){ "finding", "", fault_keys[finding->fault], finding->device,
                                    finding->name, finding->count, finding->stake_ns, 0, 0 });
    for (uint32_t i = 0; i < report->device_count; i++)
        if (report->devices[i].operations)
            put_device(view, i);
    put_launchers(view, NAME_FUNCTION);
    put_launchers(view, NAME_RANGE);
}
