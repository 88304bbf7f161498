// Usage: patterns
// One warp makes one access in each kernel, in the pattern that it is named for.
#include "checked.cuh"

#include <cstdint>

template <typename T, bool stores> __device__ void touch_shared(int index, T *out)
{
    __shared__ T cells[1024];
    // Without the barrier, the compiler would know what the cell holds, or that nobody reads it.
    asm volatile("" : : "l"(cells) : "memory");
    if (stores)
        cells[index] = T();
    else
        out[threadIdx.x] = cells[index];
    __syncthreads();
}

#define SHARED(name, type, stores, index)                                                          \
    extern "C" __global__ void name(char *out)                                                     \
    {                                                                                              \
        int lane = threadIdx.x;                                                                    \
        touch_shared<type, stores>(index, (type *)out);                                            \
    }
#define GLOBAL(name, type, condition, index)                                                       \
    extern "C" __global__ void name(char *out)                                                     \
    {                                                                                              \
        int lane = threadIdx.x;                                                                    \
        if (condition)                                                                             \
            ((type *)out)[index] = type();                                                         \
    }

#define PATTERNS(SHARED, GLOBAL)                                                                   \
    SHARED(bytes_in_a_row, char, false, lane)                                                      \
    SHARED(words_broadcast, float, false, lane / 16 * 32)                                          \
    SHARED(words_by_2, float, false, lane * 2)                                                     \
    SHARED(words_stored_by_8, float, true, lane * 8)                                               \
    SHARED(words_scattered, float, false, lane *lane % 97)                                         \
    SHARED(pairs_in_a_row, float2, false, lane)                                                    \
    SHARED(pairs_by_2, float2, false, lane * 2)                                                    \
    SHARED(pairs_shared, float2, false, lane / 2)                                                  \
    SHARED(pairs_shared_by_2, float2, false, lane / 2 * 2)                                         \
    SHARED(pairs_stored_by_4, float2, true, lane * 4)                                              \
    SHARED(quads_in_a_row, float4, false, lane)                                                    \
    SHARED(quads_by_2, float4, false, lane * 2)                                                    \
    SHARED(quads_shared, float4, false, lane / 2)                                                  \
    SHARED(quads_shared_by_8, float4, false, lane / 2 * 8)                                         \
    SHARED(quads_repeated, float4, false, lane % 8)                                                \
    SHARED(quads_stored_by_8, float4, true, lane * 8)                                              \
    GLOBAL(global_in_a_row, float, true, lane)                                                     \
    GLOBAL(global_shifted, float, true, lane + 1)                                                  \
    GLOBAL(global_by_8, float, true, lane * 8)                                                     \
    GLOBAL(global_odd_lanes, float, lane % 2, lane)                                                \
    GLOBAL(global_one_lane, float, lane == 5, lane)                                                \
    GLOBAL(global_one_word, float, true, lane / 32)                                                \
    GLOBAL(global_quads, float4, true, lane)                                                       \
    GLOBAL(global_bytes, char, true, lane *lane)

PATTERNS(SHARED, GLOBAL)

// Four matrices whose rows are 64 bytes apart.
extern "C" __global__ void matrix_rows(char *out)
{
    __shared__ uint4 cells[128];
    uint4 got;
    asm volatile("ldmatrix.sync.aligned.m8n8.x4.shared.b16 {%0, %1, %2, %3}, [%4];"
                 : "=r"(got.x), "=r"(got.y), "=r"(got.z), "=r"(got.w)
                 : "r"((uint32_t)__cvta_generic_to_shared(&cells[4 * threadIdx.x])));
    ((uint4 *)out)[threadIdx.x] = got;
}

int main()
{
    char *out = to_device(std::vector<char>(4096));
#define LAUNCH(name, ...) name<<<1, 32>>>(out);
    PATTERNS(LAUNCH, LAUNCH)
    LAUNCH(matrix_rows)
    from_device(out, 1);
    return verdict(true);
}
