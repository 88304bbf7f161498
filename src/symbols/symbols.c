#include "symbols/symbols.h"

#include "base/map.h"
#include "symbols/address_ranges.h"
#include "symbols/definitions.h"
#include "symbols/unwind.h"

#include <dwarf.h>
#include <elfutils/libdwelf.h>
#include <gelf.h>
#include <stdio.h>
#include <unistd.h>

struct symbol_file {
    Elf *elf;
    char *build_id;
    Elf_Data *symbols; // NULL if there are none
    size_t names_section;
    struct address_ranges functions; // each item is an index into `symbols`
    struct map described;            // from that index to a struct symbol
    Dwarf_CFI *eh_frame;             // or NULL
    Dwarf *dwarf;                    // or NULL
    struct definitions *definitions; // NULL until the first line is wanted
};

// Steps to the section after `*section`, or the first after NULL. Returns its name; NULL at the
// end.
static const char *next_section(Elf *elf, Elf_Scn **section, GElf_Shdr *ret_header)
{
    size_t names;
    *section = elf_nextscn(elf, *section);
    if (!gelf_getshdr(*section, ret_header) || elf_getshdrstrndx(elf, &names) != 0)
        return NULL;
    const char *name = elf_strptr(elf, names, ret_header->sh_name);
    return name ? name : "";
}

static char *read_build_id(Elf *elf)
{
    const void *id;
    ssize_t size = dwelf_elf_gnu_build_id(elf, &id);
    char *text = xcalloc(size > 0 ? size + 1 : 1, 2);
    for (ssize_t i = 0; i < size; i++)
        sprintf(text + 2 * i, "%02x", ((const uint8_t *)id)[i]);
    return text;
}

static bool read_symbol_table(struct symbol_file *file, GElf_Word type)
{
    GElf_Shdr header;
    Elf_Scn *section = NULL;
    const char *name;
    do
        name = next_section(file->elf, &section, &header);
    while (name && header.sh_type != type);
    // The first use of a string table reads all of it.
    if (!name || !elf_strptr(file->elf, header.sh_link, 0))
        return false;
    file->names_section = header.sh_link;
    file->symbols = elf_getdata(section, NULL);

    GElf_Sym symbol;
    for (int i = 1; gelf_getsym(file->symbols, i, &symbol); i++)
        if (GELF_ST_TYPE(symbol.st_info) == STT_FUNC && symbol.st_shndx != SHN_UNDEF)
            address_ranges_add(&file->functions, symbol.st_value, symbol.st_value + symbol.st_size,
                               i);
    address_ranges_sort(&file->functions);
    return file->functions.all.count > 0;
}

// Without the section, libdw would read the whole file to search it, and leak what was read before.
static Dwarf_CFI *read_eh_frame(Elf *elf)
{
    Elf_Scn *section = NULL;
    GElf_Shdr header;
    for (const char *name; (name = next_section(elf, &section, &header));)
        if (!strcmp(name, ".eh_frame") && header.sh_type != SHT_NOBITS)
            return dwarf_getcfi_elf(elf);
    return NULL;
}

static bool is_needed_debug_section(const char *name)
{
    static const char *const needed[] = { "abbrev",   "addr",   "frame",    "info", "line",
                                          "line_str", "ranges", "rnglists", "str",  "str_offsets" };
    const char *kind = strchr(name, '_');
    for (size_t i = 0; kind && i < COUNT_OF(needed); i++)
        if (!strcmp(kind + 1, needed[i]))
            return true;
    return false;
}

static Dwarf *read_dwarf(Elf *elf)
{
    // libdw reads every debug section that it knows, and maps the files that they name. Variables'
    // locations and macros are often most of the bytes, so it is shown only what is needed.
    Elf_Scn *section = NULL;
    GElf_Shdr header;
    for (const char *name; (name = next_section(elf, &section, &header));) {
        if ((strstr(name, "debug") || !strcmp(name, ".gdb_index")) &&
            !is_needed_debug_section(name)) {
            header.sh_type = SHT_NOBITS;
            gelf_update_shdr(section, &header);
        }
    }
    Dwarf *dwarf = dwarf_begin_elf(elf, DWARF_C_READ, NULL);

    // Some of its releases read past the end of a string section that is not terminated.
    section = NULL;
    for (const char *name; (name = next_section(elf, &section, &header));) {
        bool has_strings = strstr(name, "debug_") && !strcmp(strrchr(name, '_'), "_str");
        Elf_Data *strings = has_strings ? elf_getdata(section, NULL) : NULL;
        if (strings && strings->d_buf && strings->d_size)
            ((char *)strings->d_buf)[strings->d_size - 1] = '\0';
    }
    return dwarf;
}

// Everything is read now, and nothing is mapped: a mapping would raise SIGBUS once the file is
// truncated, and a later read would mix two builds.
struct error *symbol_file_open(int fd, const char *path, struct symbol_file **ret)
{
    elf_version(EV_CURRENT);
    Elf *elf = elf_begin(fd, ELF_C_READ, NULL);
    if (!elf || elf_kind(elf) != ELF_K_ELF) {
        struct error *error = error_create("cannot read the symbols of %s: %s", path,
                                           elf ? "it is not an ELF file" : elf_errmsg(-1));
        elf_end(elf);
        close(fd);
        return error;
    }
    struct symbol_file *file = xcalloc(1, sizeof(*file));
    file->elf = elf;
    file->build_id = read_build_id(elf);
    if (!read_symbol_table(file, SHT_SYMTAB))
        read_symbol_table(file, SHT_DYNSYM);
    file->eh_frame = read_eh_frame(elf);
    file->dwarf = read_dwarf(elf);
    elf_cntl(elf, ELF_C_FDDONE);
    close(fd);
    *ret = file;
    return NULL;
}

