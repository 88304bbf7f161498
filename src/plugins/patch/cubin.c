#include "plugins/patch/cubin.h"

#include <elf.h>
#include <string.h>

enum {
    STO_CUDA_ENTRY = 0x10
};

static bool lies_inside(uint64_t offset, uint64_t size, size_t whole_size)
{
    return offset <= whole_size && size <= whole_size - offset;
}

// The program chose where the cubin lies, so nothing in it need be aligned.
static bool read_section(const char *cubin, size_t size_bytes, const Elf64_Ehdr *header,
                         size_t index, Elf64_Shdr *ret)
{
    if (!lies_inside(header->e_shoff, (index + 1) * sizeof(*ret), size_bytes))
        return false;
    memcpy(ret, cubin + header->e_shoff + index * sizeof(*ret), sizeof(*ret));
    return lies_inside(ret->sh_offset, ret->sh_size, size_bytes);
}

static bool find_symbols(const char *cubin, size_t size_bytes, Elf64_Shdr *ret_symbols,
                         Elf64_Shdr *ret_names)
{
    Elf64_Ehdr header;
    if (!cubin || size_bytes < sizeof(header) || memcmp(cubin, ELFMAG, SELFMAG))
        return false;
    memcpy(&header, cubin, sizeof(header));
    for (size_t i = 0; i < header.e_shnum; i++)
        if (read_section(cubin, size_bytes, &header, i, ret_symbols) &&
            ret_symbols->sh_type == SHT_SYMTAB)
            return read_section(cubin, size_bytes, &header, ret_symbols->sh_link, ret_names);
    return false;
}

bool cubin_visit_functions(const char *cubin, size_t size_bytes,
                           void (*visit)(void *context, const char *name, bool is_kernel),
                           void *context)
{
    Elf64_Shdr symbols, names;
    if (!find_symbols(cubin, size_bytes, &symbols, &names) || !names.sh_size ||
        cubin[names.sh_offset + names.sh_size - 1])
        return false;
    for (size_t i = 0; i < symbols.sh_size / sizeof(Elf64_Sym); i++) {
        Elf64_Sym symbol;
        memcpy(&symbol, cubin + symbols.sh_offset + i * sizeof(symbol), sizeof(symbol));
        if (ELF64_ST_TYPE(symbol.st_info) == STT_FUNC && symbol.st_shndx != SHN_UNDEF &&
            !symbol.st_value && symbol.st_name < names.sh_size)
            visit(context, cubin + names.sh_offset + symbol.st_name,
                  symbol.st_other & STO_CUDA_ENTRY);
    }
    return true;
}
