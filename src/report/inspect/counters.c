#include "report/inspect/counters.h"

struct reading {
    const struct inspect_report *report;
    enum inspection_kind kind;
    struct counted_function *by_index;
    struct instruction_selection selection;
};

struct counts *counters_at(struct counted_function *function, uint32_t offset)
{
    struct map_entry *entry = map_insert(&function->index_of_offset, (uint64_t)offset + 1);
    if (!entry->value) {
        struct counts counts = { .instruction =
                                     inspection_instruction(function->function, offset) };
        *vector_push(&function->instructions) = counts;
        entry->value = function->instructions.count;
    }
    return &function->instructions.items[entry->value - 1];
}

static bool get_struct(struct cursor *cursor, size_t size, void *ret)
{
    struct cursor part = get_part(cursor, size);
    if (!cursor->failed)
        memcpy(ret, part.at, size);
    return !cursor->failed;
}

static void read_record(void *context, struct inspection_record *record)
{
    struct reading *reading = context;
    struct counters_header header;
    if (record->kind != reading->kind || !get_struct(&record->payload, sizeof(header), &header))
        return;
    const struct inspected_function *named =
        inspection_function(reading->report->inspection, record->process, header.function);
    if (!named || !record->launch) {
        cursor_fail(&record->payload);
        return;
    }
    if (!inspect_shows(reading->report, record->launch->kernel))
        return;
    struct counted_function *function = &reading->by_index[named->index];
    function->function = named;
    function->launch_count += header.launch_count;
    bool is_sampled = record->kind == INSPECTION_STALLS;
    struct counters_row row;
    while (cursor_left(&record->payload) && get_struct(&record->payload, sizeof(row), &row)) {
        if (row.counter >= (is_sampled ? STALL_REASON_COUNT : INSTRUCTION_COUNTER_COUNT)) {
            cursor_fail(&record->payload);
            return;
        }
        struct counts *counts = counters_at(function, row.offset);
        counts->values[row.counter] += row.value;
        counts->sampled_here += is_sampled ? row.value : 0;
    }
}

static void add_counts(struct counts *sum, const struct counts *counts)
{
    for (size_t i = 0; i < STALL_REASON_COUNT; i++)
        sum->values[i] += counts->values[i];
    sum->rank += counts->rank;
    sum->sampled_here += counts->sampled_here;
}

static int compare_offsets(const void *a, const void *b)
{
    const struct counts *left = a, *right = b;
    return COMPARE(left->instruction.offset, right->instruction.offset);
}

static int compare_ranks(const void *a, const void *b)
{
    const struct counts *left = a, *right = b;
    return left->rank != right->rank ? COMPARE(right->rank, left->rank) : compare_offsets(a, b);
}

static void select_instructions(const struct reading *reading, struct counted_function *function)
{
    size_t kept = 0;
    vector_for_each (counts, &function->instructions) {
        if (reading->kind == INSPECTION_INSTRUCTIONS)
            counts->rank = counts->values[COUNTER_EXECUTED];
        else
            for (size_t i = 0; i < STALL_REASON_COUNT; i++)
                counts->rank += counts->values[i];
        if ((counts->rank || counts->sampled_here) &&
            selects_instruction(reading->selection, counts->instruction.kind,
                                counts->instruction.offset)) {
            add_counts(&function->total, counts);
            function->instructions.items[kept++] = *counts;
        }
    }
    function->instructions.count = kept;
    vector_sort(&function->instructions, compare_offsets);
    map_deinit(&function->index_of_offset);
}

struct key_order {
    int (*compare)(const struct instruction *a, const struct instruction *b);
};

static int compare_lines(const struct instruction *a, const struct instruction *b)
{
    return COMPARE(a->line->index, b->line->index);
}

static int compare_opcodes(const struct instruction *a, const struct instruction *b)
{
    return strcmp(a->opcode, b->opcode);
}

static int compare_members(const void *a, const void *b, void *order)
{
    const struct counts *left = *(const struct counts *const *)a;
    const struct counts *right = *(const struct counts *const *)b;
    int by_key = ((struct key_order *)order)->compare(&left->instruction, &right->instruction);
    return by_key ? by_key : compare_ranks(left, right);
}

static struct grouping group_by(const struct counted_function *function, struct key_order order)
{
    size_t count = function->instructions.count;
    struct grouping grouping = { .members = xcalloc(count + 1, sizeof(const struct counts *)) };
    for (size_t i = 0; i < count; i++)
        grouping.members[i] = &function->instructions.items[i];
    qsort_r(grouping.members, count, sizeof(const struct counts *), compare_members, &order);
    struct counts *group = NULL;
    for (size_t i = 0; i < count; i++) {
        const struct counts *member = grouping.members[i];
        if (!group || order.compare(&group->instruction, &member->instruction)) {
            group = vector_push(&grouping.groups);
            *group = (struct counts){ .instruction = member->instruction,
                                      .members = &grouping.members[i] };
        }
        add_counts(group, member);
        group->member_count++;
    }
    vector_sort(&grouping.groups, compare_ranks);
    return grouping;
}

static int compare_functions(const void *a, const void *b)
{
    const struct counted_function *left = a, *right = b;
    return left->total.rank != right->total.rank
               ? COMPARE(right->total.rank, left->total.rank)
               : COMPARE(left->function->index, right->function->index);
}

counted_functions *counters_read(const struct inspect_report *report, enum inspection_kind kind,
                                 void (*adjust)(struct counted_function *function))
{
    size_t count = report->inspection->function_count;
    const char *settings = inspection_settings(
        report->inspection, kind == INSPECTION_STALLS ? INSPECT_STALLS : INSPECT_INSTRUCTIONS);
    struct reading reading = { report, kind, xcalloc(count + 1, sizeof(*reading.by_index)),
                               settings_instructions(settings) };
    inspection_read(report->inspection, read_record, &reading);
    counted_functions *functions = xcalloc(1, sizeof(*functions));
    for (size_t i = 0; i < count; i++) {
        struct counted_function *function = &reading.by_index[i];
        if (!function->function)
            continue;
        if (adjust)
            adjust(function);
        select_instructions(&reading, function);
        function->lines = group_by(function, (struct key_order){ compare_lines });
        function->opcodes = group_by(function, (struct key_order){ compare_opcodes });
        *vector_push(functions) = *function;
    }
    free(reading.by_index);
    vector_sort(functions, compare_functions);
    return functions;
}

void counters_destroy(void *state)
{
    counted_functions *functions = state;
    vector_for_each (function, functions) {
        vector_deinit(&function->instructions);
        vector_deinit(&function->lines.groups);
        vector_deinit(&function->opcodes.groups);
        free(function->lines.members);
        free(function->opcodes.members);
    }
    vector_deinit(functions);
    free(functions);
}
