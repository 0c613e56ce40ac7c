/*@recurrence*/
/*@times_bits*/
/*@effects*/

// Each row writes its value and its calls.
extern "C" __global__ void lengths(int n, const unsigned long long* len, double* out, rowjet::Status status) {
    const int row = blockIdx.x * blockDim.x + threadIdx.x;
    if (row >= n) return;
    unsigned calls = 0;
    const auto result = rowjet::times_bits::order0(0.5, len[row], calls);
    if (status.report(row, result)) return;
    out[2 * row] = result.value;
    out[2 * row + 1] = calls;
}

constexpr int LEVELS = 5, LEN = 7, NUMBERS = 2 + LEVELS + LEN;

// Each row writes a slope through its tape, its calls, and its gradients by a table and by a slice.
extern "C" __global__ void gradients(const double* x, double* out) {
    const int row = threadIdx.x;
    out += row * NUMBERS;
    unsigned calls = 0;
    out[0] = rowjet::recurrence::order1(x, 37 * row, calls).gradient_at(3);
    out[1] = calls;
    rowjet::effects::order1(x, LEVELS, x + row, LEN, row, out + 2, out + 2 + LEVELS);
}
