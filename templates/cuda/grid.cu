#ifndef ROWJET_GRID
#define ROWJET_GRID

// Entries that take a batch as a matrix, and reduce each column in the perfect binary tree over its rows.
//
// A warp covers a *panel* of 2^shift columns, and 32 >> shift rows of it in one *step*. A *group* is a few steps whose
// loads are in flight together. A warp takes consecutive groups, and a block's warps make up a *tile*. Every one of
// these has a power of two of rows, so each is a subtree.

enum rj_axis { RJ_BOTH, RJ_ROW, RJ_COLUMN };

// An element of the matrix, with its offsets in bytes into each operand.
template <int OPERANDS, bool PLAIN> struct rj_element {
    // In a block program, its column of the block, and how many there are.
    rj_u64 column, width;
    rj_i64 down[OPERANDS], across[OPERANDS];

    template <class T> RJ_INLINE T* locate(T* first, int operand, rj_axis axis = RJ_BOTH) const {
        return (T*)((char*)first + (PLAIN && axis == RJ_COLUMN ? 0 : down[operand]) + (axis == RJ_ROW ? 0 : across[operand]));
    }
    template <class T, int RANK>
    RJ_INLINE rj_array<T, RANK> locate(rj_array<T, RANK> array, int operand, rj_axis axis = RJ_BOTH) const {
        array.first = locate(array.first, operand, axis);
        return array;
    }
    template <class T> RJ_INLINE rj_column<T> own_column(rj_table<T, 1> table) const {
        return {table.numbers + column, table.len, width};
    }
};

// Operands with one stride down the rows and one across the columns. A block program's columns are the matrix's.
template <int OPERANDS> struct rj_plain {
    typedef rj_element<OPERANDS, true> Element;
    rj_i64 strides[OPERANDS][2];

    RJ_INLINE Element element(rj_u64 row, rj_u64 column, rj_u64 columns) const {
        Element at = {column, columns, {}, {}};
#pragma unroll
        for (int operand = 0; operand < OPERANDS; ++operand) {
            at.down[operand] = (rj_i64)row * strides[operand][0];
            at.across[operand] = (rj_i64)column * strides[operand][1];
        }
        return at;
    }
    RJ_INLINE Element result(rj_u64 column) const { return element(0, column, 0); }
};

// Operands in any layout, reached from an element's number in the batch.
template <int OPERANDS> struct rj_nested {
    typedef rj_element<OPERANDS, false> Element;
    rj_plain<OPERANDS> results;
    rj_u64 width, rank, extents[RJ_MAX_RANK];
    rj_i64 strides[OPERANDS][RJ_MAX_RANK];

    RJ_INLINE Element element(rj_u64 row, rj_u64 column, rj_u64 columns) const {
        rj_u64 rest = row * columns + column;
        Element at = {rest - rj_divide(rest, width) * width, width, {}, {}};
#pragma unroll
        for (int axis = 0; axis < RJ_MAX_RANK; ++axis) {
            const bool last = (rj_u64)axis + 1 >= rank;
            const rj_u64 above = last ? 0 : rj_divide(rest, extents[axis]);
            const rj_i64 index = (rj_i64)(rest - above * extents[axis]);
#pragma unroll
            for (int operand = 0; operand < OPERANDS; ++operand) at.down[operand] += index * strides[operand][axis];
            if (last) break;
            rest = above;
        }
        return at;
    }
    RJ_INLINE auto result(rj_u64 column) const { return results.result(column); }
};

