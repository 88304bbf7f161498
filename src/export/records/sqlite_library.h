// SQLite is loaded only when it is used. Linked in, it would slow the start of every
// `ticktrail record`.
#pragma once

#include "base/error.h"

#include <sqlite3.h>

struct sqlite_library {
    __typeof__(sqlite3_open_v2) *open;
    __typeof__(sqlite3_close) *close;
    __typeof__(sqlite3_exec) *exec;
    __typeof__(sqlite3_prepare_v2) *prepare;
    __typeof__(sqlite3_finalize) *finalize;
    __typeof__(sqlite3_bind_int64) *bind_int64;
    __typeof__(sqlite3_bind_double) *bind_double;
    __typeof__(sqlite3_bind_text) *bind_text;
    __typeof__(sqlite3_bind_null) *bind_null;
    __typeof__(sqlite3_step) *step;
    __typeof__(sqlite3_reset) *reset;
    __typeof__(sqlite3_errmsg) *errmsg;
    __typeof__(sqlite3_file_control) *file_control;
};

// It stays loaded.
struct error *sqlite_library_load(struct sqlite_library *ret);
