#include "symbols/sections.h"

#include "base/memory.h"

#include <elfutils/libdwelf.h>
#include <stdio.h>
#include <string.h>

struct error *elf_open(int fd, const char *path, Elf **ret)
{
    elf_version(EV_CURRENT);
    Elf *elf = elf_begin(fd, ELF_C_READ, NULL);
    if (elf && elf_kind(elf) == ELF_K_ELF) {
        *ret = elf;
        return NULL;
    }
    struct error *error = error_create("cannot read the symbols of %s: %s", path,
                                       elf ? "it is not an ELF file" : elf_errmsg(-1));
    elf_end(elf);
    return error;
}

const char *next_section(Elf *elf, Elf_Scn **section, GElf_Shdr *ret_header)
{
    size_t names;
    *section = elf_nextscn(elf, *section);
    if (!gelf_getshdr(*section, ret_header) || elf_getshdrstrndx(elf, &names) != 0)
        return NULL;
    const char *name = elf_strptr(elf, names, ret_header->sh_name);
    return name ? name : "";
}

Elf_Data *section_data(Elf *elf, const char *name, GElf_Shdr *ret_header)
{
    Elf_Scn *section = NULL;
    for (const char *next; (next = next_section(elf, &section, ret_header));) {
        Elf_Data *data = strcmp(next, name) ? NULL : elf_getdata(section, NULL);
        if (data && data->d_buf)
            return data;
    }
    return NULL;
}

char *build_id_text(const void *id, size_t size)
{
    char *text = xcalloc(size + 1, 2);
    for (size_t i = 0; i < size; i++)
        sprintf(text + 2 * i, "%02x", ((const uint8_t *)id)[i]);
    return text;
}

char *read_build_id(Elf *elf)
{
    const void *id = NULL;
    ssize_t size = dwelf_elf_gnu_build_id(elf, &id);
    return build_id_text(id, size > 0 ? (size_t)size : 0);
}
