// Has the symbols of PyTorch's observer interface, and says when one is used.
#include <stdio.h>

unsigned long add(void) __asm__("_ZN2at17addGlobalCallbackENS_22RecordFunctionCallbackE");
void disable(void) __asm__("_ZN2at15disableCallbackEm");
const char *name(void) __asm__("_ZNK2at14RecordFunction4nameEv");

unsigned long add(void)
{
    puts("observed");
    return 1;
}

void disable(void)
{
}

const char *name(void)
{
    return "";
}
