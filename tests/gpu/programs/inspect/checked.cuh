// What the inspected programs share. Each prints "ok" and ends with 0 only if its result is right.
#pragma once

#include <cstdio>
#include <cstdlib>
#include <vector>

#define CHECK(call)                                                                                \
    do {                                                                                           \
        if (int status = (call)) {                                                                 \
            fprintf(stderr, "%s gave %d\n", #call, status);                                        \
            exit(2);                                                                               \
        }                                                                                          \
    } while (0)

template <typename T> T *to_device(const std::vector<T> &values)
{
    T *copy;
    CHECK(cudaMalloc(&copy, values.size() * sizeof(T)));
    CHECK(cudaMemcpy(copy, values.data(), values.size() * sizeof(T), cudaMemcpyHostToDevice));
    return copy;
}

template <typename T> std::vector<T> from_device(const T *values, size_t count)
{
    std::vector<T> copy(count);
    CHECK(cudaGetLastError());
    CHECK(cudaDeviceSynchronize());
    CHECK(cudaMemcpy(copy.data(), values, count * sizeof(T), cudaMemcpyDeviceToHost));
    return copy;
}

inline int verdict(bool is_right)
{
    puts(is_right ? "ok" : "wrong");
    return !is_right;
}
