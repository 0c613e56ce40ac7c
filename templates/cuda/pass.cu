#ifndef ROWJET_PASS
#define ROWJET_PASS

// The first launch of a model's pass, which sums products within each *leaf* of LEAF_ROWS consecutive rows. The parameter
// `Model` is a struct with one model's sizes and bindings, which the runtime writes from `model.cu`.
//
// A thread block takes LEAVES_PER_BLOCK leaves side by side, and STEP_ROWS rows of each in one *step*:
//
// 1. It copies those rows of the design matrices to a *stage* in shared memory.
// 2. It runs the program on each row, and appends the *derived* numbers, such as the loss and its derivatives.
// 3. The threads of each leaf add products of the staged numbers to running sums, which they hold in square *tiles*.
//
// If a leaf has more tiles than a thread block can hold, BLOCKS_PER_LEAF thread blocks each do all that for some of them.
// On tensor cores such a pass is *split* instead: this launch stops after 2, and `products.cu` does the rest.

// One row's numbers, in registers.
//
// The program's generated job asks its `at` argument to `locate` each operand. The two structs at the end serve as that
// argument, and send the job to these registers wherever an operand is not read from memory.
template <class Model> struct rj_row {
    // The bits of each scalar input, and each variable's offset. They are fetched a step early, so nothing waits for them.
    rj_u64 fetched[Model::INPUTS + 1];
    double offsets[Model::VARIABLES];
    // The input columns that are variables, and then the output columns.
    double numbers[Model::NUMBERS];
    // Each variable's derivative along the direction of a Hessian-vector product.
    double tangents[Model::VARIABLES];

    static RJ_INLINE bool is_data(int operand) { return Model::first_number(operand) < 0; }

    // For the early fetch: locating a scalar input reads it into `fetched`.
    struct Fetching {
        rj_row& own;
        const rj_i64* strides;
        rj_i64 row;
        template <class T> RJ_INLINE const T* locate(const T* first, int operand) const {
            T* const kept = (T*)&own.fetched[operand];
            if (is_data(operand)) *kept = *(const T*)((const char*)first + row * strides[operand]);
            return kept;
        }
        template <class T, int RANK> RJ_INLINE rj_array<T, RANK> locate(rj_array<T, RANK> array, int) const { return array; }
    };

    // For running the program: arrays of data are in memory, and everything else is in registers.
    struct Evaluating {
        rj_row& own;
        const rj_i64* strides;
        rj_i64 row;
        template <class T> RJ_INLINE T* locate(T*, int operand) const {
            return is_data(operand) ? (T*)&own.fetched[operand] : (T*)&own.numbers[Model::first_number(operand)];
        }
        template <class T, int RANK>
        RJ_INLINE rj_register_array<T, RANK> locate(rj_array<T, RANK> array, int operand) const {
            if (is_data(operand)) {
                array.first = (T*)((char*)array.first + row * strides[operand]);
                return {array};
            }
            array.first = (T*)&own.numbers[Model::first_number(operand)];
#pragma unroll
            for (int axis = 0; axis < RANK; ++axis) array.strides[axis] = Model::stride(operand, axis);
            return {array};
        }
    };
};

