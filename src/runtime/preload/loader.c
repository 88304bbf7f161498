// How the preloaded runtime meets the dynamic loader.

#include "runtime/preload/loader.h"

#include "runtime/arch/x86_64/next_symbol.h"
#include "runtime/counting.h"
#include "runtime/modules.h"
#include "runtime/preload/kokkos.h"
#include "runtime/preload/mpi_loader.h"
#include "runtime/preload/next.h"
#include "runtime/process.h"

#include <dlfcn.h>
#include <errno.h>
#include <link.h>

void *next_function(enum next_function function)
{
#define NEXT_NAME(name) #name,
    static const char *const names[] = { NEXT_FUNCTIONS(NEXT_NAME) };
    static void *_Atomic found[NEXT_COUNT];
    if (!found[function])
        found[function] = arch_next_symbol(names[function]);
    return found[function];
}

// Now, because dlsym() is not safe in a signal handler or after vfork().
__attribute__((constructor)) static void find_next_functions(void)
{
    for (int function = 0; function < NEXT_COUNT; function++)
        next_function(function);
}

static int report_modules(struct dl_phdr_info *module, size_t size, void *context)
{
    (void)module, (void)size, (void)context;
    modules_report_new();
    counting_restart();
    return 1;
}

EXPORT void ticktrail_loaded_v1(void)
{
    runtime_start();
    // Only for its lock: a -pg hook can come here while another thread is in dlopen().
    dl_iterate_phdr(report_modules, NULL);
}

// NOLINTBEGIN(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp): others chose these names

// Every module's _init calls this, if it exists, before the module's constructors and under the
// loader's lock. So we hear of each dlopen() without wrapping it, which would change whose RUNPATH
// it searches.
EXPORT void __gmon_start__(void)
{
    kokkos_find_next_getenv();
    ticktrail_loaded_v1();
    mpi_loader_look();
}

// AddressSanitizer refuses to run after a preloaded library, in case that defines malloc().
EXPORT const char *__asan_default_options(void)
{
    return "verify_asan_link_order=0";
}

// NOLINTEND(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp)
