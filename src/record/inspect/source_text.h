// Reads lines of source files, each file once. All zeros is an empty one.
#pragma once

#include "base/map.h"

struct source_texts {
    struct map files;
};

// The start of the line, without its indentation, for the caller to free. "" if it cannot be read.
char *source_text(struct source_texts *texts, const char *path, uint32_t line);

void source_texts_deinit(struct source_texts *texts);