void symbol_file_close(struct symbol_file *file)
{
    if (!file)
        return;
    map_for_each (entry, &file->described) {
        struct symbol *symbol = entry->pointer;
        free((char *)symbol->name);
        free((char *)symbol->file);
        free(symbol);
    }
    map_deinit(&file->described);
    address_ranges_deinit(&file->functions);
    definitions_destroy(file->definitions);
    dwarf_end(file->dwarf);
    dwarf_cfi_end(file->eh_frame);
    elf_end(file->elf);
    free(file->build_id);
    free(file);
}

const char *symbol_file_build_id(const struct symbol_file *file)
{
    return file->build_id;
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

// Among the symbols of the innermost function that holds the address. No range if there are none.
static struct alias best_alias(const struct symbol_file *file, uint64_t address)
{
    struct alias best = { 0 };
    for (const struct address_range *range = NULL;
         (range = address_ranges_next(&file->functions, address, range));) {
        if (best.range && range->start != best.range->start)
            break;
        GElf_Sym symbol;
        gelf_getsym(file->symbols, (int)range->item, &symbol);
        struct alias alias = { range, elf_strptr(file->elf, file->names_section, symbol.st_name),
                               GELF_ST_BIND(symbol.st_info) == STB_LOCAL };
        if (alias.name && *alias.name && (!best.range || is_better_alias(&alias, &best)))
            best = alias;
    }
    return best;
}

static struct symbol *describe(struct symbol_file *file, const struct alias *alias)
{
    if (file->dwarf && !file->definitions)
        file->definitions = definitions_create(file->dwarf);
    uint64_t start = alias->range->start;
    uint32_t line = 0;
    char *source = file->definitions ? definitions_find(file->definitions, start, &line) : NULL;
    struct symbol *symbol = xcalloc(1, sizeof(*symbol));
    *symbol = (struct symbol){ .start = start,
                               .name = symbol_demangle(alias->name),
                               .file = source ? source : xstrdup(""),
                               .line = source ? line : 0 };
    return symbol;
}

bool symbol_file_find(struct symbol_file *file, uint64_t address, struct symbol *ret)
{
    struct alias alias = best_alias(file, address);
    if (!alias.range)
        return false;
    struct map_entry *entry = map_insert(&file->described, alias.range->item);
    if (!entry->pointer)
        entry->pointer = describe(file, &alias);
    *ret = *(struct symbol *)entry->pointer;
    return true;
}

// DWARF's numbers for the stack and frame pointers.
static const struct {
    GElf_Half machine;
    Dwarf_Word stack_pointer, frame_pointer;
} registers[] = {
    { EM_X86_64, 7, 6 },
};

static bool rule_from_expression(Elf *elf, const Dwarf_Op *op, struct frame_rule *ret)
{
    GElf_Ehdr header;
    int64_t offset = (int64_t)op->number2;
    if (op->atom != DW_OP_bregx || offset != (int32_t)offset || !gelf_getehdr(elf, &header))
        return false;
    for (size_t i = 0; i < COUNT_OF(registers); i++) {
        bool from_frame_pointer = op->number == registers[i].frame_pointer;
        if (registers[i].machine == header.e_machine &&
            (from_frame_pointer || op->number == registers[i].stack_pointer)) {
            *ret = (struct frame_rule){ from_frame_pointer, (int32_t)offset };
            return true;
        }
    }
    return false;
}

bool symbol_file_frame_rule(struct symbol_file *file, uint64_t return_address,
                            struct frame_rule *ret)
{
    // A call that never returns may be its function's last instruction.
    Dwarf_Addr in_call = return_address - 1;
    autofree Dwarf_Frame *frame = NULL;
    if (dwarf_cfi_addrframe(file->eh_frame, in_call, &frame) != 0 &&
        dwarf_cfi_addrframe(dwarf_getcfi(file->dwarf), in_call, &frame) != 0)
        return false;
    Dwarf_Op *ops;
    size_t count;
    return dwarf_frame_cfa(frame, &ops, &count) == 0 && count == 1 &&
           rule_from_expression(file->elf, ops, ret);
}

struct unwind_rule *symbol_file_unwind_rule(struct symbol_file *file, uint64_t address)
{
    autofree Dwarf_Frame *frame = NULL;
    if (dwarf_cfi_addrframe(file->eh_frame, address, &frame) == 0 ||
        dwarf_cfi_addrframe(dwarf_getcfi(file->dwarf), address, &frame) == 0)
        return unwind_rule_from_table(frame);
    // The dynamic loader's entry point has no table.
    GElf_Ehdr header;
    bool is_entry =
        gelf_getehdr(file->elf, &header) && header.e_entry && address - header.e_entry < 64;
    return is_entry ? unwind_rule_for_first_frame() : NULL;
}
