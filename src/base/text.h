// Makes names from the program safe to show. The caller frees each result.
#pragma once

// Valid UTF-8: each stray byte becomes \xNN.
char *text_as_utf8(const char *text);

// The same, on one line: control characters and direction overrides are escaped too.
char *text_for_terminal(const char *text);

// One word for a POSIX shell, quoted only if it has to be.
char *text_for_shell(const char *text);
