// Finds things in an ELF file.
#pragma once

#include "base/error.h"

#include <gelf.h>

// Reads on demand, and maps nothing. The descriptor stays the caller's. `path` is for messages.
struct error *elf_open(int fd, const char *path, Elf **ret);

// Steps to the section after `*section`, or the first after NULL. Returns its name; NULL at the
// end.
const char *next_section(Elf *elf, Elf_Scn **section, GElf_Shdr *ret_header);

// NULL unless the file has the section and its bytes.
Elf_Data *section_data(Elf *elf, const char *name, GElf_Shdr *ret_header);

// In lower-case hex, or "". The caller frees them.
char *build_id_text(const void *id, size_t size);
char *read_build_id(Elf *elf);
