// What the MPI plugin needs to know of x86-64.
#pragma once

#include <elf.h>
#include <stdbool.h>
#include <stdint.h>

// Every parameter of a traced function, be it a number, a handle or a pointer, fills one register
// or stack slot, and a function ignores any extra ones. The upper half of an int's is undefined.
typedef uint64_t word;

// Whether a relocation of this type stores the address of its symbol.
static inline bool arch_stores_address(uint32_t type)
{
    return type == R_X86_64_JUMP_SLOT || type == R_X86_64_GLOB_DAT || type == R_X86_64_64;
}

// Whether the loader may leave it until the first call.
static inline bool arch_may_be_lazy(uint32_t type)
{
    return type == R_X86_64_JUMP_SLOT;
}
