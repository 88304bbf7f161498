#pragma once

#include "record/record.h"

// Changes our own environment into the one that makes a program load the runtime and the plugins.
struct error *environment_prepare(const struct record_options *options, const char *session);
