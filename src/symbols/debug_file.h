// The DWARF in one ELF file: a module, its separate debug file, or the file in which dwz has put
// what several of those share. One thread at a time may use it.
#pragma once

#include "base/error.h"
#include "symbols/definitions.h"

struct debug_file {
    int fd; // -1 once it is let go
    char *path, *build_id;
    Elf *elf;
    bool has_dwarf, has_symbols;
    bool is_systems;           // the caller's to set: it came with a distribution
    struct debug_file *shared; // the caller's to set before reading, and this one's to close
    // What it names: its debug file, and its shared file. NULL if it has no such link.
    char *link, *shared_link, *shared_build_id;
    uint32_t link_checksum;

    uint64_t plain_bytes, inflated_bytes; // of the sections that are needed
    Dwarf *dwarf;
    struct definitions *definitions;
    bool is_read, is_mapped;
    uint64_t version; // of the file when it was opened
};

// Reads only its headers. Takes the descriptor, even on failure.
struct error *debug_file_open(int fd, const char *path, struct debug_file **ret);
void debug_file_close(struct debug_file *file);

// Whether all of it can be read and parsed in a few milliseconds.
bool debug_file_is_small(const struct debug_file *file);
// Whether reading it, or a first look into one of its units, takes longer than a few milliseconds.
bool debug_file_is_large(const struct debug_file *file);

// Roughly how long debug_file_read() takes.
uint64_t debug_file_reading_ns(const struct debug_file *file);

// After a failure it has no DWARF.
struct error *debug_file_read(struct debug_file *file);

// Closes the descriptor of a file that has been read, if it can do without.
void debug_file_let_go(struct debug_file *file);

// Both are NULL for a NULL file, or one without DWARF. Valid until the next call of either.
struct definitions *debug_file_definitions(struct debug_file *file);
Dwarf_CFI *debug_file_frames(struct debug_file *file);
