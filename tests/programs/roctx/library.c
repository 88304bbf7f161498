// A ROCTx library whose functions must never run under ticktrail.
#include "roctx.h"

#include <stdlib.h>

#define DEFINE(result, name, parameters)                                                           \
    void name(void)                                                                                \
    {                                                                                              \
        abort();                                                                                   \
    }
ROCTX_FUNCTIONS(DEFINE)
