/* Library for dl_reuse.c; build with -shared -fPIC as plugin_a.so.
 * Expected there: work_a 1000.
 */
#define NOINLINE __attribute__((noinline))

NOINLINE void work_a(void)
{
    for (volatile int i = 0; i < 2000; i = i + 1) {
    }
}
