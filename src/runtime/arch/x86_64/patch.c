// Removes a hook's call by changing its opcode alone. A thread sees that one byte either old or
// new, and both make a whole instruction of the same length.

#include "runtime/hooks.h"

enum {
    CALL = 0xe8,     // call offset32
    TEST_EAX = 0xa9, // test $offset32, %eax
    INDIRECT = 0xff, // with CALL_BY_RIP: call *offset32(%rip)
    TEST_EDX = 0x85, // with CALL_BY_RIP: test %edx, offset32(%rip)
    CALL_BY_RIP = 0x15,
    JUMP_BY_RIP = 0x25, // after INDIRECT
    COMPARE = 0x83,     // with COMPARE_BY_RIP: cmp $byte, offset32(%rip)
    COMPARE_BY_RIP = 0x3d,
    STUB_BYTES = 16,
};

extern HIDDEN const char hooks_begin[], hooks_end[];

// Through the kernel, since the address is only a guess.
static bool peek(long fd, uint64_t address, void *to, long size)
{
    return sys(pread64, fd, to, size, address) == size;
}

static uint64_t offset_at(const uint8_t *code)
{
    return (uint64_t)(int32_t)(code[0] | code[1] << 8 | code[2] << 16 | (uint32_t)code[3] << 24);
}

static bool points_to_hook(long fd, uint64_t address)
{
    uint64_t target = 0;
    return peek(fd, address, &target, sizeof(target)) && (uintptr_t)hooks_begin <= target &&
           target < (uintptr_t)hooks_end;
}

// One of ours, or a PLT entry.
static bool is_hook_stub(long fd, uint64_t address)
{
    uint8_t code[STUB_BYTES] = { 0 };
    if (!peek(fd, address, code, sizeof(code)))
        return false;
    for (size_t i = 0; i + 6 <= sizeof(code); i++) {
        bool jumps = code[i] == INDIRECT && code[i + 1] == JUMP_BY_RIP;
        bool compares = code[i] == COMPARE && code[i + 1] == COMPARE_BY_RIP;
        if ((jumps || compares) &&
            points_to_hook(fd, address + i + 6 + compares + offset_at(&code[i + 2])))
            return true;
    }
    return false;
}

static bool poke(long fd, uint64_t address, uint8_t byte)
{
    return sys(pwrite64, fd, &byte, 1, address) == 1;
}

// A call through a register may follow bytes that look like one of these, so the target must check
// out too.
bool arch_remove_hook_call(long memory_fd, uint64_t return_address)
{
    uint8_t code[6] = { 0 };
    if (!peek(memory_fd, return_address - sizeof(code), code, sizeof(code)))
        return false;
    uint64_t target = return_address + offset_at(&code[2]);
    if (code[1] == CALL || code[1] == TEST_EAX)
        return is_hook_stub(memory_fd, target) && poke(memory_fd, return_address - 5, TEST_EAX);
    return (code[0] == INDIRECT || code[0] == TEST_EDX) && code[1] == CALL_BY_RIP &&
           points_to_hook(memory_fd, target) && poke(memory_fd, return_address - 6, TEST_EDX);
}
