// At -O2, gcc replaces the second function with cloned.isra.0.
// Expected: before 1, cloned 4, leaf 4.
#define NOINLINE __attribute__((noinline))

static volatile int sink;

NOINLINE void leaf(void)
{
    sink++;
}

NOINLINE static void cloned(const int *value)
{
    int copy = *value;
    leaf();
    sink += copy;
}

NOINLINE void before(void)
{
    sink++;
}

int main(int argc, char **argv)
{
    (void)argv;
    before();
    for (int i = 0; i < 4; i++) {
        int value = argc + i;
        cloned(&value);
    }
    return 0;
}
