// The same device function from CUDA C++ alone:
//
//     rowjet emit programs.rs --target cuda-header > programs.cuh
//     nvcc -I. plain.cu -o plain && ./plain

#include <cstdio>

#include "programs.cuh"

__global__ void evaluate(const double* count, rowjet::poisson::Order2* out) {
    out[threadIdx.x] = rowjet::poisson::order2(0.3, count[threadIdx.x], 0.1);
}

static bool failed(cudaError_t status) {
    if (status != cudaSuccess) std::fprintf(stderr, "This example needs a GPU: %s\n", cudaGetErrorString(status));
    return status != cudaSuccess;
}

int main() {
    const double count[3] = {0.0, 4.0, -1.0};
    rowjet::poisson::Order2 out[3], *resident_out;
    double* resident_count;
    if (failed(cudaMalloc(&resident_count, sizeof count)) || failed(cudaMalloc(&resident_out, sizeof out)) ||
        failed(cudaMemcpy(resident_count, count, sizeof count, cudaMemcpyHostToDevice))) {
        return 1;
    }
    evaluate<<<1, 3>>>(resident_count, resident_out);
    if (failed(cudaGetLastError()) || failed(cudaMemcpy(out, resident_out, sizeof out, cudaMemcpyDeviceToHost))) return 1;
    for (const auto& row : out) {
        if (row.refused) {
            std::printf("%s\n", rowjet::poisson::message(row.refused));
        } else {
            std::printf("%.17g %.17g %.17g\n", row.value, row.gradient[0], row.hessian[0]);
        }
    }
    return failed(cudaFree(resident_count)) || failed(cudaFree(resident_out));
}
