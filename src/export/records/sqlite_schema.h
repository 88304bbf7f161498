// The SQL that makes and fills a database. The caller frees each result.
#pragma once

#include "export/records/record.h"

// Every table, index and view.
char *sql_schema(void);

// Its parameters are the columns that are the record's own, in order.
char *sql_insert(const struct layout *layout);
