// A template, for the runtime to launch.

/*@cubic*/

extern "C" __global__ void slopes(int n, const double* x, double* slope, rowjet::Status status) {
    const int row = blockIdx.x * blockDim.x + threadIdx.x;
    if (row >= n) return;
    const auto out = rowjet::cubic::order1(x[row], 1.0);
    if (!status.report(row, out)) slope[row] = out.gradient_at(0);
}
