#pragma once

#include "base/error.h"
#include "record/record.h"

// Adds what one --waits names.
struct error *parse_waits(const char *text, struct record_options *options);
