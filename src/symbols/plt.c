#include "symbols/plt.h"

#include "symbols/arch/x86_64/arch.h"
#include "symbols/sections.h"

#include <stdbool.h>

static void read_entries(struct plt *plt, Elf *elf, const char *section_name)
{
    GElf_Shdr header;
    const Elf_Data *code = section_data(elf, section_name, &header);
    if (!code)
        return;
    // A static program's section does not give the size of its entries.
    const uint8_t *bytes = code->d_buf;
    size_t size = ARCH_SHORT_PLT_ENTRY_BYTES;
    if (code->d_size > size && !arch_plt_slot(bytes + size, code->d_size - size, 0))
        size = ARCH_PLT_ENTRY_BYTES;
    for (size_t at = 0; at + size <= code->d_size; at += size) {
        uint64_t start = header.sh_addr + at, slot = arch_plt_slot(bytes + at, size, start);
        address_ranges_add(&plt->entries, start, start + size, slot);
        if (slot)
            map_insert(&plt->targets, slot);
    }
}

// Such as strlen, whose code the loader picks for the processor.
static void index_resolvers(Elf_Data *symbols, struct map *ret)
{
    GElf_Sym symbol;
    for (int i = 1; gelf_getsym(symbols, i, &symbol); i++)
        if (GELF_ST_TYPE(symbol.st_info) == STT_GNU_IFUNC && symbol.st_value)
            map_insert(ret, symbol.st_value)->value = (uint64_t)i;
}

static void read_targets(struct plt *plt, Elf *elf, const char *section_name)
{
    GElf_Shdr header;
    Elf_Data *relocations = section_data(elf, section_name, &header);
    Elf_Scn *symbol_section = relocations ? elf_getscn(elf, header.sh_link) : NULL;
    if (!gelf_getshdr(symbol_section, &header))
        return;
    Elf_Data *symbols = elf_getdata(symbol_section, NULL);
    cleanup(map_deinit) struct map resolvers = { 0 };
    bool has_resolvers = false;
    GElf_Rela relocation;
    for (int i = 0; gelf_getrela(relocations, i, &relocation); i++) {
        struct map_entry *target = map_find(&plt->targets, relocation.r_offset);
        uint64_t index = GELF_R_SYM(relocation.r_info);
        if (target && GELF_R_TYPE(relocation.r_info) == ARCH_RELOCATION_BY_RESOLVER) {
            if (!has_resolvers)
                index_resolvers(symbols, &resolvers);
            has_resolvers = true;
            const struct map_entry *resolver = map_find(&resolvers, (uint64_t)relocation.r_addend);
            index = resolver ? resolver->value : 0;
        }
        GElf_Sym symbol;
        if (target && gelf_getsym(symbols, (int)index, &symbol))
            target->pointer = elf_strptr(elf, header.sh_link, symbol.st_name);
    }
}

void plt_read(struct plt *plt, Elf *elf)
{
    static const char *const sections[] = { ".plt", ".plt.sec", ".plt.got", ".iplt" };
    for (size_t i = 0; i < COUNT_OF(sections); i++)
        read_entries(plt, elf, sections[i]);
    address_ranges_sort(&plt->entries);
    read_targets(plt, elf, ".rela.plt");
    read_targets(plt, elf, ".rela.dyn");
}

void plt_deinit(struct plt *plt)
{
    address_ranges_deinit(&plt->entries);
    map_deinit(&plt->targets);
}

const char *plt_find(const struct plt *plt, uint64_t address, uint64_t *ret_start)
{
    const struct address_range *entry = address_ranges_next(&plt->entries, address, NULL);
    if (!entry)
        return NULL;
    *ret_start = entry->start;
    const struct map_entry *target = map_find(&plt->targets, entry->item);
    return target && target->pointer ? target->pointer : "";
}
