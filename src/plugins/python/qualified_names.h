// The qualified names of code objects, which 3.10 keeps only in their functions. Needs a shield.
#pragma once

#include "plugins/python/objects.h"

bool qualified_names_init(void);

// Call it before the code first runs. The caller frees the result, which may be NULL.
char *qualified_name_of(py_object *code);
