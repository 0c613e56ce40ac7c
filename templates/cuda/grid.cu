#ifndef ROWJET_GRID
#define ROWJET_GRID

// Entry points that take a batch as a matrix. They store or count its elements, or reduce each of its columns in the
// perfect binary tree over the rows. `Job` is the struct that is generated for a kernel, which computes one element.
//
// The matrix is divided like this:
//
//   panel   2^shift neighbouring columns, at most one for each thread of a warp
//   step    the RJ_WARP >> shift rows of a panel that a warp covers with one element for each thread
//   group   Job::STEPS steps, whose loads are in flight together
//   tile    the rows that a thread block takes: some consecutive groups for each of its warps
//
// A step, a group and a tile each have a power of two of rows, so each is a subtree of the reduction.

// Which axes of the matrix an operand varies over.
enum rj_axis { RJ_BOTH, RJ_ROW, RJ_COLUMN };

// An element of the matrix, with its offsets in bytes into each operand.
template <int OPERANDS, bool PLAIN> struct rj_element {
    // In a block program, its column of the block, and how many there are.
    rj_u64 column;
    rj_u64 width;
    // The offsets that are due to its row and to its column. In a nested layout, `down` is the whole offset.
    rj_i64 down[OPERANDS];
    rj_i64 across[OPERANDS];

    template <class T> RJ_INLINE T* locate(T* first, int operand, rj_axis axis = RJ_BOTH) const {
        const rj_i64 to_row = PLAIN && axis == RJ_COLUMN ? 0 : down[operand];
        const rj_i64 to_column = axis == RJ_ROW ? 0 : across[operand];
        return (T*)((char*)first + to_row + to_column);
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
    // Where the reduced results of a column go.
    RJ_INLINE Element result(rj_u64 column) const { return element(0, column, 0); }
};

// Operands in any layout, reached from an element's number in the batch.
template <int OPERANDS> struct rj_nested {
    typedef rj_element<OPERANDS, false> Element;
    rj_plain<OPERANDS> results;
    // The columns of the block, or 1 if the batch is not a block.
    rj_u64 width;
    // The batch's axes, fastest first, and each operand's strides in bytes along them.
    rj_u64 rank;
    rj_u64 extents[RJ_MAX_RANK];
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

// Counts this warp among `count` that each arrive once, and returns whether it is the last. That one then sees what the
// others stored before they arrived. The counter wraps back to zero.
RJ_INLINE bool rj_arrives_last(rj_u32* counter, rj_u32 count) {
    const bool is_leader = threadIdx.x % RJ_WARP == 0;
    rj_u32 before = 0;
#if __CUDA_ARCH__ >= 700
    // A full fence would also empty the cache that this multiprocessor's other thread blocks are reading from.
    __syncwarp();
    if (is_leader) asm volatile("atom.release.gpu.inc.u32 %0, [%1], %2;" : "=r"(before) : "l"(counter), "r"(count - 1) : "memory");
    if (__shfl_sync(RJ_WHOLE_WARP, before, 0) != count - 1) return false;
    asm volatile("fence.acq_rel.gpu;" ::: "memory");
    __syncwarp();
#else
    __threadfence();
    __syncwarp();
    if (is_leader) before = atomicInc(counter, count - 1);
    if (__shfl_sync(RJ_WHOLE_WARP, before, 0) != count - 1) return false;
    __threadfence();
#endif
    return true;
}

// The parameter of an entry point. Its `run` is the entry point's body.
template <class Job, rj_work WORK, template <int> class Layout> struct rj_grid {
    // The outputs of one element, or their combination over several.
    typedef typename Job::Total Total;
    static constexpr int STEPS = Job::STEPS;
    // A warp takes at most 2^DEPTH groups. When it combines tiles, it takes at most 2^DEPTH steps of their results.
    static constexpr int DEPTH = 4;
    static constexpr int LOG2_WARP = 5;

    // The launch covers the rows from `first_row` to just before this one.
    rj_u64 end_row;
    rj_u64* status;
    typename Job::Arguments arguments;
    rj_u64 first_row;
    rj_u64 columns;
    rj_u64 shift;
    // The groups that each warp takes, the panels across the matrix, and the tiles down each panel.
    rj_u64 groups;
    rj_u64 panels;
    rj_u64 tiles;
    // The tree above the tiles, level by level and then panel by panel: each node's partial result, and how many of each
    // parent's children have finished.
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
        const rj_u32 tile = block / (rj_u32)panels;
        const rj_u32 panel = block % (rj_u32)panels;
        const rj_u64 column = ((rj_u64)panel << shift) + (threadIdx.x & ((1u << shift) - 1));
        const rj_u32 group_rows = (rj_u32)(STEPS * RJ_WARP) >> shift;
        // This warp has `rows` rows from `first`. That is `most`, unless the matrix ends sooner.
        const rj_u32 most = (rj_u32)groups * group_rows;
        // Scratch memory may allow fewer warps, unless they combine their results.
        const rj_u64 warps = Job::HAS_SCRATCH ? blockDim.x / RJ_WARP : RJ_WARPS;
        const rj_u64 first = first_row + (tile * warps + threadIdx.x / RJ_WARP) * most;
        const rj_u32 rows = first >= end_row ? 0 : end_row - first < most ? (rj_u32)(end_row - first) : most;
        const rj_u32 own_groups = ((rows << shift) + RJ_WARP * STEPS - 1) / (RJ_WARP * STEPS);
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
            if (threadIdx.x < RJ_WARP) {
                const bool is_root = combine_tiles(total, tile, panel);
                // Every thread has its column's result. The first thread of each column stores it.
                if (is_root && threadIdx.x >> shift == 0 && column < columns) {
                    Job::store(arguments, layout.result(column), total);
                }
            }
        }
    }

    // Computes one group of a warp's `rows`.
    //
    // A thread past the matrix's edge computes the element at the edge and discards it, so that no branch comes between
    // the loads. All the loads come before any store: the compiler would not move them, as it must assume that they alias.
    RJ_INLINE void compute_group(
        rj_u64 first, rj_u32 rows, rj_u64 column, rj_u32 group, Total (&totals)[STEPS], rj_u32& count) const {
        typename Layout<Job::OPERANDS>::Element at[STEPS];
        typename Job::Row values[STEPS];
        rj_u32 checks[STEPS];
        const auto row = [&](int step) {
            return ((group * STEPS + step) * RJ_WARP + threadIdx.x % RJ_WARP) >> (rj_u32)shift;
        };
        const auto is_inside = [&](int step) { return row(step) < rows && column < columns; };
#pragma unroll
        for (int step = 0; step < STEPS; ++step) {
            at[step] = layout.element(first + min(row(step), rows - 1), min(column, columns - 1), columns);
            Job::load(arguments, at[step], values[step]);
        }
#pragma unroll
        for (int step = 0; step < STEPS; ++step) {
            checks[step] = Job::compute(arguments, at[step], values[step], totals[step], rj_own_sinks{is_inside(step)});
        }
#pragma unroll
        for (int step = 0; step < STEPS; ++step) {
            const bool inside = is_inside(step);
            if (inside) {
                rj_report(status, (first + row(step)) * columns + column, checks[step]);
                Job::update(arguments, at[step], values[step]);
                if constexpr (WORK == RJ_STORE) Job::store(arguments, at[step], totals[step]);
                if constexpr (WORK == RJ_COUNT) totals[step].rj_each(totals[step], rj_count{count});
            }
            if constexpr (WORK != RJ_STORE && WORK != RJ_COUNT) clear_unless(inside, totals[step]);
        }
    }

    // Reduces `count` groups of N steps, which `get` provides. Every thread gets the result of its own column.
    //
    // The stack works as a binary counter: it holds one subtree for each bit that is set in the number of groups so far.
    // The last combination is with the identity. That adds +0 to a sum, so skipped rows give the same bits as zeros would.
    template <int N, class Group> RJ_INLINE Total warp_total(rj_u32 count, Group get) const {
        Total stack[DEPTH];
        int height = 0;
#pragma unroll 1
        for (rj_u32 group = 0; group < count; ++group) {
            Total steps[N];
            get(group, steps);
            // First the rows within each step, then the steps of the group, and then the group with earlier ones.
#pragma unroll 1
            for (rj_u32 distance = 1u << shift; distance < RJ_WARP; distance *= 2) {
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

    // Builds the tree above the tiles, from this tile's `total`. Returns whether this warp reached the root.
    //
    // Each node stores its result and counts itself as finished. The last of a parent's children to finish combines them
    // all, in their own order, and goes on as that parent. The counters end as zeros, ready for the next launch.
    RJ_INLINE bool combine_tiles(Total& total, rj_u32 node, rj_u32 panel) const {
        // Results are loaded several at a time if they are small enough to stay in registers.
        constexpr int N = sizeof(Total) <= 16 ? 4 : 1;
        const rj_u32 lane = threadIdx.x;
        // A parent has up to 2^fan_shift children, which fill 2^DEPTH steps. The whole GPU waits for the last parents, so
        // they have only 2^SHORT_DEPTH steps where that makes two levels all the same.
        constexpr rj_u32 SHORT_DEPTH = 2;
        const rj_u32 full_shift = DEPTH + LOG2_WARP - (rj_u32)shift;
        const rj_u32 short_shift = SHORT_DEPTH + LOG2_WARP - (rj_u32)shift;
        const bool is_short = tiles > 1u << full_shift && tiles <= 1u << 2 * short_shift;
        const rj_u32 fan_shift = is_short ? short_shift : full_shift;
        Total* level = partials;
        rj_u32* arrivals = counters;
#pragma unroll 1
        for (rj_u32 nodes = (rj_u32)tiles; nodes > 1;) {
            const rj_u32 parent = node >> fan_shift;
            const rj_u32 parents = ((nodes - 1) >> fan_shift) + 1;
            const rj_u32 first_child = parent << fan_shift;
            const rj_u32 children = min(nodes - first_child, 1u << fan_shift);
            Total* const siblings = level + ((rj_u64)(panel * nodes + first_child) << shift);
            if (lane >> shift == 0) siblings[((node - first_child) << shift) + lane] = total;
            if (!rj_arrives_last(arrivals + panel * parents + parent, children)) return false;

            const rj_u32 len = children << shift;
            total = warp_total<N>((len + RJ_WARP * N - 1) / (RJ_WARP * N), [&](rj_u32 group, Total(&steps)[N]) {
#pragma unroll
                for (int step = 0; step < N; ++step) {
                    const rj_u32 index = (group * N + step) * RJ_WARP + lane;
                    steps[step].rj_each(siblings[min(index, len - 1)], rj_fetch());
                    clear_unless(index < len, steps[step]);
                }
            });
            level += panels * nodes << shift;
            arrivals += panels * parents;
            node = parent;
            nodes = parents;
        }
        return true;
    }
};

#endif
