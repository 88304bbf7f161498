// One table, with the columns of all the chosen types. A cell that a record lacks is empty.
#include "base/text.h"
#include "export/records/record_formats.h"
#include "export/records/walk.h"
#include "export/text_buffer.h"
#include "report/csv_cell.h"

struct csv {
    struct output *output;
    struct layout layouts[RECORD_TYPE_COUNT];
    size_t *positions; // of each field in a row, or 0 if no chosen type has it
    size_t last_position;
    struct spellings cells;
    byte_buffer out;
};

static void spell_cell(byte_buffer *out, const char *text)
{
    autofree char *valid = text_as_utf8(text);
    csv_append_cell(out, valid);
}

static void put_commas(byte_buffer *out, size_t count)
{
    vector_reserve(out, count);
    memset(out->items + out->count, ',', count);
    out->count += count;
}

static void put_record(void *context, const struct record *record)
{
    struct csv *csv = context;
    if (output_has_failed(csv->output))
        return;
    const struct layout *layout = &csv->layouts[record->type];
    byte_buffer *out = &csv->out;
    put_string(out, layout->name);
    size_t at = 0;
    for (size_t i = 0; i < layout->count; i++) {
        const struct field *field = layout->columns[i].field;
        if (field_is_null(record, field))
            continue;
        size_t position = csv->positions[field - record_fields];
        put_commas(out, position - at);
        at = position;
        switch (field->type) {
        case FIELD_INTEGER:
            put_signed(out, field_value(record, field, int64_t));
            break;
        case FIELD_REAL:
            put_real(out, field_value(record, field, double));
            break;
        case FIELD_FLAG:
            put_char(out, field_value(record, field, bool) ? '1' : '0');
            break;
        case FIELD_TEXT:
            put_spelled(out, &csv->cells, field_value(record, field, const char *));
            break;
        case FIELD_JSON:
            csv_append_cell(out, field_value(record, field, const char *));
        }
    }
    put_commas(out, csv->last_position - at);
    put_string(out, "\r\n");
    drain_if_full(out, csv->output);
}

static void put_header(struct csv *csv, unsigned types)
{
    for (enum record_type type = 0; type < RECORD_TYPE_COUNT; type++) {
        const struct layout *layout = &csv->layouts[type];
        for (size_t i = 0; i < layout->count && types & 1U << type; i++)
            csv->positions[layout->columns[i].field - record_fields] = 1;
    }
    put_string(&csv->out, "type");
    for (size_t i = 0; i < record_field_count; i++) {
        if (!csv->positions[i])
            continue;
        csv->positions[i] = ++csv->last_position;
        put_char(&csv->out, ',');
        put_string(&csv->out, record_fields[i].key);
    }
    put_string(&csv->out, "\r\n");
}

struct error *csv_export(const struct export_request *request, struct output *output,
                         struct export_result *ret)
{
    struct error *error = output_start(output);
    if (error)
        return error;
    autofree size_t *positions = xcalloc(record_field_count, sizeof(*positions));
    struct csv csv = { .output = output, .positions = positions, .cells.spell = spell_cell };
    for (enum record_type type = 0; type < RECORD_TYPE_COUNT; type++)
        csv.layouts[type] = layout_of(type);
    put_header(&csv, request->record_types);
    error = walk_records(request, put_record, &csv, ret);
    drain(&csv.out, output);
    spellings_deinit(&csv.cells);
    vector_deinit(&csv.out);
    return error;
}
