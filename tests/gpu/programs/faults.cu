// Usage: faults stage|sync|storm|pageable|busy
// Runs a loop with one planted fault, and prints how many nanoseconds that cost by its own clocks:
// the loop's time less that of its kernels, or the time of the copies.
#include "spin.cuh"

#include <chrono>
#include <cstring>
#include <nvtx3/nvToolsExt.h>
#include <vector>

constexpr uint64_t US = 1000;

extern "C" __global__ void work(uint64_t length_ns)
{
    spin(length_ns);
}

static uint64_t now_ns()
{
    return std::chrono::nanoseconds(std::chrono::steady_clock::now().time_since_epoch()).count();
}

static void compute_for(uint64_t length_ns)
{
    for (uint64_t start_ns = now_ns(); now_ns() - start_ns < length_ns;)
        continue;
}

template <typename Body> static uint64_t time_rounds(int rounds, Body body)
{
    uint64_t start_ns = now_ns();
    for (int i = 0; i < rounds; i++)
        body();
    CHECK(cudaDeviceSynchronize());
    return now_ns() - start_ns;
}

static uint64_t stage()
{
    return time_rounds(100,
                       [] {
                           nvtxRangePushA("prepare");
                           compute_for(5 * MS);
                           nvtxRangePop();
                           work<<<1, 1>>>(MS);
                       }) -
           100 * MS;
}

static uint64_t sync_in_loop()
{
    return time_rounds(1000,
                       [] {
                           work<<<1, 1>>>(400 * US);
                           CHECK(cudaDeviceSynchronize());
                           compute_for(200 * US);
                       }) -
           1000 * 400 * US;
}

// The kernels are too short to time from here, so the test takes off what the trail has for them.
static uint64_t storm()
{
    return time_rounds(100000, [] { work<<<1, 1>>>(0); });
}

static uint64_t pageable(void *device, std::vector<char> &host)
{
    uint64_t total_ns = 0;
    time_rounds(50, [&] {
        total_ns += time_rounds(1, [&] {
            CHECK(cudaMemcpy(device, host.data(), host.size(), cudaMemcpyHostToDevice));
        });
        time_rounds(1, [] { work<<<1, 1>>>(MS); });
    });
    return total_ns;
}

static uint64_t busy()
{
    return time_rounds(300, [] { work<<<1, 1>>>(MS); }) - 300 * MS;
}

int main(int argc, char **argv)
{
    std::vector<char> host(64 << 20, 1);
    void *device;
    CHECK(cudaMalloc(&device, host.size()));
    time_rounds(1, [] { work<<<1, 1>>>(0); });

    const char *fault = argc > 1 ? argv[1] : "";
    uint64_t cost_ns;
    if (!std::strcmp(fault, "stage"))
        cost_ns = stage();
    else if (!std::strcmp(fault, "sync"))
        cost_ns = sync_in_loop();
    else if (!std::strcmp(fault, "storm"))
        cost_ns = storm();
    else if (!std::strcmp(fault, "pageable"))
        cost_ns = pageable(device, host);
    else if (!std::strcmp(fault, "busy"))
        cost_ns = busy();
    else
        return 2;
    std::printf("%llu\n", static_cast<unsigned long long>(cost_ns));
}
