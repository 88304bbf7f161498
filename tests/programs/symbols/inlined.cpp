// Each function runs both as an inlined copy and through a pointer.
#include <cstdio>
#include <ctime>

#define INLINE __attribute__((always_inline)) inline

static volatile unsigned long sink;

namespace shapes
{

template <typename Number> INLINE void shared(Number count)
{
    for (Number i = 0; i < count; i++)
        sink = i;
}

static INLINE void local(long count)
{
    for (long i = 0; i < count; i++)
        sink = sink + i;
}

} // namespace shapes

int main()
{
    void (*volatile shared)(int) = shapes::shared<int>;
    void (*volatile local)(long) = shapes::local;
    while (clock() < CLOCKS_PER_SEC / 4) {
        shapes::shared(500000);
        shared(500000);
        shapes::local(500000);
        local(500000);
    }
    puts("ok");
    return 0;
}
