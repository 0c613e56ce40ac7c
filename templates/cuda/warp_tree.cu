#ifndef ROWJET_WARP_TREE
#define ROWJET_WARP_TREE

// How a warp reduces its rows' results as they are produced, in the perfect binary tree over the rows.
//
//   cell    one number of a partial result, of any type, in a 64-bit word
//   group   the RJ_WARP consecutive rows that a warp computes at once
//   task    a power of two of consecutive groups, which one warp reduces to a partial result
//   stack   the warp's memory for the subtrees of its task that are not yet joined, each a partial result

typedef rj_u64 rj_cell;

template <class T> RJ_INLINE rj_cell rj_to_cell(T number) {
    rj_cell cell = 0;
    memcpy(&cell, &number, sizeof number);
    return cell;
}

template <class T> RJ_INLINE T rj_from_cell(rj_cell cell) {
    T number;
    memcpy(&number, &cell, sizeof number);
    return number;
}

// The rules of `combine.cu` for cells, whose `kind` is a position in the list. A list of one costs no test.
template <class Kind, class... Rest> struct rj_kinds<Kind, Rest...> {
    typedef typename Kind::T T;

    template <rj_work OP> static RJ_INLINE rj_cell identity(int kind) {
        if constexpr (sizeof...(Rest) > 0) {
            if (kind > 0) return rj_kinds<Rest...>::template identity<OP>(kind - 1);
        }
        return rj_to_cell<T>(Kind::template identity<OP>());
    }

    template <rj_work OP> static RJ_INLINE rj_cell combine(int kind, rj_cell a, rj_cell b) {
        if constexpr (sizeof...(Rest) > 0) {
            if (kind > 0) return rj_kinds<Rest...>::template combine<OP>(kind - 1, a, b);
        }
        return rj_to_cell<T>(Kind::template combine<OP>(rj_from_cell<T>(a), rj_from_cell<T>(b)));
    }
};

// A thread block is one warp.
RJ_INLINE rj_u32 rj_lane() { return threadIdx.x; }

// The position of the lowest bit that is set.
RJ_INLINE rj_u32 rj_lowest_bit(rj_u32 bits) { return __ffs(bits) - 1; }

template <class Kinds, rj_work OP> struct rj_warp_tree {
    // Emitted numbers wait in shared memory, in a *line* for each cell, until each thread can reduce one line.
    // With this padding, threads that each load a pair of cells from their own line use different banks.
    static constexpr int PITCH = RJ_WARP + 2;

    // What a warp's threads share. Being here, it takes no registers from the row function.
    struct Shared {
        alignas(16) rj_cell lines[RJ_WARP][PITCH];
        rj_cell* stack;
        // The task's partial result, and the cells in that.
        rj_cell* partial;
        rj_u32 width;
        // The current group: its number in the task, its rows, and where its partial result goes.
        rj_u32 group;
        rj_u32 rows;
        rj_cell* to;

        RJ_INLINE rj_cell* in_stack(rj_u32 position) const { return stack + (rj_u64)position * width; }
    };

    // The lines that are in use, and which cell is in the line that this thread will reduce.
    rj_u32 lines = 0;
    rj_u32 own_cell = 0;
    int own_kind = 0;

    static RJ_INLINE Shared& shared() {
        __shared__ Shared warp;
        return warp;
    }

    static RJ_INLINE rj_cell identity(int kind) { return Kinds::template identity<OP>(kind); }
    static RJ_INLINE rj_cell combine(int kind, rj_cell a, rj_cell b) { return Kinds::template combine<OP>(kind, a, b); }

    // Reduces N neighbours, a power of two.
    template <int N> static RJ_INLINE rj_cell combine_all(int kind, const rj_cell* cells) {
        if constexpr (N == 1) {
            return cells[0];
        } else {
            return combine(kind, combine_all<N / 2>(kind, cells), combine_all<N / 2>(kind, cells + N / 2));
        }
    }

    // Reduces the first `count` of N neighbours in memory, which are `pitch` apart.
    template <int N> static RJ_INLINE rj_cell join(int kind, const rj_cell* first, rj_u64 pitch, rj_u32 count) {
        rj_cell children[N];
#pragma unroll
        for (rj_u32 child = 0; child < N; ++child) children[child] = child < count ? first[child * pitch] : identity(kind);
        return combine_all<N>(kind, children);
    }

    // Makes room for so many lines. A long run starts from the first, so that the compiler knows all its addresses.
    RJ_INLINE void reserve(rj_u32 count) {
        if (count > RJ_WARP / 2 || lines + count > RJ_WARP) flush();
    }

    // Takes each row's number for one cell. All the warp's threads call this together, with the same cell.
    RJ_INLINE void emit(int kind, rj_u32 cell, rj_cell number) {
        shared().lines[lines][rj_lane()] = number;
        if (rj_lane() == lines) {
            own_cell = cell;
            own_kind = kind;
        }
        ++lines;
    }

    RJ_INLINE void flush() {
        if (lines > 0) reduce_lines(own_cell, own_kind);
        lines = 0;
    }

    // Reduces each line over the group's rows.
    RJ_INLINE void reduce_lines(rj_u32 cell, int kind) const {
        __syncwarp();
        Shared& warp = shared();
        if (rj_lane() < lines) {
            rj_cell* const line = warp.lines[rj_lane()];
#pragma unroll 1
            for (rj_u32 row = warp.rows; row < RJ_WARP; ++row) line[row] = identity(kind);
            rj_cell pairs[RJ_WARP / 2];
#pragma unroll
            for (int pair = 0; pair < RJ_WARP / 2; ++pair) {
                const ulonglong2 both = ((const ulonglong2*)line)[pair];
                pairs[pair] = combine(kind, both.x, both.y);
            }
            warp.to[cell] = combine_all<RJ_WARP / 2>(kind, pairs);
        }
        __syncwarp();
    }
};

