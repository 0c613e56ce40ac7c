// Calls a program of every kind. It is both a template and, after the header, a part of host.cu.

/*@weibull*/
/*@sparse_orders*/ /*@logistic*/
    /*@product*/
/*@decay*/
/*@halve*/
/*@bounded*/
/*@polynomial*/

constexpr int NUMBERS = 26;

extern "C" __global__ void every_kind(int n, const double* __restrict__ x, double* out) {
    const int row = blockIdx.x * blockDim.x + threadIdx.x;
    if (row >= n) return;
    const double a = x[row], b = x[(row + 1) % n], pair[2] = {a, b};
    out += row * NUMBERS;

    const auto third = rowjet::weibull::order3(a, 0.25, b, row % 2);
    *out++ = third.value;
    *out++ = third.gradient[1];
    *out++ = third.hessian_at(1, 0);
    *out++ = third.third_at(row % 2, 1, 0);
    *out++ = rowjet::weibull::hessian_vector(a, 0.25, b, true, pair).product_at(1);
    *out++ = rowjet::weibull::fourth_contracted(a, 0.25, b, true, pair, x).matrix[2];
    const auto chosen = rowjet::sparse_orders::partials(a, b);
    *out++ = chosen.partials_at(1, 0);
    *out++ = chosen.partials_at(0, 1, 0);

    const auto wide = rowjet::logistic::f64::order2(x, pair);
    const float w[2] = {0.5f, (float)b}, narrow_pair[2] = {(float)a, 2.0f};
    const auto narrow = rowjet::logistic::f32::order2(w, narrow_pair);
    *out++ = wide.value_0;
    *out++ = wide.value_1;
    *out++ = wide.hessian_at(1, 1, 0);
    *out++ = wide.jacobian_at(2, 0);
    *out++ = narrow.value_2[0];
    *out++ = narrow.hessian_at(0, 0, 1);

    const unsigned columns[2] = {1, 0};
    *out++ = rowjet::product::order1(0, 2, columns, 2, pair, 2, x + 1, 2, 3, a).gradient[0];
    *out++ = rowjet::product::order0(0, 3, columns, 2, pair, 2, x + 1, 2, 3, a).refused != 0;

    *out++ = rowjet::polynomial::hessian_vector(a, x, 5, b, pair).product_at(0, 1);
    *out++ = rowjet::polynomial::dense(a, x, 5, b).partials[2][0];

    double level = a;
    unsigned steps = row;
    *out++ = rowjet::decay::order1(level, steps, b).gradient[0];
    *out++ = level;
    *out++ = steps;
    const auto halved = rowjet::halve::order0(0x3c00 + row, -row);
    *out++ = halved.value_0;
    *out++ = halved.value_1;

    const double matrix[2][2] = {{a, 1.0}, {b, 2.0}};
    const bool flags[2] = {false, true};
    *out++ = rowjet::bounded::f64::order0(matrix, flags, row % 2).value[1][0];
    *out++ = rowjet::bounded::f64::order0(matrix, flags, row % 2).refused_;
    *out++ = rowjet::bounded::message(rowjet::bounded::f64::order0(matrix, flags, 7).refused)[0];
}

#ifdef ROWJET_STATUS
// Rows whose `at` is 2 or more fail a check of the second type of a late program.
extern "C" __global__ void refusals(const int* at, double time, rowjet::Status status) {
    extern __shared__ double matrix[][2];
    const int row = blockIdx.y * blockDim.x + threadIdx.x;
    const bool flags[2] = {false, true};
    if (threadIdx.x < 4) matrix[threadIdx.x / 2][threadIdx.x % 2] = 1.0;
    __syncthreads();
    if (!status.report(row, rowjet::bounded::f64::order0(matrix, flags, at[row]))) {
        status.report(row, rowjet::weibull::order0(0.0, 0.0, time, true));
    }
}

__global__ void mangled() {}
#endif
