/*@poisson*/

// Each thread takes its own row to the mode by Newton's method.
extern "C" __global__ void modes(unsigned long long n, const double* count, double precision, double* eta,
                                 rowjet::Status status) {
    const unsigned long long row = blockIdx.x * (unsigned long long)blockDim.x + threadIdx.x;
    if (row >= n) return;
    for (int step = 0; step < 20; ++step) {
        const auto out = rowjet::poisson::order2(eta[row], count[row], precision);
        if (status.report(row, out)) return;
        eta[row] -= out.gradient_at(0) / out.hessian_at(0, 0);
    }
}