// The sink whose numbers are reduced over the warp's rows.
template <class Tree, class T> struct rj_reducing_sink {
    Tree& tree;
    int kind;
    rj_u32 first_cell;

    RJ_INLINE void reserve(rj_u32 count) const { tree.reserve(count); }

    RJ_INLINE void emit(rj_u64 position, T number) const {
        tree.emit(kind, first_cell + (rj_u32)position, rj_to_cell(number));
    }
};

// The sums of an output whose rows choose their own positions. Each number costs O(1), however wide the output is.
//
// Each cell has a binary counter of its own, over the rows of the task. Its latest row's number is in the partial result.
// The stack has its `Progress`, and then a subtree of earlier rows for each level of the tree.
template <class Tree> struct rj_sparse_sums {
    struct Progress {
        rj_u32 latest_row;
        // A bit for each level that holds a subtree.
        rj_u32 levels;
    };

    int kind;
    rj_u32 first_cell;

    RJ_INLINE rj_cell* latest() const { return Tree::shared().partial + first_cell; }
    RJ_INLINE rj_cell* progress() const { return Tree::shared().in_stack(0) + first_cell; }
    RJ_INLINE rj_cell* subtrees() const { return Tree::shared().in_stack(1) + first_cell; }

    // Joins a cell's number with its subtrees at the levels whose bits are set.
    RJ_INLINE rj_cell join_levels(const rj_cell* subtrees, rj_u32 levels, rj_cell number) const {
        const rj_u64 pitch = Tree::shared().width;
#pragma unroll 1
        for (; levels != 0; levels &= levels - 1) number = Tree::combine(kind, subtrees[rj_lowest_bit(levels) * pitch], number);
        return number;
    }

    // Starts a task, as if its first row had given zeros.
    RJ_INLINE void clear(rj_u32 count) const {
        rj_cell* const latest = this->latest();
        rj_cell* const progress = this->progress();
        for (rj_u64 position = rj_lane(); position < count; position += RJ_WARP) latest[position] = progress[position] = 0;
    }

    // Ends a task.
    RJ_INLINE void fold(rj_u32 count) const {
        rj_cell* const latest = this->latest();
        const rj_cell* const progress = this->progress();
        const rj_cell* const subtrees = this->subtrees();
        // Few cells may have subtrees, so a thread looks at many at once, and then visits only those.
        constexpr rj_u32 AT_ONCE = 16;
#pragma unroll 1
        for (rj_u64 start = rj_lane(); start < count; start += AT_ONCE * RJ_WARP) {
            rj_u32 unfolded = 0;
#pragma unroll
            for (rj_u32 i = 0; i < AT_ONCE; ++i) {
                const rj_u64 position = start + i * RJ_WARP;
                const rj_cell own = position < count ? progress[position] : 0;
                unfolded |= (rj_u32)(rj_from_cell<Progress>(own).levels != 0) << i;
            }
            for (; unfolded != 0; unfolded &= unfolded - 1) {
                const rj_u64 position = start + rj_lowest_bit(unfolded) * RJ_WARP;
                const rj_u32 levels = rj_from_cell<Progress>(progress[position]).levels;
                latest[position] = join_levels(subtrees + position, levels, latest[position]);
            }
        }
    }

    // Adds the logs of a group's rows, as one list in the order of the rows. This thread's has `length` entries, each a
    // position and then a number, and the threads' cells are interleaved.
    __device__ __noinline__ void add_logs(const rj_cell* log, rj_u64 length) const {
        typename Tree::Shared& warp = Tree::shared();
        // Each row's start in the list, and then for RJ_WARP entries at a time their positions, numbers and rows.
        rj_cell* const starts = warp.lines[0];
        rj_cell* const positions = warp.lines[1];
        rj_cell* const numbers = warp.lines[2];
        rj_cell* const rows = warp.lines[3];

        rj_u64 end = length;
        for (rj_u32 distance = 1; distance < RJ_WARP; distance *= 2) {
            const rj_u64 before = __shfl_up_sync(RJ_WHOLE_WARP, end, distance);
            if (rj_lane() >= distance) end += before;
        }
        starts[rj_lane()] = end - length;
        const rj_u64 total = __shfl_sync(RJ_WHOLE_WARP, end, RJ_WARP - 1);
        __syncwarp();

        for (rj_u64 first = 0; first < total; first += RJ_WARP) {
            const rj_u32 count = (rj_u32)min(total - first, (rj_u64)RJ_WARP);
            if (rj_lane() < count) {
                const rj_u64 index = first + rj_lane();
                rj_u32 row = 0;
                for (rj_u32 step = RJ_WARP / 2; step > 0; step /= 2) row += starts[row + step] <= index ? step : 0;
                const rj_cell* const entry = log - rj_lane() + row + (index - starts[row]) * 2 * RJ_WARP;
                positions[rj_lane()] = entry[0];
                numbers[rj_lane()] = entry[RJ_WARP];
                rows[rj_lane()] = warp.group * RJ_WARP + row;
            }
            __syncwarp();
            if (rj_lane() < count) {
                // The first thread with a position adds all the entries that have it.
                const rj_u64 position = positions[rj_lane()];
                rj_u32 alike = 0;
                for (rj_u32 other = 0; other < count; ++other) alike |= (rj_u32)(positions[other] == position) << other;
                if (rj_lowest_bit(alike) == rj_lane()) add_entries(position, alike, numbers, rows);
            }
            __syncwarp();
        }
    }

    // Adds to one position the entries whose bits are set.
    RJ_INLINE void add_entries(rj_u64 position, rj_u32 entries, const rj_cell* numbers, const rj_cell* rows) const {
        const rj_u64 pitch = Tree::shared().width;
        rj_cell* const subtrees = this->subtrees() + position;
        Progress own = rj_from_cell<Progress>(progress()[position]);
        rj_cell number = latest()[position];
        for (; entries != 0; entries &= entries - 1) {
            const rj_u32 entry = rj_lowest_bit(entries);
            const rj_u32 row = (rj_u32)rows[entry];
            // Zeros add nothing, so a cell's first number needs no subtree before it.
            if (own.levels == 0 && number == 0) own.latest_row = row;
            if (row == own.latest_row) {
                number = Tree::combine(kind, number, numbers[entry]);
                continue;
            }
            // The two rows' paths in the tree part at this level, so all below it is complete.
            const rj_u32 level = RJ_WARP - 1 - __clz(row ^ own.latest_row);
            const rj_u32 below = own.levels & ((1u << level) - 1);
            subtrees[level * pitch] = join_levels(subtrees, below, number);
            own = {row, (own.levels - below) | 1u << level};
            number = numbers[entry];
        }
        progress()[position] = rj_to_cell(own);
        latest()[position] = number;
    }
};

// The sink for those sums. It logs a row's numbers in its scratch memory, and the warp adds them when its rows have ended.
template <class Tree, class T> struct rj_logging_sink {
    Tree& tree;
    rj_sparse_sums<Tree> sums;
    rj_cell* log;
    // It is 0 for a thread that repeats another's row. A row that would pass it is short, and so void.
    rj_u64 capacity;
    rj_u64 length;

    RJ_INLINE void start() { length = 0; }

    RJ_INLINE void scatter(rj_u64 position, T number) {
        if (length == capacity) return;
        log[length * 2 * RJ_WARP] = position;
        log[length * 2 * RJ_WARP + RJ_WARP] = rj_to_cell(number);
        ++length;
    }

    RJ_INLINE void finish() const {
        // The logs go through the shared memory in which emitted numbers wait.
        tree.flush();
        rj_sparse_sums<Tree>(sums).add_logs(log, length);
    }
};

#endif
