// Colour in text for people.
#pragma once

#include <stdio.h>

enum colour {
    COLOUR_END,
    COLOUR_STRONG,
    COLOUR_LABEL,
    COLOUR_GOOD,
    COLOUR_WARNING,
    COLOUR_BAD
};

// What to print to `stream` to start a colour, or to end it. That is "" unless the stream is a
// terminal that has colours, and NO_COLOR is unset or empty. Each call asks the kernel.
const char *colour(FILE *stream, enum colour shade);
