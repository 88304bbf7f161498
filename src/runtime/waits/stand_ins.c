#include "runtime/waits/stand_ins.h"

#include "runtime/arch/x86_64/next_symbol.h"

// The linker defines these.
extern HIDDEN struct next __start_ticktrail_next[], __stop_ticktrail_next[];

void *next_find(struct next *next)
{
    void *function = arch_next_symbol(next->name);
    next->function = function;
    return function;
}

__attribute__((constructor)) static void find_all(void)
{
    for (struct next *next = __start_ticktrail_next; next < __stop_ticktrail_next; next++)
        next_of(next);
    // The program must not find the failure of a lookup that it never made.
    dlerror();
}
