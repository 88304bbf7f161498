// Usage: cublas_product [SIDE [float|half]]
// The elements are small whole numbers, so the product is exact in any order. Halves use the tensor
// cores.
#include "checked.cuh"

#include <cstring>
#include <cublas_v2.h>

template <typename T> int multiply(int side, cudaDataType type)
{
    std::vector<T> a(side * side), b(a.size());
    std::vector<float> expected(a.size());
    auto a_at = [](int i) { return float(i % 7 - 3); };
    auto b_at = [](int i) { return float(i % 5 - 2); };
    for (int i = 0; i < side * side; i++) {
        a[i] = a_at(i);
        b[i] = b_at(i);
    }
    for (int column = 0; column < side; column++)
        for (int k = 0; k < side; k++)
            for (int row = 0; row < side; row++)
                expected[column * side + row] += a_at(k * side + row) * b_at(column * side + k);

    float one = 1, zero = 0, *product = to_device(std::vector<float>(a.size()));
    cublasHandle_t handle;
    CHECK(cublasCreate(&handle));
    CHECK(cublasGemmEx(handle, CUBLAS_OP_N, CUBLAS_OP_N, side, side, side, &one, to_device(a), type,
                       side, to_device(b), type, side, &zero, product, CUDA_R_32F, side,
                       CUBLAS_COMPUTE_32F, CUBLAS_GEMM_DEFAULT));
    bool is_right = from_device(product, a.size()) == expected;
    CHECK(cublasDestroy(handle));
    return verdict(is_right);
}

int main(int argc, char **argv)
{
    int side = argc > 1 ? atoi(argv[1]) : 256;
    return argc > 2 && !strcmp(argv[2], "half") ? multiply<__half>(side, CUDA_R_16F)
                                                : multiply<float>(side, CUDA_R_32F);
}
