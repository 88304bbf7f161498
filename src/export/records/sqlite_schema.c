// A type that repeats fields of other records is stored without them in raw_PLURAL, and the view
// PLURAL joins them back. Any other is stored in PLURAL. The SQL stays within SQLite 3.26's.
#include "export/records/sqlite_schema.h"

#include "export/text_buffer.h"

static const char summaries[] =
    "CREATE INDEX calls_by_link ON raw_calls (link) WHERE link IS NOT NULL;\n"

    "CREATE VIEW totals AS\n"
    "SELECT kind, name, sum(count) AS calls, sum(total_ns) AS total_ns, sum(self_ns) AS self_ns,\n"
    "  sum(unfinished) AS unfinished, sum(bytes) AS bytes, hooks, calls_exact, times_exact,\n"
    "  file, line, module, name_id\n"
    "FROM (\n"
    "  SELECT name_id, count, total_ns * (NOT recursive) AS total_ns, self_ns, unfinished,\n"
    "    NULL AS bytes FROM raw_calls\n"
    "  UNION ALL SELECT name_id, count, 0, 0, 0, NULL FROM raw_counted_calls\n"
    "  UNION ALL SELECT name_id, count, total_ns * (NOT recursive), self_ns, unfinished, NULL\n"
    "    FROM raw_ranges\n"
    "  UNION ALL SELECT name_id, 1, max(total_ns, 0), max(total_ns, 0), unfinished, bytes\n"
    "    FROM raw_operations\n"
    ") JOIN names ON names.id = name_id GROUP BY name_id;\n"

    "CREATE VIEW arcs AS\n"
    "SELECT c.name AS caller, n.name AS callee, sum(count) AS calls, sum(total_ns) AS total_ns,\n"
    "  sum(self_ns) AS self_ns, n.hooks, n.calls_exact, n.times_exact, caller_id,\n"
    "  name_id AS callee_id\n"
    "FROM (\n"
    "  SELECT caller_id, name_id, count, total_ns * (NOT recursive) AS total_ns, self_ns\n"
    "    FROM raw_calls\n"
    "  UNION ALL SELECT caller_id, name_id, count, 0, 0 FROM raw_counted_calls\n"
    ") JOIN names c ON c.id = caller_id JOIN names n ON n.id = name_id\n"
    "WHERE n.kind = 'function' GROUP BY caller_id, name_id HAVING sum(count) > 0;\n"

    "CREATE VIEW launches AS\n"
    "SELECT operations.*, n.name AS api_call, c.name AS caller, r.id AS call_id\n"
    "FROM operations LEFT JOIN raw_calls r ON r.link = operations.link\n"
    "  LEFT JOIN names n ON n.id = r.name_id LEFT JOIN names c ON c.id = r.caller_id;\n"

    "CREATE VIEW stacks AS\n"
    "WITH RECURSIVE path (frame_id, id) AS (\n"
    "  SELECT frame_id, frame_id FROM (\n"
    "    SELECT frame_id FROM raw_samples UNION SELECT frame_id FROM raw_waits)\n"
    "  UNION ALL SELECT frame_id, parent_id FROM path JOIN raw_frames USING (id)\n"
    "    WHERE parent_id IS NOT NULL\n"
    ") SELECT frame_id, depth, name, file, line, inlined, name_id FROM path JOIN frames USING "
    "(id);\n"

    "CREATE VIEW sample_totals AS\n"
    "SELECT name, sum(count * (leaf = s.name_id)) AS self, sum(count) AS total,\n"
    "  sum(running_ns * (leaf = s.name_id)) AS self_ns, sum(running_ns) AS total_ns, name_id\n"
    "FROM (\n"
    "  SELECT frame_id, name_id AS leaf, sum(count) AS count, sum(running_ns) AS running_ns\n"
    "  FROM raw_samples GROUP BY frame_id\n"
    ") JOIN (SELECT DISTINCT frame_id, name_id, name FROM stacks) s USING (frame_id)\n"
    "GROUP BY name_id;\n";

__attribute__((format(printf, 2, 3))) static void put_sql(byte_buffer *out, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    autofree char *text = xvasprintf(format, args);
    va_end(args);
    put_string(out, text);
}

// With NULL, whether it has any reference.
static bool refers_through(const struct layout *layout, const struct reference *reference)
{
    for (size_t i = 0; i < layout->count; i++)
        if (layout->columns[i].via && (!reference || layout->columns[i].via == reference))
            return true;
    return false;
}

static const char *table_prefix(const struct layout *layout)
{
    return refers_through(layout, NULL) ? "raw_" : "";
}

static void put_table(byte_buffer *out, const struct layout *layout)
{
    static const char *const types[] = { [FIELD_INTEGER] = "INTEGER",
                                         [FIELD_REAL] = "REAL",
                                         [FIELD_FLAG] = "INTEGER",
                                         [FIELD_TEXT] = "TEXT",
                                         [FIELD_JSON] = "TEXT" };
    put_sql(out, "CREATE TABLE %s%s", table_prefix(layout), layout->plural);
    const char *before = " (";
    for (size_t i = 0; i < layout->count; i++) {
        const struct field *field = layout->columns[i].field;
        if (layout->columns[i].via)
            continue;
        put_sql(out, "%s\n  %s %s%s", before, field->key, types[field->type],
                strcmp(field->key, "id") ? "" : " PRIMARY KEY");
        before = ",";
    }
    put_sql(out, "\n);\n");
}

static void put_view(byte_buffer *out, const struct layout *layout)
{
    put_sql(out, "CREATE VIEW %s AS\nSELECT", layout->plural);
    for (size_t i = 0; i < layout->count; i++) {
        const struct reference *via = layout->columns[i].via;
        const char *key = layout->columns[i].field->key;
        put_sql(out, "%s %c.%s AS %s", i ? "," : "", via ? via->alias : 'r',
                via && via->target_key ? via->target_key : key, key);
    }
    put_sql(out, "\nFROM raw_%s r", layout->plural);
    for (size_t i = 0; i < record_reference_count; i++) {
        const struct reference *via = &record_references[i];
        if (refers_through(layout, via))
            put_sql(out, "\n  LEFT JOIN %s %c ON %c.id = r.%s", layout_of(via->target).plural,
                    via->alias, via->alias, via->key);
    }
    put_sql(out, ";\n");
}

char *sql_schema(void)
{
    byte_buffer out = { 0 };
    for (enum record_type type = 0; type < RECORD_TYPE_COUNT; type++) {
        struct layout layout = layout_of(type);
        put_table(&out, &layout);
        if (refers_through(&layout, NULL))
            put_view(&out, &layout);
    }
    put_text(&out, summaries);
    return (char *)out.items;
}

char *sql_insert(const struct layout *layout)
{
    byte_buffer out = { 0 };
    put_sql(&out, "INSERT INTO %s%s VALUES (", table_prefix(layout), layout->plural);
    for (size_t i = 0; i < layout->count; i++)
        put_string(&out, layout->columns[i].via ? "" : "?,");
    out.count--;
    put_text(&out, ")");
    return (char *)out.items;
}
