#pragma once

#include "base/bytes.h"
#include "trail/model.h"

void put_args(byte_buffer *buffer, struct args args);

// Reads the value of an argument whose type is set. Texts point into the cursor's bytes.
void get_arg_value(struct cursor *cursor, struct arg *arg);

struct args get_args(struct cursor *cursor, struct arg storage[static MAX_ARGS]);
