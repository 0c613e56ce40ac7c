// Prints the bits that every_kind gives for the numbers on the command line, with several headers in one unit.

#include <cstdio>
#include <cstdlib>
#include <cstring>

#include "kinds.cuh"
#include "programs.cuh"
#include "saved programs.cuh"
#include "kinds.cuh"

#include "kernels.cu"

int main(int count, char** words) {
    const int n = count - 1;
    double *x, *out;
    if (cudaMallocManaged(&x, n * sizeof *x) || cudaMallocManaged(&out, n * NUMBERS * sizeof *out)) return 1;
    for (int row = 0; row < n; ++row) x[row] = std::strtod(words[row + 1], nullptr);
    every_kind<<<1, n>>>(n, x, out);
    if (cudaGetLastError() || cudaDeviceSynchronize()) return 1;
    for (int at = 0; at < n * NUMBERS; ++at) {
        unsigned long long bits;
        std::memcpy(&bits, out + at, sizeof bits);
        std::printf("%llu\n", bits);
    }
}
