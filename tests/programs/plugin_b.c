/* Library for dl_reuse.c; build with -shared -fPIC as plugin_b.so.
 * Expected there: work_b 2000.
 */
#define NOINLINE __attribute__((noinline))

NOINLINE void work_b(void)
{
    for (volatile int i = 0; i < 2000; i = i + 1) {
    }
}
