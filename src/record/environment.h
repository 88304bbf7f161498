#pragma once

#include "base/error.h"

// Changes our own environment into the one that makes a program load the runtime and the plugins.
struct error *environment_prepare(const char *guest_directory, const char *session);