// The parameter of the entry point, with what the entry point does.
template <class Model> struct rj_pass {
    typedef typename Model::Job Job;
    typedef typename Model::Tiles Tiles;
    typedef rj_row<Model> Row;
    static constexpr rj_u32 THREADS = Model::THREADS;
    static constexpr rj_u32 STEP_ROWS = Model::STEP_ROWS;
    static constexpr rj_u32 PITCH = Model::PITCH;
    static constexpr rj_u32 STAGE_ROWS = Model::LEAVES_PER_BLOCK * STEP_ROWS;
    // ROW_THREADS threads form a row's variables together, so a warp forms those of WARP_ROWS rows.
    static constexpr rj_u32 ROW_THREADS = Model::ROW_THREADS;
    static constexpr rj_u32 WARP_ROWS = RJ_WARP / ROW_THREADS;

    rj_u64 rows;
    rj_u64* status;
    typename Job::Arguments arguments;
    // C++ has no empty arrays, so the next two have an unused item. First, each input's bytes from one row to the next.
    rj_i64 strides[Model::INPUTS + 1];
    // The design matrices, and then the offsets.
    rj_bound_array bound_arrays[Model::BOUND_ARRAYS + 1];
    const double* coefficients;
    const double* direction;
    const rj_tile* tiles;
    // For each leaf, the running sums of each tile. In a split pass, each row's derived numbers.
    double* result;

    RJ_INLINE void run() const {
        if constexpr (Model::IS_SPLIT) {
            store_derived();
        } else {
            sum_leaves();
        }
    }

    RJ_INLINE void sum_leaves() const {
        extern __shared__ double2 rj_staged[];
        const auto stage = [](rj_u32 step) { return (double*)rj_staged + step % Model::STAGES * Model::STAGE_NUMBERS; };
        const rj_u32 own_leaf = threadIdx.x / Model::LEAF_THREADS;
        // Only the launch's last leaf can be short, so no leaf of this thread block is longer than its first.
        const rj_u32 longest = (rj_u32)min(rows - first_leaf() * Model::LEAF_ROWS, (rj_u64)Model::LEAF_ROWS);
        const rj_u32 steps = (longest + STEP_ROWS - 1) / STEP_ROWS;
        // This is the same for a whole warp, whose threads exchange sums in `predict`.
        const bool has_row = threadIdx.x / RJ_WARP * WARP_ROWS < STAGE_ROWS;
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
            if (has_row) evaluate(step, row, stage(step) + min(own_row(), STAGE_ROWS - 1) * PITCH);
            if (has_row && more) fetch(step + 1, row);
            __syncthreads();
            if (has_leaf) own.accumulate(stage(step) + own_leaf * STEP_ROWS * PITCH);
            // The only stage cannot be refilled until every thread has read it.
            if (Model::STAGES == 1 && more) {
                __syncthreads();
                Model::copy(*this, step + 1, stage(0));
            }
        }
        constexpr int LEAF_SUMS = Model::TILES * Model::EDGE * Model::EDGE;
        if (has_leaf) own.store(tiles, result + (first_leaf() + own_leaf) * LEAF_SUMS);
    }

    // The first launch of a split pass. It sums nothing, so its leaves can be as short as one step.
    RJ_INLINE void store_derived() const {
        extern __shared__ double2 rj_staged[];
        double* const stage = (double*)rj_staged;
        const bool has_row = threadIdx.x / RJ_WARP * WARP_ROWS < STAGE_ROWS;
        Row row;
        Model::copy(*this, 0, stage);
        if (has_row) fetch(0, row);
        rj_finish_copies();
        if (has_row) evaluate(0, row, stage + min(own_row(), STAGE_ROWS - 1) * PITCH);
        __syncthreads();

        constexpr rj_u32 WIDTH = Model::COLUMNS - Model::FIRST_DERIVED;
        for (rj_u32 at = threadIdx.x; at < STAGE_ROWS * WIDTH; at += THREADS) {
            const rj_u64 number = row_number(0, at / WIDTH);
            const rj_u32 column = at % WIDTH;
            const double* const derived = stage + at / WIDTH * PITCH + swizzle(Model::FIRST_DERIVED + column);
            if (number < rows) result[number * WIDTH + column] = column < Model::DERIVED ? *derived : 0.0;
        }
    }

    // Where a column is in a staged row, whose order is chosen to avoid bank conflicts.
    static RJ_INLINE constexpr rj_u32 swizzle(rj_u32 column) { return Tiles::swizzle(column); }

    // The row of a stage whose variables this thread helps to form.
    static RJ_INLINE rj_u32 own_row() { return threadIdx.x / RJ_WARP * WARP_ROWS + threadIdx.x % WARP_ROWS; }

    // Which of that row's ROW_THREADS threads this is.
    static RJ_INLINE rj_u32 thread_in_row() { return threadIdx.x % RJ_WARP / WARP_ROWS; }

    static RJ_INLINE rj_u64 first_leaf() { return (rj_u64)(blockIdx.x / Model::BLOCKS_PER_LEAF) * Model::LEAVES_PER_BLOCK; }

    // Which of the launch's rows is in a row of the stage, at some step.
    static RJ_INLINE rj_u64 row_number(rj_u32 step, rj_u32 stage_row) {
        const rj_u32 leaf = stage_row / STEP_ROWS;
        return first_leaf() * Model::LEAF_ROWS + (leaf * Model::LEAF_ROWS + step * STEP_ROWS + stage_row % STEP_ROWS);
    }

    // Starts to copy a step's rows of one design matrix to the WIDTH columns from COLUMN on. Rows past the last are zeros,
    // which change no sum.
    template <int ARRAY, rj_u32 COLUMN, rj_u32 WIDTH, rj_copying WAY>
    RJ_INLINE void copy(rj_u32 step, double* stage) const {
        // A thread copies one *unit* at a time: a number, or a pair.
        constexpr rj_u32 UNIT = WAY == RJ_ACROSS_PAIRS ? 2 : 1;
        constexpr rj_u32 UNITS = WIDTH / UNIT;
        // A row that would leave part of a warp idle is taken eight units at a time.
        constexpr rj_u32 UNITS_AT_ONCE = UNITS > 8 && UNITS < RJ_WARP && UNITS != RJ_WARP / 2 ? 8 : UNITS;
        // The threads form a rectangle, whose inner axis is the one along which the matrix is closer together in memory.
        constexpr rj_u32 INNER = threads_for(WAY == RJ_DOWN ? STAGE_ROWS : UNITS_AT_ONCE);
        constexpr rj_u32 OUTER = THREADS / INNER;
        constexpr rj_u32 THREADS_DOWN = WAY == RJ_DOWN ? INNER : OUTER;
        constexpr rj_u32 THREADS_ACROSS = WAY == RJ_DOWN ? OUTER : INNER;
        const rj_u32 inner = threadIdx.x % INNER;
        const rj_u32 outer = threadIdx.x / INNER;
        const rj_u32 first_row = WAY == RJ_DOWN ? inner : outer;
        const rj_u32 first_unit = WAY == RJ_DOWN ? outer : inner;
        const rj_i64 across = WAY == RJ_ACROSS_PAIRS ? (rj_i64)sizeof(double) : bound_arrays[ARRAY].across;
#pragma unroll 8
        for (rj_u32 rows_done = 0; rows_done < STAGE_ROWS; rows_done += THREADS_DOWN) {
            const rj_u32 stage_row = rows_done + first_row;
            if (STAGE_ROWS % THREADS_DOWN != 0 && stage_row >= STAGE_ROWS) break;
            const rj_u64 row = row_number(step, stage_row);
            const char* const from = bound_arrays[ARRAY].first + (rj_i64)(row < rows ? row : 0) * bound_arrays[ARRAY].down;
#pragma unroll 8
            for (rj_u32 units_done = 0; units_done < UNITS; units_done += THREADS_ACROSS) {
                const rj_u32 column = (units_done + first_unit) * UNIT;
                if (UNITS % THREADS_ACROSS != 0 && column >= WIDTH) break;
                // swizzle(a + b) is swizzle(a) + swizzle(b) if a starts a tile. In that form, the first term is a constant.
                const rj_u32 in_two_terms = swizzle(COLUMN + units_done * UNIT) + swizzle(first_unit * UNIT);
                const rj_u32 at = THREADS_ACROSS * UNIT % Model::EDGE == 0 ? in_two_terms : swizzle(COLUMN + column);
                rj_start_copy<UNIT>(stage + stage_row * PITCH + at, from + (rj_i64)column * across, row < rows);
            }
        }
    }

    // The least power of two that is at least `count`, but no more than a warp.
    static RJ_INLINE constexpr rj_u32 threads_for(rj_u32 count) {
        return count > RJ_WARP / 2 ? RJ_WARP : count > 1 ? 2 * threads_for((count + 1) / 2) : 1;
    }

    // Reads the scalar inputs and the offsets of this thread's row in a step. Past the last row, it reads the last.
    RJ_INLINE void fetch(rj_u32 step, Row& row) const {
        const rj_i64 number = (rj_i64)min(row_number(step, own_row()), rows - 1);
        typename Job::Row unused;
        Job::load(arguments, typename Row::Fetching{row, strides, number}, unused);
        Model::fetch(*this, row, number);
    }

    RJ_INLINE double offset(int array, rj_i64 row) const {
        return *(const double*)(bound_arrays[array].first + row * bound_arrays[array].down);
    }

    // Gives a staged row its derived numbers. All its threads form its variables, and then the first runs the program.
    RJ_INLINE void evaluate(rj_u32 step, Row& row, double* staged) const {
        Model::form(*this, row, staged);
        if (thread_in_row() != 0 || own_row() >= STAGE_ROWS) return;
        const rj_u64 number = row_number(step, own_row());
        // They are stored in pairs, so an odd count needs one more.
        double derived[Model::DERIVED + 1] = {};
        if (number < rows) {
            const typename Row::Evaluating at = {row, strides, (rj_i64)number};
            typename Job::Row values;
            typename Job::Total total;
            Job::load(arguments, at, values);
            rj_report(status, number, Job::compute(arguments, at, values, total, rj_own_sinks{true}));
            Job::store(arguments, at, total);
            Model::derive(row, derived);
        }
#pragma unroll
        for (int at = 0; at < Model::DERIVED; at += 2) {
            *(double2*)(staged + swizzle(Model::FIRST_DERIVED + at)) = make_double2(derived[at], derived[at + 1]);
        }
    }

    // A linear predictor: the WIDTH columns of a staged row from COLUMN on, times a vector.
    //
    // It is `((s0 + s1) + (s2 + s3)) + 0`, where each s is a running sum over every fourth column. The row's threads share
    // out those four sums, and each of them returns the total.
    template <rj_u32 COLUMN, rj_u32 WIDTH> static RJ_INLINE double predict(const double* staged, const double* vector) {
        constexpr rj_u32 SUMS = 4;
        constexpr rj_u32 OWN_SUMS = SUMS / ROW_THREADS;
        // Columns are taken in groups of two for each sum. Every swizzle puts such groups the same distance apart.
        constexpr rj_u32 GROUP = 2 * SUMS;
        const rj_u32 first = thread_in_row() * OWN_SUMS;
        double sums[OWN_SUMS] = {};
        staged += swizzle(COLUMN) + swizzle(first);
        vector += first;
        // Adds this thread's columns among the first `count` of a group.
        const auto add_group = [&](rj_u32 group, rj_u32 count) {
#pragma unroll
            for (rj_u32 at = 0; at < 2 * OWN_SUMS; ++at) {
                const rj_u32 column = at / OWN_SUMS * SUMS + at % OWN_SUMS;
                const double* const pair = staged + group * swizzle(GROUP) + swizzle(column / 2 * 2);
                if (count < GROUP && first + column >= count) continue;
                // A thread that has both columns of a pair loads them as one.
                const double2* const both = (const double2*)pair;
                const double x = OWN_SUMS == 1 ? *pair : column % 2 == 0 ? both->x : both->y;
                sums[at % OWN_SUMS] = __fma_rn(x, vector[GROUP * group + column], sums[at % OWN_SUMS]);
            }
        };
#pragma unroll 4
        for (int group = 0; group < (int)WIDTH / (int)GROUP; ++group) add_group(group, GROUP);
        add_group(WIDTH / GROUP, WIDTH % GROUP);

        // The remainders only keep the indices within the array where a line does not apply.
        double sum = OWN_SUMS == 1 ? sums[0] : __dadd_rn(sums[0], sums[1 % OWN_SUMS]);
        if (OWN_SUMS == 4) sum = __dadd_rn(sum, __dadd_rn(sums[2 % OWN_SUMS], sums[3 % OWN_SUMS]));
#pragma unroll
        for (rj_u32 distance = 1; distance < ROW_THREADS; distance *= 2) {
            sum = __dadd_rn(sum, __shfl_xor_sync(RJ_WHOLE_WARP, sum, distance * WARP_ROWS));
        }
        return __dadd_rn(sum, 0.0);
    }
};

#endif
