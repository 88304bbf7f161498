// The clock for machines without a trusted TSC. It calls the vDSO directly: the program's
// clock_gettime() may be faked, instrumented, or use the vector registers that hooks must keep.

#include "runtime/clock.h"

#include <link.h>
#include <sys/auxv.h>
#include <time.h>

static int (*vdso_clock_gettime)(clockid_t clock, struct timespec *ret);

static const void *find_in_vdso(const char *name)
{
    const char *base = sys_pointer((long)getauxval(AT_SYSINFO_EHDR));
    if (!base)
        return NULL;
    const ElfW(Ehdr) *header = (const void *)base;
    const ElfW(Shdr) *sections = (const void *)(base + header->e_shoff);
    for (const ElfW(Shdr) *table = sections; table < sections + header->e_shnum; table++) {
        if (table->sh_type != SHT_DYNSYM)
            continue;
        const ElfW(Sym) *symbols = (const void *)(base + table->sh_offset);
        const char *names = base + sections[table->sh_link].sh_offset;
        for (size_t i = 0; i < table->sh_size / sizeof(*symbols); i++) {
            const char *rest = after_prefix(names + symbols[i].st_name, name);
            if (rest && !*rest)
                return base + (symbols[i].st_value - table->sh_addr + table->sh_offset);
        }
    }
    return NULL;
}

void clock_init(void)
{
    if (!session_layout.uses_tsc)
        vdso_clock_gettime = find_in_vdso(ARCH_VDSO_CLOCK_GETTIME);
}

uint64_t clock_boottime_ns(void)
{
    struct timespec now = { 0 };
    if (vdso_clock_gettime)
        vdso_clock_gettime(CLOCK_BOOTTIME, &now);
    else
        sys(clock_gettime, CLOCK_BOOTTIME, &now);
    return (uint64_t)now.tv_sec * 1000000000 + (uint64_t)now.tv_nsec;
}
