#include "base/memory.h"
#include "base/text.h"
#include "export/records/record_formats.h"
#include "export/records/sqlite_library.h"
#include "export/records/sqlite_schema.h"
#include "export/records/walk.h"

#include <sys/stat.h>

struct database {
    struct sqlite_library sqlite;
    const char *path; // as the user knows it
    sqlite3 *handle;
    struct layout layouts[RECORD_TYPE_COUNT];
    sqlite3_stmt *inserts[RECORD_TYPE_COUNT];
    struct error *error; // the first
};

static void check(struct database *database, int status)
{
    if (status == SQLITE_OK || status == SQLITE_DONE || database->error)
        return;
    int errno_value = 0;
    if (status == SQLITE_IOERR)
        database->sqlite.file_control(database->handle, "main", SQLITE_FCNTL_LAST_ERRNO,
                                      &errno_value);
    database->error = errno_value ? error_from_errno(errno_value, "cannot write %s", database->path)
                                  : error_create("cannot write %s: %s", database->path,
                                                 database->sqlite.errmsg(database->handle));
}

static void execute(struct database *database, const char *sql)
{
    if (!database->error)
        check(database, database->sqlite.exec(database->handle, sql, NULL, NULL, NULL));
}

static int bind_field(const struct sqlite_library *sqlite, sqlite3_stmt *insert, int position,
                      const struct record *record, const struct field *field)
{
    if (field_is_null(record, field))
        return sqlite->bind_null(insert, position);
    switch (field->type) {
    case FIELD_INTEGER:
        return sqlite->bind_int64(insert, position, field_value(record, field, int64_t));
    case FIELD_REAL:
        return sqlite->bind_double(insert, position, field_value(record, field, double));
    case FIELD_FLAG:
        return sqlite->bind_int64(insert, position, field_value(record, field, bool));
    case FIELD_TEXT:
        return sqlite->bind_text(insert, position,
                                 text_as_utf8(field_value(record, field, const char *)), -1, free);
    default:
        return sqlite->bind_text(insert, position, field_value(record, field, const char *), -1,
                                 SQLITE_STATIC);
    }
}

static void put_record(void *context, const struct record *record)
{
    struct database *database = context;
    if (database->error)
        return;
    const struct layout *layout = &database->layouts[record->type];
    sqlite3_stmt *insert = database->inserts[record->type];
    int position = 0, status = SQLITE_OK;
    for (size_t i = 0; i < layout->count && status == SQLITE_OK; i++)
        if (!layout->columns[i].via)
            status =
                bind_field(&database->sqlite, insert, ++position, record, layout->columns[i].field);
    check(database, status == SQLITE_OK ? database->sqlite.step(insert) : status);
    database->sqlite.reset(insert);
}

// SQLite would replay either into the new database, and so destroy it.
static struct error *refuse_leftovers(const char *path)
{
    static const char *const suffixes[] = { "-wal", "-journal" };
    for (size_t i = 0; i < COUNT_OF(suffixes); i++) {
        autofree char *leftover = xasprintf("%s%s", path, suffixes[i]);
        struct stat status;
        if (stat(leftover, &status) == 0 && status.st_size)
            return error_create("%s shows that the database is in use, or was left in mid-change. "
                                "Close it, remove that file, or choose another name with -o",
                                leftover);
    }
    return NULL;
}

static void create(struct database *database, const char *temporary)
{
    // With "./", no folder passes for a URI. Nobody else knows of this file, so it needs no locks,
    // which many clusters' file systems lack, and no journal.
    autofree char *path = xasprintf("%s%s", *temporary == '/' ? "" : "./", temporary);
    check(database,
          database->sqlite.open(path, &database->handle,
                                SQLITE_OPEN_READWRITE | SQLITE_OPEN_NOMUTEX, "unix-none"));
    execute(database, "PRAGMA journal_mode = OFF; PRAGMA synchronous = OFF; BEGIN");
    autofree char *schema = sql_schema();
    execute(database, schema);
    for (enum record_type type = 0; type < RECORD_TYPE_COUNT && !database->error; type++) {
        database->layouts[type] = layout_of(type);
        autofree char *insert = sql_insert(&database->layouts[type]);
        check(database, database->sqlite.prepare(database->handle, insert, -1,
                                                 &database->inserts[type], NULL));
    }
}

struct error *sqlite_export(const struct export_request *request, struct output *output,
                            struct export_result *ret)
{
    struct database database = { 0 };
    const struct new_file *file;
    struct error *error = sqlite_library_load(&database.sqlite);
    if (error || (error = output_start_seekable(output, &file)) ||
        (error = refuse_leftovers(file->target)))
        return error;
    database.path = file->path;
    create(&database, file->temporary);
    if (!database.error)
        error = walk_records(request, put_record, &database, ret);
    execute(&database, "COMMIT");
    for (enum record_type type = 0; type < RECORD_TYPE_COUNT; type++)
        database.sqlite.finalize(database.inserts[type]);
    database.sqlite.close(database.handle);
    if (!error)
        return database.error;
    error_destroy(database.error);
    return error;
}
