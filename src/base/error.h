// The one error type. A function that can fail returns NULL, or an error that the caller owns.
#pragma once

struct error {
    int errno_value; // 0 unless the system reported the cause
    char message[];  // names the thing, the cause and the way out; no "ticktrail:", no newline
};

__attribute__((format(printf, 1, 2), returns_nonnull, warn_unused_result)) struct error *
error_create(const char *format, ...);

// Appends ": " and the system's text for errno_value.
__attribute__((format(printf, 2, 3), returns_nonnull, warn_unused_result)) struct error *
error_from_errno(int errno_value, const char *format, ...);

void error_destroy(struct error *error);

// Prints the error as say() does, and destroys it.
void error_report(struct error *error);

// Prints one line on stderr after "ticktrail: ". Control characters are escaped, so the arguments
// may hold names from the program.
__attribute__((format(printf, 1, 2))) void say(const char *format, ...);
