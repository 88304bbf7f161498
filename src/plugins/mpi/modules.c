#include "plugins/mpi/modules.h"

#include "plugins/mpi/arch/x86_64/arch.h"

#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

static const ElfW(Phdr) * segment_at(const struct module *module, uint32_t type, uintptr_t address)
{
    for (size_t i = 0; i < module->segment_count; i++) {
        const ElfW(Phdr) *segment = &module->segments[i];
        if (segment->p_type == type &&
            address - (module->bias + segment->p_vaddr) < segment->p_memsz)
            return segment;
    }
    return NULL;
}

static void read_dynamic(struct module *module, const ElfW(Dyn) * entry)
{
    size_t soname_offset = 0;
    for (; entry->d_tag != DT_NULL; entry++) {
        // The loader has added the bias, unless the section is read-only, as the vDSO's is.
        uintptr_t value = entry->d_un.d_val;
        const void *address = (const void *)(value < module->bias ? module->bias + value : value);
        switch (entry->d_tag) {
        case DT_SYMTAB:
            module->symbols = address;
            break;
        case DT_STRTAB:
            module->strings = address;
            break;
        case DT_HASH:
            module->hash = address;
            break;
        case DT_GNU_HASH:
            module->gnu_hash = address;
            break;
        case DT_SONAME:
            soname_offset = value;
            break;
        case DT_RELA:
        case DT_JMPREL:
            module->relocations[entry->d_tag == DT_JMPREL].items = address;
            break;
        case DT_RELASZ:
        case DT_PLTRELSZ:
            module->relocations[entry->d_tag == DT_PLTRELSZ].count = value / sizeof(ElfW(Rela));
            break;
        default:
            break;
        }
    }
    if (module->strings)
        module->soname = module->strings + soname_offset;
}

static int add_module(struct dl_phdr_info *info, size_t size, void *context)
{
    (void)size;
    struct module_list *list = context;
    if (list->count == list->capacity) {
        list->capacity = 2 * list->capacity + 64;
        struct module *items = reallocarray(list->items, list->capacity, sizeof(*items));
        if (!items)
            return 1;
        list->items = items;
    }
    struct module *module = &list->items[list->count++];
    *module = (struct module){ .path = info->dlpi_name,
                               .soname = "",
                               .bias = info->dlpi_addr,
                               .segments = info->dlpi_phdr,
                               .segment_count = info->dlpi_phnum };
    for (size_t i = 0; i < module->segment_count; i++)
        if (module->segments[i].p_type == PT_DYNAMIC)
            read_dynamic(module, (const void *)(module->bias + module->segments[i].p_vaddr));
    return 0;
}

bool module_list_read(struct module_list *ret)
{
    *ret = (struct module_list){ 0 };
    return !dl_iterate_phdr(add_module, ret);
}

static void *definition(const struct module *module, uint32_t index, const char *name)
{
    const ElfW(Sym) *symbol = &module->symbols[index];
    return symbol->st_shndx != SHN_UNDEF && !strcmp(module->strings + symbol->st_name, name)
               ? (void *)(module->bias + symbol->st_value)
               : NULL;
}

static void *find_by_gnu_hash(const struct module *module, const char *name)
{
    uint32_t hash = 5381;
    for (const char *at = name; *at; at++)
        hash = hash * 33 + (uint8_t)*at;
    const uint32_t *header = module->gnu_hash;
    uint32_t bucket_count = header[0];
    uint32_t first_hashed = header[1];
    const uint32_t *buckets = (const uint32_t *)((const ElfW(Addr) *)(header + 4) + header[2]);
    for (uint32_t index = bucket_count ? buckets[hash % bucket_count] : 0; index; index++) {
        uint32_t link = buckets[bucket_count + index - first_hashed];
        void *found = (link ^ hash) >> 1 ? NULL : definition(module, index, name);
        if (found || link & 1)
            return found;
    }
    return NULL;
}

void *module_symbol(const struct module *module, const char *name)
{
    if (!module->symbols || !module->strings)
        return NULL;
    if (module->gnu_hash)
        return find_by_gnu_hash(module, name);
    // Few modules have only the old table, whose second word is the number of symbols.
    void *found = NULL;
    for (uint32_t index = 1; module->hash && index < module->hash[1] && !found; index++)
        found = definition(module, index, name);
    return found;
}

static bool store(const struct module *module, void **place, void *address)
{
    const ElfW(Phdr) *segment = segment_at(module, PT_LOAD, (uintptr_t)place);
    if (!segment || !(segment->p_flags & PF_W))
        return false;
    // The loader has made a page read-only if its last byte is in this segment.
    uintptr_t page_bytes = (uintptr_t)getpagesize();
    uintptr_t page = (uintptr_t)place & -page_bytes;
    bool is_sealed = segment_at(module, PT_GNU_RELRO, page + page_bytes - 1);
    if (is_sealed && mprotect((void *)page, page_bytes, PROT_READ | PROT_WRITE) < 0)
        return false;
    __atomic_store_n(place, address, __ATOMIC_RELEASE);
    if (is_sealed)
        mprotect((void *)page, page_bytes, PROT_READ);
    return true;
}

bool module_redirect(const struct module *module,
                     void *(*choose)(const struct reference *reference, void *context),
                     void *context)
{
    bool has_stored_all = true;
    for (int table = 0; table < 2; table++) {
        for (size_t i = 0; i < module->relocations[table].count; i++) {
            const ElfW(Rela) *relocation = &module->relocations[table].items[i];
            uint32_t type = ELF64_R_TYPE(relocation->r_info);
            if (!arch_stores_address(type) || relocation->r_offset % sizeof(void *))
                continue;
            const char *name =
                module->strings + module->symbols[ELF64_R_SYM(relocation->r_info)].st_name;
            if (strncmp(name + (*name == 'P'), "MPI_", 4) != 0)
                continue;
            void **place = (void **)(module->bias + relocation->r_offset);
            // Until it is bound, it leads to the module's own code, which calls the loader.
            bool may_be_unbound =
                arch_may_be_lazy(type) && segment_at(module, PT_LOAD, (uintptr_t)*place);
            void *address = choose(&(struct reference){ name, place, may_be_unbound }, context);
            if (address)
                has_stored_all &= store(module, place, address);
        }
    }
    return has_stored_all;
}
