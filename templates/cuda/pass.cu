#ifndef ROWJET_PASS
#define ROWJET_PASS

// One pass of a model, as far as the sums of products within each leaf. `Model` has its sizes and bindings: see `model.cu`.
//
// A thread block takes LEAVES_PER_BLOCK leaves side by side, and STEP_ROWS rows of each in one *step*. A step has three
// parts. It copies the design matrices' rows to shared memory. It completes each staged row with its *derived* numbers, such
// as the derivatives of its loss. Then the threads of each leaf add the products of those rows to their tiles.
//
// If a leaf has more tiles than a thread block can hold, BLOCKS_PER_LEAF of them take it, each on its own.

// Which way neighbouring threads go when they copy a matrix. Pairs are two neighbouring columns, moved as one.
enum rj_copying { RJ_ACROSS_PAIRS, RJ_ACROSS, RJ_DOWN };

// An array at the launch's first row, with its strides in bytes.
struct rj_source {
    const char* first;
    rj_i64 down, across;
};

// Starts to copy some numbers to shared memory, or to put zeros in their place.
template <int COUNT> RJ_INLINE void rj_start_copy(double* to, const char* from, bool exists) {
#if __CUDA_ARCH__ >= 800
    const rj_u32 address = (rj_u32)__cvta_generic_to_shared(to), bytes = exists ? 8 * COUNT : 0;
    if (COUNT == 2) asm volatile("cp.async.cg.shared.global [%0], [%1], 16, %2;" ::"r"(address), "l"(from), "r"(bytes));
    if (COUNT == 1) asm volatile("cp.async.ca.shared.global [%0], [%1], 8, %2;" ::"r"(address), "l"(from), "r"(bytes));
#else
    for (int i = 0; i < COUNT; ++i) to[i] = exists ? __ldg((const double*)from + i) : 0.0;
#endif
}

RJ_INLINE void rj_finish_copies() {
#if __CUDA_ARCH__ >= 800
    asm volatile("cp.async.wait_all;" ::: "memory");
#endif
    __syncthreads();
}

// One row's numbers in registers, and the two views of them through which a job reads and writes its operands.
template <class Model> struct rj_row {
    // The bits of each scalar input and each offset. They are fetched a step early, so that nothing waits for them.
    rj_u64 fetched[Model::INPUTS + 1];
    double offsets[Model::VARIABLES];
    // The input columns that are variables, and then the output columns.
    double numbers[Model::NUMBERS];
    // Each variable's step along the direction.
    double steps[Model::VARIABLES];

    struct Early {
        rj_row& own;
        const rj_i64* strides;
        rj_i64 row;
        template <class T> RJ_INLINE const T* locate(const T* first, int operand) const {
            T* const kept = (T*)&own.fetched[operand];
            if (Model::number(operand) < 0) *kept = *(const T*)((const char*)first + row * strides[operand]);
            return kept;
        }
        template <class T, int RANK> RJ_INLINE rj_array<T, RANK> locate(rj_array<T, RANK> array, int) const { return array; }
    };

    struct Late {
        rj_row& own;
        const rj_i64* strides;
        rj_i64 row;
        template <class T> RJ_INLINE T* locate(T*, int operand) const {
            return Model::number(operand) < 0 ? (T*)&own.fetched[operand] : (T*)&own.numbers[Model::number(operand)];
        }
        template <class T, int RANK> RJ_INLINE rj_array<T, RANK> locate(rj_array<T, RANK> array, int operand) const {
            if (Model::number(operand) < 0) {
                array.first = (T*)((char*)array.first + row * strides[operand]);
                return array;
            }
            array.first = (T*)&own.numbers[Model::number(operand)];
#pragma unroll
            for (int axis = 0; axis < RANK; ++axis) array.strides[axis] = Model::stride(operand, axis);
            return array;
        }
    };
};

