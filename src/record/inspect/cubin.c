#include "record/inspect/cubin.h"

#include "base/map.h"
#include "inspection/records.h"

#include <gelf.h>
#include <sys/mman.h>
#include <unistd.h>

struct cubin *cubin_create(void)
{
    struct cubin *cubin = xcalloc(1, sizeof(*cubin));
    *cubin = (struct cubin){ .fd = memfd_create("cubin", MFD_CLOEXEC), .user_count = 1 };
    return cubin;
}

static void give_up(struct cubin *cubin)
{
    if (cubin->fd >= 0)
        close(cubin->fd);
    cubin->fd = -1;
}

void cubin_release(struct cubin *cubin)
{
    if (--cubin->user_count)
        return;
    elf_end(cubin->elf);
    give_up(cubin);
    free(cubin);
}

void cubin_append(struct cubin *cubin, struct cursor piece)
{
    size_t size = cursor_left(&piece);
    cubin->key = map_key_of(piece.at, size, cubin->key);
    cubin->size_bytes += size;
    if (cubin->size_bytes > INSPECTION_MAX_CODE_BYTES ||
        write(cubin->fd, piece.at, size) != (ssize_t)size)
        give_up(cubin);
}

static const char *section_name(Elf *elf, size_t index)
{
    size_t names;
    GElf_Shdr header;
    return elf_getshdrstrndx(elf, &names) == 0 && gelf_getshdr(elf_getscn(elf, index), &header)
               ? elf_strptr(elf, names, header.sh_name)
               : NULL;
}

static uint32_t find_in_table(Elf *elf, Elf_Scn *table, size_t names, const char *name,
                              struct sass_function *ret)
{
    Elf_Data *symbols = elf_getdata(table, NULL);
    int extension = elf_scnshndx(table);
    Elf_Data *sections =
        extension > 0 ? elf_getdata(elf_getscn(elf, (size_t)extension), NULL) : NULL;
    GElf_Sym symbol;
    Elf32_Word section;
    for (int i = 1; gelf_getsymshndx(symbols, sections, i, &symbol, &section); i++) {
        const char *text = GELF_ST_TYPE(symbol.st_info) == STT_FUNC
                               ? elf_strptr(elf, names, symbol.st_name)
                               : NULL;
        if (!text || strcmp(text, name) != 0 || symbol.st_shndx == SHN_UNDEF)
            continue;
        *ret = (struct sass_function){
            .section = section_name(elf, symbol.st_shndx == SHN_XINDEX ? section : symbol.st_shndx),
            .start = symbol.st_value,
            .size_bytes = symbol.st_size,
        };
        return ret->section ? (uint32_t)i : 0;
    }
    return 0;
}

uint32_t cubin_find(struct cubin *cubin, const char *name, struct sass_function *ret)
{
    elf_version(EV_CURRENT);
    if (!cubin->elf && cubin->fd >= 0)
        cubin->elf = elf_begin(cubin->fd, ELF_C_READ_MMAP, NULL);
    GElf_Shdr header;
    for (Elf_Scn *section = NULL; cubin->elf && (section = elf_nextscn(cubin->elf, section));)
        if (gelf_getshdr(section, &header) && header.sh_type == SHT_SYMTAB)
            return find_in_table(cubin->elf, section, header.sh_link, name, ret);
    return 0;
}
