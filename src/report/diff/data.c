// docs/diff.md describes the keys and columns. Scripts depend on them: add, but never rename.
#include "report/diff/diff.h"
#include "report/json_writer.h"
#include "report/report.h"

#include <math.h>
#include <stdio.h>

static const char *const number_keys[] = { "old_ns", "new_ns", "old_calls",    "new_calls",
                                           "change", "noise",  "paced_change", "paced_noise" };

static double number_of(const struct diff_row *row, size_t key)
{
    const double numbers[COUNT_OF(number_keys)] = { round(row->ns[SIDE_OLD]),
                                                    round(row->ns[SIDE_NEW]),
                                                    round(row->calls[SIDE_OLD]),
                                                    round(row->calls[SIDE_NEW]),
                                                    row->plain.size,
                                                    row->plain.noise,
                                                    row->paced.size,
                                                    row->paced.noise };
    return numbers[key];
}

static bool is_count(size_t key)
{
    return key < 4;
}

const char *verdict_key(enum verdict verdict)
{
    static const char *const keys[VERDICT_COUNT] = { [VERDICT_SLOWER] = "slower",
                                                     [VERDICT_NEW] = "new",
                                                     [VERDICT_FASTER] = "faster",
                                                     [VERDICT_GONE] = "gone",
                                                     [VERDICT_SAME] = "same" };
    return keys[verdict];
}

static json_t *json_row(const struct diff_row *row)
{
    json_t *object =
        json_pack("{so ss}", "name", json_text(row->name), "verdict", verdict_key(row->verdict));
    for (size_t i = 0; i < COUNT_OF(number_keys); i++) {
        double number = number_of(row, i);
        json_object_set_new(object, number_keys[i],
                            !isfinite(number) ? json_null()
                            : is_count(i)     ? json_count((uint64_t)number)
                                              : json_real(number));
    }
    return object;
}

void diff_print_json(const struct diff *diff)
{
    struct json_writer writer = { 0 };
    for (enum side side = SIDE_OLD; side < SIDE_COUNT; side++) {
        begin_list(&writer, side == SIDE_OLD ? "old" : "new");
        vector_for_each (run, &diff->runs)
            if (run->side == side)
                write_row(&writer, json_text(run->path));
        end_list(&writer);
    }
    write_member(&writer, "sampled", json_boolean(diff->is_sampled));
    write_member(&writer, "slower", json_count(diff->slower_count));
    write_member(&writer, "run", json_row(&diff->whole));
    for (size_t i = 0; i < TIMED_SECTION_COUNT; i++) {
        begin_list(&writer, sections[i].key);
        vector_for_each (row, &diff->rows)
            if (row->kind == sections[i].kind)
                write_row(&writer, json_row(row));
        end_list(&writer);
    }
    end_object(&writer);
}

static void put_row(const char *kind, const struct diff_row *row)
{
    printf("%s,", kind);
    csv_put_text(row->name, ",");
    fputs(verdict_key(row->verdict), stdout);
    for (size_t i = 0; i < COUNT_OF(number_keys); i++) {
        putchar(',');
        if (isfinite(number_of(row, i)))
            printf("%.*f", is_count(i) ? 0 : 6, number_of(row, i));
    }
    fputs("\r\n", stdout);
}

void diff_print_csv(const struct diff *diff)
{
    fputs("kind,name,verdict", stdout);
    for (size_t i = 0; i < COUNT_OF(number_keys); i++)
        printf(",%s", number_keys[i]);
    fputs("\r\n", stdout);
    put_row("run", &diff->whole);
    vector_for_each (row, &diff->rows)
        put_row(name_kind_key(row->kind), row);
}
