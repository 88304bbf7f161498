/* For library_user.c, as a shared library or as a second source file. */
#define NOINLINE __attribute__((noinline))

static volatile int sink;

NOINLINE void before_helper(void)
{
    sink = 1;
}

NOINLINE static void helper(void) // at: helper
{
    sink = 2;
}

NOINLINE void exported(void) // at: exported
{
    helper();
    helper();
    sink = 3;
}
