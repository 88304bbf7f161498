// Long kernels and sudden ends: one case for each argument.
#include "spin.cuh"

#include <csignal>
#include <cstring>
#include <sys/wait.h>
#include <unistd.h>

extern "C" {
__global__ void quick(uint64_t length_ns)
{
    spin(length_ns);
}

__global__ void slow(uint64_t length_ns)
{
    spin(length_ns);
}

__global__ void faulty(int *nowhere)
{
    *nowhere = 1;
}
}

static void launch_quick(int count, cudaStream_t stream = nullptr, uint64_t length_ns = 1000)
{
    for (int i = 0; i < count; i++)
        quick<<<1, 1, 0, stream>>>(length_ns);
}

static void die_soon()
{
    usleep(1100000);
    std::raise(SIGKILL);
}

static void killed()
{
    launch_quick(100);
    CHECK(cudaDeviceSynchronize());
    die_soon();
}

// 15 finish around the one that hangs, and 2 are stuck behind it.
static void hung()
{
    cudaStream_t stuck, other;
    CHECK(cudaStreamCreate(&stuck));
    CHECK(cudaStreamCreate(&other));
    launch_quick(10, stuck);
    slow<<<1, 1, 0, stuck>>>(GIVE_UP_NS);
    launch_quick(2, stuck);
    launch_quick(5, other);
    CHECK(cudaStreamSynchronize(other));
    sleep(10);
    die_soon();
}

// The queue is never empty: 100 kernels finish, with more still waiting behind them.
static void busy()
{
    cudaEvent_t event;
    CHECK(cudaEventCreate(&event));
    launch_quick(100, nullptr, 5 * MS);
    CHECK(cudaEventRecord(event));
    for (int i = 0; i < 100; i++)
        slow<<<1, 1>>>(30 * MS);
    CHECK(cudaEventSynchronize(event));
    die_soon();
}

// A kernel that is shorter than the stall, with work on another stream.
static void beside()
{
    cudaStream_t other;
    CHECK(cudaStreamCreateWithFlags(&other, cudaStreamNonBlocking));
    slow<<<1, 1>>>(5000 * MS);
    launch_quick(20, other);
    CHECK(cudaDeviceSynchronize());
}

// A longer one, with nothing beside it.
static void alone()
{
    launch_quick(10);
    slow<<<1, 1>>>(12000 * MS);
    launch_quick(10);
    CHECK(cudaDeviceSynchronize());
}

static void exits()
{
    launch_quick(10);
    CHECK(cudaDeviceSynchronize());
    slow<<<1, 1>>>(2000 * MS);
    launch_quick(2);
    usleep(50000);
}

static void forks()
{
    launch_quick(10);
    pid_t child = fork();
    if (!child)
        std::exit(0);
    int status;
    CHECK(waitpid(child, &status, 0) != child || status);
    launch_quick(10);
    CHECK(cudaDeviceSynchronize());
}

static void resets()
{
    for (int i = 0; i < 2; i++) {
        launch_quick(10);
        CHECK(cudaDeviceSynchronize());
        CHECK(cudaDeviceReset());
    }
}

static void faults()
{
    launch_quick(10);
    CHECK(cudaDeviceSynchronize());
    usleep(500000);
    faulty<<<1, 1>>>(nullptr);
    CHECK(cudaDeviceSynchronize() != cudaErrorIllegalAddress);
}

int main(int argc, char **argv)
{
    const struct {
        const char *name;
        void (*run)();
    } cases[] = {
        { "killed", killed }, { "hung", hung },     { "busy", busy },
        { "beside", beside }, { "alone", alone },   { "exits", exits },
        { "forks", forks },   { "resets", resets }, { "faults", faults },
    };
    load(quick);
    load(slow);
    for (const auto &each : cases)
        if (argc == 2 && !std::strcmp(argv[1], each.name)) {
            each.run();
            return 0;
        }
    return 2;
}
