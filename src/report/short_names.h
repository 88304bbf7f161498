// Fits names into a terminal's columns. The caller frees each result.
#pragma once

#include <stddef.h>

// The columns that valid UTF-8 takes.
size_t text_width(const char *text);

// Safe for a terminal, with "..." for its middle if it is too wide.
char *shorten_text(const char *text, size_t width);

// The same with "..." for its end.
char *shorten_end(const char *text, size_t width);

// The same for a C++ name, which first gives up what tells least: parameters, then namespaces and
// nested template arguments.
char *shorten_symbol(const char *symbol, size_t width);

// With no return type, parameters or template arguments: "std::vector::push_back".
char *plain_symbol(const char *symbol);

// With no return type or parameters: "app::twice<int>", whose scope takes 5 bytes.
char *symbol_with_arguments(const char *symbol, size_t *ret_scope_size);
