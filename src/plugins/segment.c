#include "plugins/segment.h"

#include <link.h>

// On entry, `start` is the address.
static int find(struct dl_phdr_info *module, size_t size, void *context)
{
    (void)size;
    struct segment *segment = context;
    for (int i = 0; i < module->dlpi_phnum; i++) {
        const ElfW(Phdr) *header = &module->dlpi_phdr[i];
        uintptr_t start = module->dlpi_addr + header->p_vaddr;
        if (header->p_type == PT_LOAD && segment->start - start < header->p_filesz) {
            *segment = (struct segment){ start, header->p_filesz, module->dlpi_name };
            return 1;
        }
    }
    return 0;
}

struct segment segment_at(const void *address)
{
    struct segment segment = { (uintptr_t)address, 0, "" };
    dl_iterate_phdr(find, &segment);
    return segment;
}
