// A Kokkos program whose kernels, regions, copies and allocations are known.
#include <Kokkos_Core.hpp>
#include <Kokkos_Profiling_ProfileSection.hpp>
#include <cstdio>

static int global_fences;

// In place of the library's, which has nothing to wait for with the Serial backend.
void Kokkos::fence()
{
    global_fences++;
}

struct Unlabelled {
    KOKKOS_FUNCTION void operator()(int) const
    {
    }
};

__attribute__((noinline)) static double step(const Kokkos::View<double *> &x)
{
    Kokkos::Profiling::pushRegion("step");
    Kokkos::parallel_for(
        "fill", x.size(), KOKKOS_LAMBDA(int i) { x(i) = i; });
    double sum = 0;
    Kokkos::parallel_reduce(
        "sum", x.size(), KOKKOS_LAMBDA(int i, double &part) { part += x(i); }, sum);
    Kokkos::Profiling::popRegion();
    return sum;
}

int main(int argc, char **argv)
{
    Kokkos::ScopeGuard guard(argc, argv);
    Kokkos::View<double *> x(Kokkos::ViewAllocateWithoutInitializing("x"), 1000);
    Kokkos::View<double *> y(Kokkos::ViewAllocateWithoutInitializing("y"), 1000);
    Kokkos::Profiling::ProfilingSection section("section");
    double sum = 0;
    Kokkos::Profiling::pushRegion("solve");
    for (int i = 0; i < 7; i++) {
        section.start();
        sum += step(x);
        section.stop();
    }
    Kokkos::Profiling::popRegion();
    Kokkos::parallel_scan(
        "f", x.size(), KOKKOS_LAMBDA(int i, double &part, bool) { part += x(i); });
    Kokkos::parallel_for(1, Unlabelled());
    Kokkos::deep_copy(y, x);
    // What Kokkos::fence() does from 3.5 on.
    uint64_t fence = 0;
    Kokkos::Tools::beginFence("settle", 0, &fence);
    Kokkos::Tools::endFence(fence);
    Kokkos::Profiling::markEvent("done");
    std::printf("%g %g, %d fences\n", sum, y(999), global_fences);
}
