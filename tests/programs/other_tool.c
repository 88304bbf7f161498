// A tool of the user's own, for both OpenMP and Kokkos.
#include <stdio.h>

void *ompt_start_tool(unsigned version, const char *runtime)
{
    (void)version, (void)runtime;
    puts("the other tool");
    return NULL;
}

#ifdef WATCHES_KERNELS
void kokkosp_begin_parallel_for(void)
{
}
#endif

void kokkosp_init_library(void)
{
    puts("the other tool");
}
