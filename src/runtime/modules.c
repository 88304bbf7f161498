#include "runtime/modules.h"

#include "runtime/record.h"
#include "runtime/session.h"
#include "runtime/wait_sites.h"

#include <fcntl.h>
#include <limits.h>
#include <link.h>
#include <sys/auxv.h>

static unsigned long long reported_adds;

// Returns the file's identity, or 0.
static uint64_t identify(const char *path)
{
    static struct stat file; // clang would clear a local one with memset()
    return sys(newfstatat, AT_FDCWD, path, &file, 0) == 0 ? wire_file_identity(&file) : 0;
}

// "" for the file that the kernel executed.
static const char *name_of(const struct dl_phdr_info *module)
{
#ifdef RUNTIME_PRELOADED
    // With no interpreter, the kernel executed the loader itself, which then loaded the program.
    if (!*module->dlpi_name && !getauxval(AT_BASE))
        return sys_pointer((long)getauxval(AT_EXECFN));
#endif
    return module->dlpi_name;
}

static void report(const struct dl_phdr_info *module)
{
    uint64_t low = UINT64_MAX;
    uint64_t high = 0;
    for (int i = 0; i < module->dlpi_phnum; i++) {
        const ElfW(Phdr) *segment = &module->dlpi_phdr[i];
        uint64_t start = module->dlpi_addr + segment->p_vaddr;
        if (segment->p_type == PT_LOAD && (segment->p_flags & PF_X)) {
            low = start < low ? start : low;
            high = start + segment->p_memsz > high ? start + segment->p_memsz : high;
        }
    }
    if (!high)
        return;

    // The recorder needs an absolute path, since the program may change its directory.
    const char *name = name_of(module);
    const char *path = *name ? name : "/proc/self/exe";
    static char resolved[PATH_MAX];
    long size = 0;
    if (!*name)
        size = sys(readlinkat, AT_FDCWD, path, resolved, sizeof(resolved));
    else if (*name != '/')
        size = sys(getcwd, resolved, sizeof(resolved));

    struct record record;
    record_begin(&record, TO_PROCESS, WIRE_MODULE, 0);
    record_number(&record, low);
    record_number(&record, high);
    record_number(&record, module->dlpi_addr);
    record_number(&record, identify(path));
    if (size > 0)
        record_chars(&record, resolved, (size_t)size);
    if (size > 0 && *name)
        record_chars(&record, "/", 1);
    const char *relative = after_prefix(name, "./");
    record_text(&record, relative ? relative : name);
    record_end(&record);
    wait_sites_note_code(low, high);
}

struct walk {
    unsigned long long adds;
    size_t count, position;
};

static int count_module(struct dl_phdr_info *module, size_t size, void *context)
{
    (void)size;
    struct walk *walk = context;
    walk->adds = module->dlpi_adds;
    walk->count++;
    return walk->adds == reported_adds;
}

// The loader appends to its list, so the new modules are among the last.
static int report_if_new(struct dl_phdr_info *module, size_t size, void *context)
{
    (void)size;
    struct walk *walk = context;
    if (walk->count - walk->position++ <= walk->adds - reported_adds || !reported_adds)
        report(module);
    return 0;
}

void modules_report_new(void)
{
    struct walk walk = { 0 };
    if (runtime_is_on && dl_iterate_phdr(count_module, &walk) == 0) {
        dl_iterate_phdr(report_if_new, &walk);
        reported_adds = walk.adds;
    }
}
