#include "symbols/symbol_table.h"

#include "symbols/sections.h"

bool symbol_table_read(struct symbol_table *table, Elf *elf, GElf_Word type)
{
    GElf_Shdr header;
    Elf_Scn *section = NULL;
    const char *name;
    do
        name = next_section(elf, &section, &header);
    while (name && header.sh_type != type);
    // The first use of a string table reads all of it.
    if (!name || !elf_strptr(elf, header.sh_link, 0))
        return false;
    table->elf = elf;
    table->names_section = header.sh_link;
    table->symbols = elf_getdata(section, NULL);

    GElf_Sym symbol;
    for (int i = 1; gelf_getsym(table->symbols, i, &symbol); i++)
        if (GELF_ST_TYPE(symbol.st_info) == STT_FUNC && symbol.st_shndx != SHN_UNDEF)
            address_ranges_add(&table->functions, symbol.st_value, symbol.st_value + symbol.st_size,
                               i);
    address_ranges_sort(&table->functions);
    return table->functions.all.count > 0;
}

void symbol_table_deinit(struct symbol_table *table)
{
    address_ranges_deinit(&table->functions);
}

struct alias {
    const struct address_range *range;
    const char *name;
    bool is_local;
};

// The name that a programmer would have written: write, not __write or __libc_write.
static bool is_better_alias(const struct alias *a, const struct alias *b)
{
    size_t a_underscores = strspn(a->name, "_"), b_underscores = strspn(b->name, "_");
    if (a_underscores != b_underscores)
        return a_underscores < b_underscores;
    if (a->is_local != b->is_local)
        return b->is_local;
    return strcspn(a->name, "@") < strcspn(b->name, "@");
}

const char *symbol_table_find(const struct symbol_table *table, uint64_t address,
                              uint64_t *ret_start)
{
    struct alias best = { 0 };
    for (const struct address_range *range = NULL;
         (range = address_ranges_next(&table->functions, address, range));) {
        if (best.range && range->start != best.range->start)
            break;
        GElf_Sym symbol;
        gelf_getsym(table->symbols, (int)range->item, &symbol);
        struct alias alias = { range, elf_strptr(table->elf, table->names_section, symbol.st_name),
                               GELF_ST_BIND(symbol.st_info) == STB_LOCAL };
        if (alias.name && *alias.name && (!best.range || is_better_alias(&alias, &best)))
            best = alias;
    }
    if (best.range)
        *ret_start = best.range->start;
    return best.name;
}
