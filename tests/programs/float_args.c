/* Arguments and results must pass through the hooks unchanged. Build with -mavx.
 * Expected: main 1 -> sum8, add_vectors, halve, swap_pair, sum_varargs, 100000 each.
 * Prints "ok", or "FAIL" and the number of wrong results of each kind.
 */
#include <immintrin.h>
#include <stdarg.h>
#include <stdio.h>

#define NOINLINE __attribute__((noinline))

typedef struct {
    double x, y;
} pair;

NOINLINE double sum8(double a, double b, double c, double d, double e, double f, double g, double h)
{
    return a + b + c + d + e + f + g + h;
}

NOINLINE __m256d add_vectors(__m256d a, __m256d b)
{
    return a + b;
}
NOINLINE long double halve(long double x)
{
    return x / 2;
}
NOINLINE pair swap_pair(pair p)
{
    return (pair){ p.y, p.x };
}

NOINLINE double sum_varargs(int count, ...)
{
    double sum = 0;
    va_list args;
    va_start(args, count);
    while (count--)
        sum += va_arg(args, double);
    va_end(args);
    return sum;
}

int main(void)
{
    int bad[5] = { 0 };
    for (int i = 0; i < 100000; i++) {
        double x = i;
        bad[0] += sum8(x, 1, 2, 3, 4, 5, 6, 7) != x + 28;
        __m256d v = add_vectors((__m256d){ x, 1, 2, 3 }, (__m256d){ 1, 2, 3, x });
        bad[1] += v[0] != x + 1 || v[1] != 3 || v[2] != 5 || v[3] != x + 3;
        bad[2] += halve(2 * x) != x;
        pair p = swap_pair((pair){ x, -1 });
        bad[3] += p.x != -1 || p.y != x;
        bad[4] += sum_varargs(2, x, 0.5) != x + 0.5;
    }
    int failed = bad[0] || bad[1] || bad[2] || bad[3] || bad[4];
    printf("%s double=%d vector=%d long_double=%d pair=%d varargs=%d\n", failed ? "FAIL" : "ok",
           bad[0], bad[1], bad[2], bad[3], bad[4]);
    return failed;
}
