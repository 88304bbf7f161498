// Usage: kokkos_loop kernels|regions COUNT
// Prints the nanoseconds that each empty kernel or region takes.
#include <Kokkos_Core.hpp>
#include <cstdio>
#include <string>

int main(int argc, char **argv)
{
    if (argc != 3)
        return 2;
    Kokkos::ScopeGuard guard(argc, argv);
    const bool wants_regions = std::string(argv[1]) == "regions";
    const long count = std::stol(argv[2]);
    const std::string labels[] = { "Solver::residual", "Solver::update" };
    Kokkos::Timer timer;
    for (long i = 0; i < count; i++) {
        if (wants_regions) {
            Kokkos::Profiling::pushRegion(labels[i % 2]);
            Kokkos::Profiling::popRegion();
        } else {
            Kokkos::parallel_for(
                labels[i % 2], 1, KOKKOS_LAMBDA(int) { __asm__ volatile(""); });
        }
    }
    std::printf("%f\n", timer.seconds() * 1e9 / static_cast<double>(count));
}
