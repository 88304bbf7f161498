#pragma once

#include "base/error.h"

// A path under the folder that holds bin/ticktrail. The caller frees it.
struct error *installed_path(const char *relative, char **ret);

#define GUEST_DIRECTORY "lib/ticktrail"
