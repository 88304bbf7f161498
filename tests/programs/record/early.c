// Traced code that runs before main() and after it.
#include "scene.h"

LEAF(leaf)

NOINLINE void (*resolve(void))(void)
{
    return leaf;
}

void chosen(void) __attribute__((ifunc("resolve")));

__attribute__((constructor, noinline)) void constructor(void)
{
    chosen();
    NO_TAIL_CALL();
}

__attribute__((destructor, noinline)) void destructor(void)
{
    leaf();
    NO_TAIL_CALL();
}

int main(void)
{
    puts("ok");
    return 0;
}
