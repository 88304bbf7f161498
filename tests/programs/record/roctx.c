// With -DLIBRARY, a ROCTx library that does nothing, as the real one does with no tool attached.
// Otherwise a program that uses it, and prints the levels that it gets.
#include <stdint.h>
#include <stdio.h>

int roctxRangePushA(const char *message);
int roctxRangePop(void);
uint64_t roctxRangeStartA(const char *message);
void roctxRangeStop(uint64_t id);
void roctxMarkA(const char *message);

#ifdef LIBRARY
int roctxRangePushA(const char *message)
{
    return !message;
}

int roctxRangePop(void)
{
    return 0;
}

uint64_t roctxRangeStartA(const char *message)
{
    return !message;
}

void roctxRangeStop(uint64_t id)
{
    (void)id;
}

void roctxMarkA(const char *message)
{
    (void)message;
}
#else
int main(void)
{
    printf("%d", roctxRangePushA("outer"));
    uint64_t id = roctxRangeStartA("across");
    printf(" %d", roctxRangePushA("inner"));
    roctxMarkA("here");
    for (int i = 0; i < 3; i++)
        printf(" %d", roctxRangePop());
    roctxRangeStop(id);
    return 0;
}
#endif
