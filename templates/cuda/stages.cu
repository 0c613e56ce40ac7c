// The operations of a model's staged pass. `runtime/src/model/staged/operations.rs` has the same structs, and says what
// each computes and in which order. A thread computes one result, so nothing here depends on the size of the grid.

typedef unsigned long long rj_u64;

enum rj_mode : rj_u64 { RJ_REPLACE = 0, RJ_ADD = 1 };

// A row of numbers for each unit. The strides are in bytes.
struct rj_strided {
    const char* address;
    long long down;
    long long across;

    __device__ double at(rj_u64 unit, rj_u64 column) const {
        return __ldg((const double*)(address + (long long)unit * down + (long long)column * across));
    }
};

// A row-major matrix, in which each unit has one row.
struct rj_stack {
    double* address;
    const unsigned* slots;
    rj_u64 width;

    __device__ double& at(rj_u64 unit, rj_u64 column) const {
        return address[(slots ? __ldg(slots + unit) : unit) * width + column];
    }
};

struct rj_predict {
    rj_strided matrix;
    rj_u64 units;
    rj_u64 columns;
    const double* vector;
    rj_stack to;
    rj_mode mode;

    __device__ rj_u64 results() const { return units; }

    __device__ void compute(rj_u64 unit) const {
        double sums[4] = {};
        for (rj_u64 first = 0; first < columns; first += 4) {
#pragma unroll
            for (int k = 0; k < 4; k++) {
                if (first + k < columns) sums[k] = fma(matrix.at(unit, first + k), __ldg(vector + first + k), sums[k]);
            }
        }
        double product = ((sums[0] + sums[1]) + (sums[2] + sums[3])) + 0.0;
        double& result = to.at(unit, 0);
        result = mode == RJ_ADD ? result + product : product;
    }
};

struct rj_spread {
    rj_strided matrix;
    const double* weights;
    rj_u64 units;
    rj_u64 first;
    rj_u64 end;
    rj_stack to;
    rj_mode mode;

    __device__ rj_u64 results() const { return units * to.width; }

    __device__ void compute(rj_u64 number) const {
        rj_u64 unit = number / to.width;
        rj_u64 column = number - unit * to.width;
        double& result = to.at(unit, column);
        if (column < first || column >= end) {
            if (mode == RJ_REPLACE) result = 0.0;
            return;
        }
        double x = matrix.at(unit, column - first);
        if (weights) {
            result = fma(weights[unit], x, mode == RJ_ADD ? result : 0.0);
        } else {
            result = mode == RJ_ADD ? result + x : x;
        }
    }
};

struct rj_apply {
    const double* matrices;
    const double* from;
    double* to;
    rj_u64 groups;
    rj_u64 height;
    rj_u64 width;

    __device__ rj_u64 results() const { return groups * height * width; }

    __device__ void compute(rj_u64 number) const {
        const double* factors = matrices + number / width * height;
        const double* numbers = from + number % (groups * width);
        double sum = 0.0;
        for (rj_u64 k = 0; k < height; k++) sum = fma(__ldg(factors + k), __ldg(numbers + k * groups * width), sum);
        to[number] = sum + 0.0;
    }
};

struct rj_cross {
    rj_strided matrix;
    rj_u64 columns;
    rj_stack from;
    const rj_u64* bounds;
    rj_u64 rows;
    rj_u64 segment_rows;
    double* sums;
    rj_u64 segment_stride;

    // The products whose factors are loaded together. A running sum is a chain, so only this hides the memory's latency.
    static constexpr int AHEAD = 16;

    __device__ rj_u64 results() const { return (rows + segment_rows - 1) / segment_rows * columns * from.width; }

    __device__ rj_u64 first_unit(rj_u64 segment) const {
        rj_u64 row = min(rows, segment * segment_rows);
        return bounds ? bounds[row] : row;
    }

    __device__ void compute(rj_u64 number) const {
        rj_u64 segment = number / (columns * from.width);
        rj_u64 entry = number - segment * columns * from.width;
        rj_u64 i = entry / from.width;
        rj_u64 j = entry - i * from.width;
        rj_u64 unit = first_unit(segment);
        rj_u64 end = first_unit(segment + 1);
        double sum = 0.0;
        for (; unit + AHEAD <= end; unit += AHEAD) {
            double left[AHEAD];
            double right[AHEAD];
#pragma unroll
            for (int k = 0; k < AHEAD; k++) {
                left[k] = matrix.at(unit + k, i);
                right[k] = __ldg(&from.at(unit + k, j));
            }
#pragma unroll
            for (int k = 0; k < AHEAD; k++) sum = fma(left[k], right[k], sum);
        }
        for (; unit < end; unit++) sum = fma(matrix.at(unit, i), from.at(unit, j), sum);
        sums[segment * segment_stride + entry] += sum;
    }
};

struct __align__(16) rj_item {
    double value;
    unsigned position;
    unsigned leaf;
};

struct rj_gather {
    const rj_u64* starts;
    const rj_item* items;
    rj_u64 lists;
    const double* from;
    rj_stack to;
    rj_mode mode;

    __device__ rj_u64 results() const { return lists * to.width; }

    __device__ void compute(rj_u64 number) const {
        rj_u64 list = number / to.width;
        rj_u64 column = number - list * to.width;
        // For each bit of `levels`, the sum of the left half of a subtree whose right half has begun.
        double pending[32];
        unsigned levels = 0;
        auto close = [&](double sum, unsigned closed) {
            sum += 0.0;
            for (; closed; closed &= closed - 1) sum = pending[__ffs(closed) - 1] + sum;
            return sum;
        };

        rj_u64 first = starts[list];
        rj_u64 end = starts[list + 1];
        unsigned leaf = first < end ? items[first].leaf : 0;
        double sum = 0.0;
        for (rj_u64 next = first; next < end; next++) {
            rj_item item = items[next];
            if (item.leaf != leaf) {
                int level = 31 - __clz(item.leaf ^ leaf);
                unsigned below = (1u << level) - 1;
                pending[level] = close(sum, levels & below);
                levels = (levels & ~below) | 1u << level;
                leaf = item.leaf;
                sum = 0.0;
            }
            sum = fma(item.value, from[item.position * to.width + column], sum);
        }
        sum = close(sum, levels);
        double& result = to.at(list, column);
        result = mode == RJ_ADD ? result + sum : sum;
    }
};

extern "C" __global__ void __launch_bounds__(RJ_BLOCK_THREADS) rj_stage(/*@operation*/ operation) {
    rj_u64 threads = (rj_u64)gridDim.x * blockDim.x;
    rj_u64 results = operation.results();
    for (rj_u64 number = (rj_u64)blockIdx.x * blockDim.x + threadIdx.x; number < results; number += threads) {
        operation.compute(number);
    }
}
