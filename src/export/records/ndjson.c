// One JSON object on each line. It leaves out a field that is null.
#include "export/records/json_text.h"
#include "export/records/record_formats.h"
#include "export/records/walk.h"
#include "export/records/warp_lines.h"

struct ndjson {
    struct output *output;
    struct layout layouts[RECORD_TYPE_COUNT];
    struct spellings strings;
    byte_buffer out;
};

static void put_record(void *context, const struct record *record)
{
    struct ndjson *ndjson = context;
    if (output_has_failed(ndjson->output))
        return;
    const struct layout *layout = &ndjson->layouts[record->type];
    byte_buffer *out = &ndjson->out;
    put_string(out, "{\"type\":\"");
    put_string(out, layout->name);
    put_char(out, '"');
    for (size_t i = 0; i < layout->count; i++) {
        const struct field *field = layout->columns[i].field;
        if (field_is_null(record, field))
            continue;
        put_string(out, ",\"");
        put_string(out, field->key);
        put_string(out, "\":");
        switch (field->type) {
        case FIELD_INTEGER:
            put_signed(out, field_value(record, field, int64_t));
            break;
        case FIELD_REAL:
            put_json_real(out, field_value(record, field, double));
            break;
        case FIELD_FLAG:
            put_string(out, field_value(record, field, bool) ? "true" : "false");
            break;
        case FIELD_TEXT:
            put_spelled(out, &ndjson->strings, field_value(record, field, const char *));
            break;
        case FIELD_JSON:
            put_string(out, field_value(record, field, const char *));
        }
    }
    put_string(out, "}\n");
    drain_if_full(out, ndjson->output);
}

struct error *ndjson_export(const struct export_request *request, struct output *output,
                            struct export_result *ret)
{
    struct error *error = output_start(output);
    if (error)
        return error;
    struct ndjson ndjson = { .output = output, .strings.spell = spell_json_string };
    for (enum record_type type = 0; type < RECORD_TYPE_COUNT; type++)
        ndjson.layouts[type] = layout_of(type);
    error = walk_records(request, put_record, &ndjson, ret);
    drain(&ndjson.out, output);
    if (!error && request->record_types == ALL_RECORD_TYPES)
        ret->count += write_warp_lines(request, output);
    spellings_deinit(&ndjson.strings);
    vector_deinit(&ndjson.out);
    return error;
}