// The parameter of a grid entry, with what the entry does.
template <class Job, rj_work WORK, template <int> class Layout> struct rj_grid {
    typedef typename Job::Total Total;
    static constexpr int STEPS = Job::STEPS;
    // A warp takes at most 2^DEPTH groups, and merges that many steps of partial results.
    static constexpr int DEPTH = 4;

    rj_u64 end_row;
    rj_u64* status;
    typename Job::Arguments arguments;
    rj_u64 first_row, columns, shift, groups, panels, tiles;
    // For each level of tiles and each panel, their results, and how many children of each parent have finished.
    Total* partials;
    rj_u32* counters;
    Layout<Job::OPERANDS> layout;

    // Each thread block takes one tile of one panel. Scratch memory may allow fewer thread blocks, which then take turns.
    RJ_INLINE void run() const {
        if constexpr (Job::HAS_SCRATCH) {
#pragma unroll 1
            for (rj_u32 block = blockIdx.x; block < panels * tiles; block += gridDim.x) run_tile(block);
        } else {
            run_tile(blockIdx.x);
        }
    }

    RJ_INLINE void run_tile(rj_u32 block) const {
        const rj_u32 tile = block / (rj_u32)panels, panel = block % (rj_u32)panels;
        const rj_u64 column = ((rj_u64)panel << shift) + (threadIdx.x & ((1u << shift) - 1));
        const rj_u32 group_rows = STEPS * 32u >> shift, most = (rj_u32)groups * group_rows;
        const rj_u64 first = first_row + (rj_u64)(tile * (rj_u64)RJ_WARPS + threadIdx.x / 32) * most;
        const rj_u32 rows = first >= end_row ? 0 : end_row - first < most ? (rj_u32)(end_row - first) : most;
        const rj_u32 own_groups = ((rows << shift) + 32 * STEPS - 1) / (32 * STEPS);
        rj_u32 count = 0;
        const auto compute = [&](rj_u32 group, Total(&totals)[STEPS]) {
            compute_group(first, rows, column, group, totals, count);
        };

        if constexpr (WORK == RJ_STORE || WORK == RJ_COUNT) {
            Total totals[STEPS];
#pragma unroll 1
            for (rj_u32 group = 0; group < own_groups; ++group) compute(group, totals);
            if (WORK == RJ_COUNT) rj_counted{{count}}.add_to(status);
        } else {
            Total total = warp_total<STEPS>(own_groups, compute);
            __shared__ rj_u64 shared[RJ_BLOCK_THREADS];
            total.rj_each(total, rj_combine_warps<WORK>{shared});
            if (threadIdx.x < 32 && combine_tiles(total, tile, panel) && threadIdx.x >> shift == 0 && column < columns) {
                Job::store(arguments, layout.result(column), total);
            }
        }
    }

    // Computes one group of a warp's `rows`. A lane past the matrix's edge repeats the element there and discards it, so
    // that no branch parts the loads. They all come before the stores, which the compiler must assume to alias them.
    RJ_INLINE void compute_group(
        rj_u64 first, rj_u32 rows, rj_u64 column, rj_u32 group, Total (&totals)[STEPS], rj_u32& count) const {
        typename Layout<Job::OPERANDS>::Element at[STEPS];
        typename Job::Row values[STEPS];
        rj_u32 checks[STEPS];
        const auto row = [&](int step) { return ((group * STEPS + step) * 32 + threadIdx.x % 32) >> (rj_u32)shift; };
#pragma unroll
        for (int step = 0; step < STEPS; ++step) {
            at[step] = layout.element(first + min(row(step), rows - 1), min(column, columns - 1), columns);
            Job::load(arguments, at[step], values[step]);
        }
#pragma unroll
        for (int step = 0; step < STEPS; ++step) checks[step] = Job::compute(arguments, at[step], values[step], totals[step]);
#pragma unroll
        for (int step = 0; step < STEPS; ++step) {
            const bool inside = row(step) < rows && column < columns;
            if (inside) {
                rj_report(status, (first + row(step)) * columns + column, checks[step]);
                Job::update(arguments, at[step], values[step]);
                if constexpr (WORK == RJ_STORE) Job::store(arguments, at[step], totals[step]);
                if constexpr (WORK == RJ_COUNT) totals[step].rj_each(totals[step], rj_count{count});
            }
            if constexpr (WORK != RJ_STORE && WORK != RJ_COUNT) clear_unless(inside, totals[step]);
        }
    }

    // The tree over some groups of N steps. The stack is a binary counter: one subtree for each bit of the group's number.
    // Ending with the identity adds +0 to a sum, after which skipped rows and rows of zeros give the same bits.
    template <int N, class Group> RJ_INLINE Total warp_total(rj_u32 count, Group get) const {
        Total stack[DEPTH];
        int height = 0;
#pragma unroll 1
        for (rj_u32 group = 0; group < count; ++group) {
            Total steps[N];
            get(group, steps);
#pragma unroll 1
            for (rj_u32 distance = 1u << shift; distance < 32; distance *= 2) {
#pragma unroll
                for (int step = 0; step < N; ++step) steps[step].rj_each(steps[step], rj_combine_lanes<WORK>{distance});
            }
#pragma unroll
            for (int left = N / 2; left > 0; left /= 2) {
#pragma unroll
                for (int pair = 0; pair < left; ++pair) {
                    steps[pair] = steps[2 * pair];
                    combine(steps[pair], steps[2 * pair + 1]);
                }
            }
#pragma unroll 1
            for (rj_u32 carry = group; carry & 1; carry >>= 1) combine(steps[0], stack[--height]);
            stack[height++] = steps[0];
        }
        Total total = {};
        clear_unless(false, total);
#pragma unroll 1
        while (height > 0) combine(total, stack[--height]);
        return total;
    }

    static RJ_INLINE void combine(Total& total, const Total& other) { total.rj_each(other, rj_combine<WORK>()); }
    static RJ_INLINE void clear_unless(bool keep, Total& total) { total.rj_each(total, rj_clear_unless<WORK>{keep}); }

    // Builds the rest of the tree. Of the nodes under one parent, the last to finish combines them all, in their own
    // order, and goes on as that parent. Returns whether this warp reached the root. Counters wrap back to zero.
    RJ_INLINE bool combine_tiles(Total& total, rj_u32 node, rj_u32 panel) const {
        constexpr int N = sizeof(Total) <= 16 ? 4 : 1;
        const rj_u32 lane = threadIdx.x, fan_shift = DEPTH + 5 - (rj_u32)shift;
        Total* level = partials;
        rj_u32* arrivals = counters;
#pragma unroll 1
        for (rj_u32 nodes = (rj_u32)tiles; nodes > 1;) {
            const rj_u32 parent = node >> fan_shift, parents = ((nodes - 1) >> fan_shift) + 1;
            const rj_u32 eldest = parent << fan_shift, children = min(nodes - eldest, 1u << fan_shift);
            Total* const siblings = level + ((rj_u64)(panel * nodes + eldest) << shift);
            if (lane >> shift == 0) siblings[((node - eldest) << shift) + lane] = total;
            __threadfence();
            __syncwarp();
            const rj_u32 before = lane == 0 ? atomicInc(arrivals + panel * parents + parent, children - 1) : 0;
            if (__shfl_sync(~0u, before, 0) != children - 1) return false;
            __threadfence();

            const rj_u32 len = children << shift;
            total = warp_total<N>((len + 32 * N - 1) / (32 * N), [&](rj_u32 group, Total(&steps)[N]) {
#pragma unroll
                for (int step = 0; step < N; ++step) {
                    const rj_u32 index = (group * N + step) * 32 + lane;
                    steps[step].rj_each(siblings[min(index, len - 1)], rj_fetch());
                    clear_unless(index < len, steps[step]);
                }
            });
            level += panels * nodes << shift;
            arrivals += panels * parents;
            node = parent, nodes = parents;
        }
        return true;
    }
};

#endif
