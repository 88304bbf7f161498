// Calls gcc's hooks with a known value in every register, often enough to take each slow path.
// Expected: "ok", and 300000 calls of probe.
#include "scene.h"

#include <stdint.h>

struct registers {
    uint64_t general[9];
    uint64_t vector[16][4];
};

struct registers before, after;

void probe(void);
__asm__(".macro each_register move_general, move_vector\n"
        ".set offset, 0\n"
        ".irp name, rax, rcx, rdx, rsi, rdi, r8, r9, r10, r11\n"
        "\\move_general \\name\n"
        ".set offset, offset + 8\n"
        ".endr\n"
        ".irp n, 0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15\n"
        "\\move_vector ymm\\n\n"
        ".set offset, offset + 32\n"
        ".endr\n"
        ".endm\n"
        ".macro load_general r\n mov before + offset(%rip), %\\r\n .endm\n"
        ".macro load_vector r\n vmovdqu before + offset(%rip), %\\r\n .endm\n"
        ".macro store_general r\n mov %\\r, after + offset(%rip)\n .endm\n"
        ".macro store_vector r\n vmovdqu %\\r, after + offset(%rip)\n .endm\n"
        ".text\n"
        ".type probe, @function\n"
        "probe: each_register load_general, load_vector\n"
        "call __fentry__\n"
        "call __return__\n"
        "each_register store_general, store_vector\n"
        "vzeroupper\n"
        "ret\n"
        ".size probe, . - probe\n");

// Untraced, so that the probe's call is the thread's first.
UNTRACED int main(void)
{
    for (size_t i = 0; i < sizeof(before); i++)
        ((unsigned char *)&before)[i] = (unsigned char)(i * 7 + 1);
    for (int i = 0; i < 300000; i++) {
        probe();
        CHECK(memcmp(&before, &after, sizeof(before)) == 0);
    }
    puts("ok");
    return 0;
}
