#pragma once

#include "base/error.h"

// Changes our own environment into the one that makes a program load the runtime and the plugins.
struct error *environment_prepare(const char *guest_directory, const char *session);

// Adds the Python plugin, which nothing but the loader would load.
struct error *environment_add_python(const char *guest_directory);
