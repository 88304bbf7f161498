// Usage: list_inspection [--records] TRAIL
// Prints each listed instruction as a line of JSON, or each record's launch, from 1, and bytes.
#include "report/inspect/places.h"

#include <stdio.h>

static void print_record(void *context, struct inspection_record *record)
{
    (void)context;
    printf("%u ", record->launch ? record->launch->index + 1 : 0);
    for (const uint8_t *at = record->payload.at; at < record->payload.end; at++) {
        putchar_unlocked("0123456789abcdef"[*at / 16]);
        putchar_unlocked("0123456789abcdef"[*at % 16]);
    }
    putchar('\n');
}

static void print_listing(const struct inspected_function *function)
{
    for (size_t i = 0; i < function->instruction_count; i++) {
        struct instruction instruction = function->instructions[i];
        json_t *row = json_instruction(function, instruction);
        json_object_set_new(row, "kind", json_string(instruction_kind_name(instruction.kind)));
        json_dumpf(row, stdout, 0);
        json_decref(row);
        putchar('\n');
    }
}

int main(int argc, char **argv)
{
    struct timeline *timeline;
    struct error *error = timeline_open((const char *const *)&argv[argc - 1], 1, &timeline);
    if (error) {
        error_report(error);
        return 1;
    }
    struct inspection *inspection = inspection_open(timeline);
    if (argc > 2)
        inspection_read(inspection, print_record, NULL);
    for (size_t i = 0; argc == 2 && i < inspection->function_count; i++)
        print_listing(inspection->functions[i]);
    inspection_close(inspection);
    timeline_close(timeline);
    return 0;
}
