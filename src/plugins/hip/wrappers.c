#include "plugins/hip/wrappers.h"

#include "plugins/hip/tracing.h"
#include "plugins/names.h"

#include <hip/hip_runtime_api.h>
#include <string.h>

#define WRAPPER static
#define REAL(name) ((__typeof__(&(name)))(void *)traced_##name.real)

// From describe/hip.py.
#include <hip_functions.h>

#define ROW(name) { &traced_##name, wrap_##name },
static const struct wrapper {
    struct traced_function *function;
    void *entry;
} wrappers[] = { API_FUNCTIONS(ROW) };

void *ticktrail_hip_wrap(const char *name, void *real)
{
    for (const struct wrapper *each = wrappers; each < wrappers + API_COUNT_OF(wrappers); each++)
        if (!strcmp(each->function->api.name, name) && names_init()) {
            tracing_prepare(each->function, real);
            return each->entry;
        }
    return real;
}
