// The program's own gprof runs on: our hooks pass each call to the C library's, so its SIGPROF
// timer and its gmon.out are what they would be untraced. Only --hot keeps gprof from starting.

#include "runtime/preload/gprof.h"

#include "runtime/counting.h"
#include "runtime/preload/loader.h"
#include "runtime/preload/next.h"
#include "runtime/record.h"

#include <dlfcn.h>
#include <link.h>
#include <sys/gmon.h>

enum {
    MAX_RANGES = 4096,
    SIZE_BITS = 28,
};

// Where the hooks go next, if anywhere.
void *gprof_mcount, *gprof_fentry;

static bool has_own_start, is_stopped;

// The code that the recorder has been told of. Each is a first page and a count of pages in one
// word, so that hooks can read it with no lock.
static _Atomic uint64_t ranges[MAX_RANGES];
static _Atomic size_t range_count;

static int note_ranges(struct dl_phdr_info *module, size_t size, void *context)
{
    (void)size;
    size_t *count = context;
    if (!*count) // under the loader's lock, so that no module comes between the two
        ticktrail_loaded_v1();
    for (int i = 0; i < module->dlpi_phnum && *count < MAX_RANGES; i++) {
        const ElfW(Phdr) *segment = &module->dlpi_phdr[i];
        uint64_t start = module->dlpi_addr + segment->p_vaddr;
        uint64_t first = start / WIRE_PAGE_BYTES;
        uint64_t last = (start + segment->p_memsz - 1) / WIRE_PAGE_BYTES;
        if (segment->p_type == PT_LOAD && (segment->p_flags & PF_X))
            ranges[(*count)++] = first << SIZE_BITS | (last - first + 1);
    }
    range_count = *count;
    return 0;
}

static void find_modules(void)
{
    size_t count = 0;
    dl_iterate_phdr(note_ranges, &count);
}

void gprof_look_for_module(uint64_t address)
{
    if (!has_own_start)
        return;
    for (size_t i = 0; i < range_count; i++) {
        uint64_t range = ranges[i];
        if (address / WIRE_PAGE_BYTES - (range >> SIZE_BITS) < range % (1 << SIZE_BITS))
            return;
    }
    arch_call_keeping_vectors(find_modules);
}

// Another library may take the addresses, unannounced.
EXPORT int dlclose(void *handle)
{
    int result = NEXT(dlclose)(handle);
    if (has_own_start && runtime_is_on) {
        find_modules();
        counting_restart();
    }
    return result;
}

__attribute__((constructor)) static void pass_calls_on(void)
{
    if (is_stopped)
        return;
    gprof_mcount = next_function(NEXT_mcount);
    gprof_fentry = next_function(NEXT___fentry__);
}

// NOLINTBEGIN(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp): glibc's names

// The program's own __gmon_start__ calls this. It stands in front of ours, so this may be the only
// chance to start before a library's constructors run.
EXPORT void __monstartup(unsigned long low, unsigned long high)
{
    ticktrail_loaded_v1();
    find_modules();
    has_own_start = true;
    is_stopped = runtime_is_on && session_layout.hook_mode == WIRE_HOOKS_HOT;
    if (!is_stopped) {
        pass_calls_on();
        NEXT(__monstartup)(low, high);
        return;
    }
    gprof_mcount = gprof_fentry = NULL;
    struct record record;
    record_begin(&record, TO_PROCESS, WIRE_NOTICE, 0);
    record_text(&record, "--hot turns the program's own gprof off, so it writes no gmon.out, and "
                         "any that exists is from another run");
    record_end(&record);
}

EXPORT void _mcleanup(void)
{
    if (!is_stopped)
        NEXT(_mcleanup)();
}

// NOLINTEND(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp)
