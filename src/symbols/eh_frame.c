#include "symbols/eh_frame.h"

#include "base/map.h"
#include "symbols/sections.h"

#include <dwarf.h>

void eh_frame_read(struct eh_frame *eh_frame, Elf *elf)
{
    // Without the section, libdw would read the whole file to search it, and leak what was read
    // before.
    GElf_Shdr header;
    Elf_Data *data = section_data(elf, ".eh_frame", &header);
    if (data)
        *eh_frame = (struct eh_frame){
            .tables = dwarf_getcfi_elf(elf), .elf = elf, .data = data, .address = header.sh_addr
        };
}

void eh_frame_deinit(struct eh_frame *eh_frame)
{
    dwarf_cfi_end(eh_frame->tables);
    address_ranges_deinit(&eh_frame->functions);
}

// The encoding of addresses, 'R', comes after the other letters that have data.
static bool has_usual_addresses(const Dwarf_CIE *cie)
{
    const char *letter = strchr(cie->augmentation, 'R');
    return letter && !strpbrk(letter, "LP") && cie->augmentation_data_size &&
           cie->augmentation_data[cie->augmentation_data_size - 1] ==
               (DW_EH_PE_pcrel | DW_EH_PE_sdata4);
}

// libdw tells where a row of a function's table starts, but not where the function does.
static void index_functions(struct eh_frame *eh_frame)
{
    const unsigned char *ident = (const unsigned char *)elf_getident(eh_frame->elf, NULL);
    cleanup(map_deinit) struct map usual_cies = { 0 }; // by offset, plus 1
    Dwarf_CFI_Entry entry;
    for (Dwarf_Off at = 0, next;
         dwarf_next_cfi(ident, eh_frame->data, true, at, &next, &entry) == 0; at = next) {
        int32_t range[2];
        if (dwarf_cfi_cie_p(&entry)) {
            if (has_usual_addresses(&entry.cie))
                map_insert(&usual_cies, at + 1);
        } else if (map_find(&usual_cies, entry.fde.CIE_pointer + 1) &&
                   entry.fde.end - entry.fde.start >= (ptrdiff_t)sizeof(range)) {
            memcpy(range, entry.fde.start, sizeof(range));
            ptrdiff_t offset = entry.fde.start - (const uint8_t *)eh_frame->data->d_buf;
            uint64_t start = eh_frame->address + (uint64_t)(offset + range[0]);
            address_ranges_add(&eh_frame->functions, start, start + (uint32_t)range[1], 0);
        }
    }
    address_ranges_sort(&eh_frame->functions);
}

bool eh_frame_function(struct eh_frame *eh_frame, uint64_t address, uint64_t *ret_start)
{
    if (eh_frame->data && !eh_frame->has_functions)
        index_functions(eh_frame);
    eh_frame->has_functions = true;
    const struct address_range *range = address_ranges_next(&eh_frame->functions, address, NULL);
    if (range)
        *ret_start = range->start;
    return range;
}
