#include "timeline/arg_text.h"

#include "base/memory.h"

#include <inttypes.h>

char *arg_text(const struct name *names, const struct arg *arg)
{
    switch (arg->type) {
    case ARG_INT:
        return xasprintf("%" PRId64, arg->as_int);
    case ARG_DOUBLE:
        return xasprintf("%.9g", arg->as_double);
    case ARG_TEXT:
        return xstrdup(arg->as_text);
    case ARG_POINTER:
        return arg->as_uint ? xasprintf("0x%" PRIx64, arg->as_uint) : xstrdup("NULL");
    case ARG_LABEL:
        return xstrdup(names[arg->as_label].text);
    case ARG_DIM3:
        return xasprintf("%u,%u,%u", arg->as_dim3[0], arg->as_dim3[1], arg->as_dim3[2]);
    case ARG_HANDLE:
        return xasprintf("handle=%" PRIu64, arg->as_uint);
    default:
        return xasprintf("%" PRIu64, arg->as_uint);
    }
}
