#include "export/records/sqlite_library.h"

#include "base/memory.h"

#include <dlfcn.h>

struct error *sqlite_library_load(struct sqlite_library *ret)
{
    const struct {
        const char *symbol;
        void **function;
    } functions[] = {
        { "sqlite3_open_v2", (void **)&ret->open },
        { "sqlite3_close", (void **)&ret->close },
        { "sqlite3_exec", (void **)&ret->exec },
        { "sqlite3_prepare_v2", (void **)&ret->prepare },
        { "sqlite3_finalize", (void **)&ret->finalize },
        { "sqlite3_bind_int64", (void **)&ret->bind_int64 },
        { "sqlite3_bind_double", (void **)&ret->bind_double },
        { "sqlite3_bind_text", (void **)&ret->bind_text },
        { "sqlite3_bind_null", (void **)&ret->bind_null },
        { "sqlite3_step", (void **)&ret->step },
        { "sqlite3_reset", (void **)&ret->reset },
        { "sqlite3_errmsg", (void **)&ret->errmsg },
        { "sqlite3_file_control", (void **)&ret->file_control },
    };
    void *library = dlopen(SQLITE_LIBRARY, RTLD_NOW | RTLD_LOCAL);
    for (size_t i = 0; i < COUNT_OF(functions); i++)
        if (!library || !(*functions[i].function = dlsym(library, functions[i].symbol)))
            return error_create("cannot load SQLite: %s. Install libsqlite3-0 or sqlite-libs, or "
                                "export CSV or NDJSON",
                                dlerror());
    return NULL;
}
