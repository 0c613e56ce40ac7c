#ifndef ROWJET_WIDE
#define ROWJET_WIDE

// Entry points that reduce results too wide to hold, and never store them for each row. They take the same `Job` and the
// same matrix as those of `grid.cu`, but each thread block is one warp, which works alone. The compiler can then see that
// the loops over tasks and groups are the same in all its threads, and reads uniforms once for the warp.
//
// The first launch reduces each task to a partial result, as `warp_tree.cu` says. Each later launch joins those
// RJ_WIDE_FAN_IN at a time, in place of the first, and the last stores the results.
//
// RJ_STORE sums the outputs that are always summed, and stores the others for each row.
template <class Job, rj_work WORK, template <int> class Layout> struct rj_wide {
    typedef rj_warp_tree<typename Job::Kinds, WORK == RJ_STORE ? RJ_SUM : WORK> Tree;
    // The first outputs are the ones that are reduced.
    static constexpr int REDUCED = WORK == RJ_STORE ? Job::SUMMED : Job::RESULTS;
    static constexpr int RADIX_BITS = 2;
    static_assert(1 << RADIX_BITS == RJ_WIDE_RADIX);

    // The launch covers the rows from `first_row` to just before this one.
    rj_u64 end_row;
    rj_u64* status;
    typename Job::Arguments arguments;
    Layout<Job::OPERANDS> layout;
    rj_u64 first_row;
    rj_u64 columns;
    // The groups in a task, the tasks down each column, and the partial results in a warp's stack.
    rj_u64 groups;
    rj_u64 tasks;
    rj_u64 stack_len;
    // Where each reduced output starts in a partial result, and then where the last ends.
    rj_u64 first_cells[REDUCED + 1];
    // Each warp's stack, and each task's partial result.
    rj_cell* stacks;
    rj_cell* partials;
    // In a launch that joins, the tasks from one of its partial results to the next. Otherwise 0.
    rj_u64 span;

    RJ_INLINE rj_u32 width() const { return (rj_u32)first_cells[REDUCED]; }

    RJ_INLINE void run() const {
        if (span != 0) return each_result(Joining{*this});
#pragma unroll 1
        for (rj_u64 task = blockIdx.x; task < columns * tasks; task += gridDim.x) {
            if (rj_lane() == 0) {
                Tree::shared().stack = stacks + blockIdx.x * stack_len * width();
                Tree::shared().partial = partials + task * width();
                Tree::shared().width = width();
            }
            __syncwarp();
            each_result(Clearing{*this});
            run_groups(task);
            each_result(Folding{*this});
            __syncwarp();
        }
    }

    RJ_INLINE void run_groups(rj_u64 task) const {
        const rj_u64 column = columns == 1 ? 0 : rj_divide(task, tasks);
        rj_u64 first = first_row + (task - column * tasks) * groups * RJ_WARP;
#pragma unroll 1
        for (rj_u32 group = 0; group < groups && first < end_row; ++group, first += RJ_WARP) {
            const rj_u32 rows = (rj_u32)min(end_row - first, (rj_u64)RJ_WARP);
            if (rj_lane() == 0) {
                Tree::shared().group = group;
                Tree::shared().rows = rows;
                Tree::shared().to = subtree(0, group);
            }
            __syncwarp();
            // A thread past the last row repeats it, so that the whole warp emits together.
            run_row(first + min(rj_lane(), rows - 1), column, rj_lane() < rows);
            __syncwarp();
            carry(group, first + RJ_WARP >= end_row);
        }
    }

    // Where one of a task's subtrees goes. At each level they have RJ_WIDE_RADIX times the groups of those below.
    RJ_INLINE rj_cell* subtree(rj_u32 level, rj_u32 number) const {
        const bool is_whole_task = groups >> (level * RADIX_BITS) <= 1;
        return is_whole_task ? Tree::shared().partial : Tree::shared().in_stack(level * RJ_WIDE_RADIX + number % RJ_WIDE_RADIX);
    }

    // Joins the subtrees that a group has completed. The stack works as a counter, with a digit for each level.
    RJ_INLINE void carry(rj_u32 group, bool ends_the_rows) const {
        const bool is_last = ends_the_rows || group + 1 == groups;
#pragma unroll 1
        for (rj_u32 level = 0; groups >> (level * RADIX_BITS) > 1; ++level, group /= RJ_WIDE_RADIX) {
            const rj_u32 children = group % RJ_WIDE_RADIX + 1;
            if (children < RJ_WIDE_RADIX && !is_last) return;
            each_result(Carrying{*this, subtree(level, 0), children, subtree(level + 1, group / RJ_WIDE_RADIX)});
            __syncwarp();
        }
    }

    RJ_INLINE void run_row(rj_u64 row, rj_u64 column, bool is_own) const {
        const auto at = layout.element(row, column, columns);
        Tree tree;
        const Sinks sinks = {*this, tree, is_own};
        typename Job::Row values;
        typename Job::Total total;
        Job::load(arguments, at, values);
        const rj_u32 check = Job::compute(arguments, at, values, total, sinks);
        Job::each_result(arguments, at, total, sinks);
        tree.flush();
        if (is_own) {
            rj_report(status, row * columns + column, check);
            Job::update(arguments, at, values);
        }
    }

    // Where a row's results go.
    struct Sinks {
        static constexpr bool IN_STEP = true;
        const rj_wide& launch;
        Tree& tree;
        bool is_own;

        template <int OUTPUT, int KIND, class T, int RANK, class... Held>
        RJ_INLINE auto of(rj_result<OUTPUT, KIND>, rj_output<T, RANK> output, Held&...) const {
            if constexpr (OUTPUT < REDUCED) {
                return rj_reducing_sink<Tree, T>{tree, KIND, (rj_u32)launch.first_cells[OUTPUT]};
            } else {
                return output.only_if(is_own);
            }
        }

        template <int OUTPUT, int KIND, class T, int RANK>
        RJ_INLINE auto logged(rj_result<OUTPUT, KIND> result, rj_output<T, RANK>, rj_cell* log, rj_u64 capacity) const {
            return rj_logging_sink<Tree, T>{tree, launch.sparse_sums(result), log, is_own ? capacity : 0, 0};
        }

        // A result that the row function has left in registers is emitted now.
        template <class Result, class Output, class Kind, int... DIMS>
        RJ_INLINE void operator()(Result result, Output output, const rj_values<Kind, DIMS...>& held) const {
            const auto sink = of(result, output);
#pragma unroll
            for (int position = 0; position < held.COUNT; ++position) {
                if (position % RJ_WARP == 0) sink.reserve(min(held.COUNT - position, RJ_WARP));
                sink.emit(position, held.numbers[position]);
            }
        }
        template <class Result, class Output, class Streamed> RJ_INLINE void operator()(Result, Output, Streamed) const {}
    };

    // Visits the results of the first column, with no row's values.
    template <class Visit> RJ_INLINE void each_result(Visit visit) const {
        typename Job::Total unused;
        Job::each_result(arguments, layout.result(0), unused, visit);
    }

    template <int OUTPUT, int KIND> RJ_INLINE rj_sparse_sums<Tree> sparse_sums(rj_result<OUTPUT, KIND>) const {
        return {KIND, (rj_u32)first_cells[OUTPUT]};
    }

    // Joins some subtrees in the stack, for the results that are not scattered.
    struct Carrying {
        const rj_wide& launch;
        const rj_cell* first;
        rj_u32 children;
        rj_cell* parent;
        template <int OUTPUT, int KIND, class Output, class Other>
        RJ_INLINE void operator()(rj_result<OUTPUT, KIND>, Output output, const Other&) const {
            if constexpr (OUTPUT < REDUCED) {
                const rj_u64 cell = launch.first_cells[OUTPUT];
                join_cells(KIND, first + cell, launch.width(), children, parent + cell, output.count());
            }
        }
        template <int OUTPUT, int KIND, class Output>
        RJ_INLINE void operator()(rj_result<OUTPUT, KIND>, Output, rj_scattered) const {}
    };

    static __device__ __noinline__ void join_cells(
        int kind, const rj_cell* first, rj_u64 pitch, rj_u32 children, rj_cell* parent, rj_u32 count) {
        // The loads of several cells are in flight together.
        constexpr int AT_ONCE = 4;
#pragma unroll 1
        for (rj_u64 start = rj_lane(); start < count; start += AT_ONCE * RJ_WARP) {
            rj_cell joined[AT_ONCE];
#pragma unroll
            for (int i = 0; i < AT_ONCE; ++i) {
                const rj_u64 cell = start + i * RJ_WARP;
                joined[i] = Tree::template join<RJ_WIDE_RADIX>(kind, first + cell, pitch, cell < count ? children : 0);
            }
#pragma unroll
            for (int i = 0; i < AT_ONCE; ++i) {
                if (start + i * RJ_WARP < count) parent[start + i * RJ_WARP] = joined[i];
            }
        }
    }

    // These two start and end a task, for the results that are scattered.
    struct Clearing {
        const rj_wide& launch;
        template <class Result, class Output> RJ_INLINE void operator()(Result result, Output output, rj_scattered) const {
            launch.sparse_sums(result).clear(output.count());
        }
        template <class Result, class Output, class Other> RJ_INLINE void operator()(Result, Output, const Other&) const {}
    };

    struct Folding {
        const rj_wide& launch;
        template <class Result, class Output> RJ_INLINE void operator()(Result result, Output output, rj_scattered) const {
            launch.sparse_sums(result).fold(output.count());
        }
        template <class Result, class Output, class Other> RJ_INLINE void operator()(Result, Output, const Other&) const {}
    };

    // One level of the tree above the tasks. Each thread takes one cell of one parent at a time.
    struct Joining {
        const rj_wide& launch;
        template <int OUTPUT, int KIND, class T, int RANK, class Other>
        RJ_INLINE void operator()(rj_result<OUTPUT, KIND>, rj_output<T, RANK> output, const Other&) const {
            if constexpr (OUTPUT < REDUCED) launch.join(KIND, launch.first_cells[OUTPUT], output, Job::INPUTS + OUTPUT);
        }
    };

    template <class T, int RANK> RJ_INLINE void join(int kind, rj_u64 first_cell, rj_output<T, RANK> output, int operand) const {
        // Of no rows there is no partial result, and the one parent has no children.
        const rj_u32 nodes = first_row < end_row ? ((rj_u32)tasks - 1) / (rj_u32)span + 1 : 0;
        const rj_u32 parents = (max(nodes, 1u) - 1) / RJ_WIDE_FAN_IN + 1;
        const rj_u32 count = output.count();
#pragma unroll 1
        for (rj_u64 index = rj_thread(); index < columns * parents * count; index += rj_threads()) {
            const rj_u64 line = rj_divide(index, count);
            const rj_u64 column = rj_divide(line, parents);
            const rj_u32 position = (rj_u32)(index - line * count);
            const rj_u32 first_child = (rj_u32)(line - column * parents) * RJ_WIDE_FAN_IN;
            rj_cell* const first = partials + (column * tasks + first_child * span) * width() + first_cell + position;
            const rj_cell joined = join_children(kind, first, span * width(), nodes - first_child);
            if (parents > 1) {
                *first = joined;
                continue;
            }
            rj_output<T, RANK> own = output;
            own.numbers = layout.result(column).locate(output.numbers, operand);
            own[position] = rj_from_cell<T>(joined);
        }
    }

    // It ends with the identity. That adds +0 to a sum, so skipped rows give the same bits as zeros would.
    static RJ_INLINE rj_cell join_children(int kind, const rj_cell* first, rj_u64 pitch, rj_u32 count) {
        const rj_cell left = join_half(kind, first, pitch, count);
        const rj_cell right = join_half(kind, first + HALF * pitch, pitch, max(count, (rj_u32)HALF) - HALF);
        return Tree::combine(kind, Tree::combine(kind, left, right), Tree::identity(kind));
    }

    // Loading all the children at once would take more registers than many a row function does.
    static constexpr int HALF = RJ_WIDE_FAN_IN / 2;

    static __device__ __noinline__ rj_cell join_half(int kind, const rj_cell* first, rj_u64 pitch, rj_u32 count) {
        return Tree::template join<HALF>(kind, first, pitch, count);
    }
};

#endif