// The parameter of a pass's entry, with what the entry does.
template <class Model> struct rj_pass {
    typedef typename Model::Job Job;
    typedef typename Model::Tiles Tiles;
    typedef rj_row<Model> Row;
    static constexpr rj_u32 THREADS = Model::THREADS, STEP_ROWS = Model::STEP_ROWS, PITCH = Model::PITCH, STAGED = Model::LEAVES_PER_BLOCK * STEP_ROWS;
    // ROW_THREADS threads form a row's variables together, so a warp has this many rows.
    static constexpr rj_u32 ROW_THREADS = Model::ROW_THREADS, WARP_ROWS = 32 / ROW_THREADS;

    rj_u64 rows;
    rj_u64* status;
    typename Job::Arguments arguments;
    rj_i64 strides[Model::INPUTS + 1];
    // The matrices, and then the offsets.
    rj_source sources[Model::SOURCES + 1];
    const double *coefficients, *direction;
    const rj_tile* tiles;
    // The result: for each leaf, the summed products of each tile.
    double* products;

    // Where a column is in a staged row, whose order is chosen against bank conflicts.
    static RJ_INLINE constexpr rj_u32 swizzle(rj_u32 column) { return Tiles::swizzle(column); }

    // The staged row whose variables this thread helps to form, and which of its ROW_THREADS threads it is.
    static RJ_INLINE rj_u32 own_row() { return threadIdx.x / 32 * WARP_ROWS + threadIdx.x % WARP_ROWS; }
    static RJ_INLINE rj_u32 part() { return threadIdx.x % 32 / WARP_ROWS; }

    static RJ_INLINE rj_u64 first_leaf() { return (rj_u64)(blockIdx.x / Model::BLOCKS_PER_LEAF) * Model::LEAVES_PER_BLOCK; }

    static RJ_INLINE rj_u64 row_number(rj_u32 step, rj_u32 staged) {
        return first_leaf() * Model::LEAF_ROWS + (staged / STEP_ROWS * Model::LEAF_ROWS + step * STEP_ROWS + staged % STEP_ROWS);
    }

    RJ_INLINE void run() const {
        extern __shared__ double2 rj_staged[];
        const auto stage = [](rj_u32 step) { return (double*)rj_staged + step % Model::STAGES * Model::STAGE_NUMBERS; };
        const rj_u32 own_leaf = threadIdx.x / Model::LEAF_THREADS;
        const rj_u32 longest = (rj_u32)min(rows - first_leaf() * Model::LEAF_ROWS, (rj_u64)Model::LEAF_ROWS);
        const rj_u32 steps = (longest + STEP_ROWS - 1) / STEP_ROWS;
        const bool has_row = threadIdx.x / 32 * WARP_ROWS < STAGED;
        const bool has_leaf = own_leaf < Model::LEAVES_PER_BLOCK && (first_leaf() + own_leaf) * Model::LEAF_ROWS < rows;

        Row row;
        Tiles own(tiles, blockIdx.x % Model::BLOCKS_PER_LEAF * Model::LEAF_THREADS + threadIdx.x % Model::LEAF_THREADS);
        Model::copy(*this, 0, stage(0));
        if (has_row) fetch(0, row);
#pragma unroll 1
        for (rj_u32 step = 0; step < steps; ++step) {
            const bool more = step + 1 < steps;
            rj_finish_copies();
            if (Model::STAGES == 2 && more) Model::copy(*this, step + 1, stage(step + 1));
            if (has_row) complete(step, row, stage(step) + min(own_row(), STAGED - 1) * PITCH);
            if (has_row && more) fetch(step + 1, row);
            __syncthreads();
            if (has_leaf) own.accumulate(stage(step) + own_leaf * STEP_ROWS * PITCH);
            if (Model::STAGES == 1 && more) {
                __syncthreads();
                Model::copy(*this, step + 1, stage(0));
            }
        }
        if (has_leaf) own.store(tiles, products + (first_leaf() + own_leaf) * (Model::TILES * Model::EDGE * Model::EDGE));
    }

    // Starts to stage a step's rows of one matrix. Rows past the last are zeros, which change no sum.
    template <int SOURCE, rj_u32 COLUMN, rj_u32 WIDTH, rj_copying WAY>
    RJ_INLINE void copy(rj_u32 step, double* stage) const {
        constexpr rj_u32 COUNT = WAY == RJ_ACROSS_PAIRS ? 2 : 1, UNITS = WIDTH / COUNT;
        // A short row is taken in eights, which leaves few threads idle at its end.
        constexpr rj_u32 ALONG = UNITS > 8 && UNITS < 32 && UNITS != 16 ? 8 : UNITS;
        constexpr rj_u32 NEAR = lanes(WAY == RJ_DOWN ? STAGED : ALONG), FAR = THREADS / NEAR;
        constexpr rj_u32 ROW_LANES = WAY == RJ_DOWN ? NEAR : FAR, UNIT_LANES = WAY == RJ_DOWN ? FAR : NEAR;
        const rj_u32 near = threadIdx.x % NEAR, far = threadIdx.x / NEAR;
        const rj_u32 first_row = WAY == RJ_DOWN ? near : far, first_unit = WAY == RJ_DOWN ? far : near;
        const rj_i64 across = WAY == RJ_ACROSS_PAIRS ? 8 : sources[SOURCE].across;
#pragma unroll 8
        for (rj_u32 done = 0; done < STAGED; done += ROW_LANES) {
            const rj_u32 staged = done + first_row;
            if (STAGED % ROW_LANES != 0 && staged >= STAGED) break;
            const rj_u64 row = row_number(step, staged);
            const char* const from = sources[SOURCE].first + (rj_i64)(row < rows ? row : 0) * sources[SOURCE].down;
#pragma unroll 8
            for (rj_u32 units = 0; units < UNITS; units += UNIT_LANES) {
                const rj_u32 column = (units + first_unit) * COUNT;
                if (UNITS % UNIT_LANES != 0 && column >= WIDTH) break;
                // Swizzled positions add up when one of the columns starts a tile, which leaves the compiler a constant.
                const rj_u32 sum = swizzle(COLUMN + units * COUNT) + swizzle(first_unit * COUNT);
                const rj_u32 at = UNIT_LANES * COUNT % Model::EDGE == 0 ? sum : swizzle(COLUMN + column);
                rj_start_copy<COUNT>(stage + staged * PITCH + at, from + (rj_i64)column * across, row < rows);
            }
        }
    }

    // The power of two of a warp's threads that covers `count`.
    static RJ_INLINE constexpr rj_u32 lanes(rj_u32 count) {
        return count > 16 ? 32 : count > 1 ? 2 * lanes((count + 1) / 2) : 1;
    }

    RJ_INLINE void fetch(rj_u32 step, Row& row) const {
        const rj_i64 number = (rj_i64)min(row_number(step, own_row()), rows - 1);
        typename Job::Row unused;
        Job::load(arguments, typename Row::Early{row, strides, number}, unused);
        Model::fetch(*this, row, number);
    }

    RJ_INLINE double offset(int source, rj_i64 row) const {
        return *(const double*)(sources[source].first + row * sources[source].down);
    }

    // Gives a staged row its derived numbers. Once its variables are formed, its first thread does the rest.
    RJ_INLINE void complete(rj_u32 step, Row& row, double* staged) const {
        Model::form(*this, row, staged);
        if (part() != 0 || own_row() >= STAGED) return;
        const rj_u64 number = row_number(step, own_row());
        double derived[Model::DERIVED + 1] = {};
        if (number < rows) {
            const typename Row::Late at = {row, strides, (rj_i64)number};
            typename Job::Row values;
            typename Job::Total total;
            Job::load(arguments, at, values);
            rj_report(status, number, Job::compute(arguments, at, values, total));
            Job::store(arguments, at, total);
            Model::derive(row, derived);
        }
#pragma unroll
        for (int at = 0; at < Model::DERIVED; at += 2) {
            *(double2*)(staged + swizzle(Model::FIRST_DERIVED + at)) = make_double2(derived[at], derived[at + 1]);
        }
    }

    // A matrix's part of a staged row times a vector: four chains by column modulo 4, shared between ROW_THREADS threads.
    template <rj_u32 COLUMN, rj_u32 WIDTH> static RJ_INLINE double predict(const double* staged, const double* vector) {
        constexpr rj_u32 OWN = 4 / ROW_THREADS;
        const rj_u32 first = part() * OWN;
        double sums[OWN] = {};
        staged += swizzle(COLUMN) + swizzle(first), vector += first;
        const auto eight = [&](rj_u32 group, rj_u32 count) {
#pragma unroll
            for (rj_u32 at = 0; at < 2 * OWN; ++at) {
                const rj_u32 column = at / OWN * 4 + at % OWN;
                const double* const pair = staged + group * swizzle(8) + swizzle(column / 2 * 2);
                if (count < 8 && first + column >= count) continue;
                const double x = OWN == 1 ? *pair : column % 2 == 0 ? ((const double2*)pair)->x : ((const double2*)pair)->y;
                sums[at % OWN] = __fma_rn(x, vector[8 * group + column], sums[at % OWN]);
            }
        };
#pragma unroll 4
        for (int group = 0; group < (int)WIDTH / 8; ++group) eight(group, 8);
        eight(WIDTH / 8, WIDTH % 8);

        double sum = OWN == 1 ? sums[0] : __dadd_rn(sums[0], sums[1 % OWN]);
        if (OWN == 4) sum = __dadd_rn(sum, __dadd_rn(sums[2 % OWN], sums[3 % OWN]));
#pragma unroll
        for (rj_u32 distance = 1; distance < ROW_THREADS; distance *= 2) {
            sum = __dadd_rn(sum, __shfl_xor_sync(~0u, sum, distance * WARP_ROWS));
        }
        return __dadd_rn(sum, 0.0);
    }
};

#endif
