/* Functions of many shapes. A comment that starts with "at:" marks the line that defines one.
 * Expected: main 1, and 3 of each other function.
 */
#include <stdio.h>

#define NOINLINE __attribute__((noinline))

static volatile int sink;

namespace geometry
{
struct Circle {
    NOINLINE explicit Circle(int r) : radius(r + sink) // at: constructor
    {
    }
    int area() const;
    int radius;
};

NOINLINE int Circle::area() const // at: area
{
    return 3 * radius * radius + sink;
}

template <typename T> NOINLINE T twice(T value) // at: twice
{
    return value + value + sink;
}
} // namespace geometry

namespace
{
NOINLINE void hidden(int value) // at: hidden
{
    sink = value;
}
} // namespace

extern "C" NOINLINE void f(int value) // at: f
{
    sink = value - 1;
}

int main() // at: main
{
    auto scale = [](int value) NOINLINE { sink = value * 7; }; // at: lambda
    for (int i = 0; i < 3; i++) {
        hidden(geometry::Circle(i).area());
        f(geometry::twice<int>(sink));
        scale(sink);
        sink = 0;
    }
    puts("ok");
    return 0;
}
