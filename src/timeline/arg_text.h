#pragma once

#include "timeline/timeline.h"

// An argument's value as every view shows it, for the caller to free. Text is left as it is.
char *arg_text(const struct name *names, const struct arg *arg);
