#ifndef ROWJET_TILES
#define ROWJET_TILES

// The sums of products in a model's pass. For each row that is staged in shared memory, every running sum takes
//
//     sum = fma(row[left], row[weight] * row[right], sum)
//
// A *tile* is a square of running sums, for neighbouring left and right columns and one weight, held in registers. The two
// structs below give the same bits: in one each thread has a tile, and in the other each warp has a few. Both have:
//
// - `swizzle`, which says where a column goes in a staged row so that neighbouring threads read different memory banks;
// - a constructor, given the thread's number among those that sum the same rows;
// - `accumulate`, which adds the staged rows of one step;
// - `store`, which writes the running sums tile by tile, each tile in row-major order.

struct rj_tile {
    // Its first left column, its first right column, and the column of its weight.
    rj_u32 left;
    rj_u32 right;
    rj_u32 weight;
    // How many of its left columns are wanted.
    rj_u32 height;
};

// Each thread has one tile.
template <class Model> struct rj_thread_tiles {
    static constexpr rj_u32 EDGE = Model::EDGE;
    rj_u32 tile;
    // Where the tile's columns start in a staged row.
    rj_u32 left;
    rj_u32 right;
    rj_u32 weight;
    double sums[EDGE][EDGE] = {};

    // Columns are loaded in pairs, and neighbouring threads load the same pair of neighbouring groups of EDGE columns. To
    // put those in different banks, a staged row holds the first pair of every group, then every second pair, and so on.
    static RJ_INLINE constexpr rj_u32 swizzle(rj_u32 column) {
        const rj_u32 pair = column % EDGE / 2;
        const rj_u32 group = column / EDGE;
        return pair * (2 * Model::COLUMNS / EDGE) + group * 2 + column % 2;
    }

    RJ_INLINE rj_thread_tiles(const rj_tile* tiles, rj_u32 thread) : tile(thread) {
        const rj_tile own = tiles[min(tile, Model::TILES - 1u)];
        left = swizzle(own.left);
        right = swizzle(own.right);
        weight = swizzle(own.weight);
    }

    RJ_INLINE void accumulate(const double* rows) {
        if (tile >= Model::TILES) return;
#pragma unroll(EDGE == 8 ? 1 : 4)
        for (rj_u32 row = 0; row < Model::STEP_ROWS; ++row, rows += Model::PITCH) {
            double2 lefts[EDGE / 2];
            double2 rights[EDGE / 2];
#pragma unroll
            for (rj_u32 pair = 0; pair < EDGE / 2; ++pair) {
                lefts[pair] = *(const double2*)(rows + left + swizzle(2 * pair));
                rights[pair] = *(const double2*)(rows + right + swizzle(2 * pair));
            }
#pragma unroll
            for (rj_u32 j = 0; j < EDGE; ++j) {
                const double plain = j % 2 ? rights[j / 2].y : rights[j / 2].x;
                const double scaled = Model::WEIGHTED ? __dmul_rn(rows[weight], plain) : plain;
#pragma unroll
                for (rj_u32 i = 0; i < EDGE; ++i) {
                    sums[i][j] = __fma_rn(i % 2 ? lefts[i / 2].y : lefts[i / 2].x, scaled, sums[i][j]);
                }
            }
        }
    }

    RJ_INLINE void store(const rj_tile*, double* running_sums) const {
        if (tile >= Model::TILES) return;
#pragma unroll
        for (rj_u32 at = 0; at < EDGE * EDGE; at += 2) {
            const rj_u32 i = at / EDGE;
            const rj_u32 j = at % EDGE;
            *(double2*)(running_sums + tile * (EDGE * EDGE) + at) = make_double2(sums[i][j], sums[i][j + 1]);
        }
    }
};

// How a warp adds four rows at a time to a square of running sums, on the FP64 tensor cores.
//
// NVIDIA documents each step of `mma` on doubles as an fma, but not their order. On compute capability 9.0 it is from the
// first row to the last, which the tests check; so no other GPU is given these.
struct rj_tensor_cores {
    // One `mma.m16n8k4` adds 4 rows to 16 by 8 sums, of which each thread holds 4. A tile takes two of them: one for its
    // even right columns, and one for its odd ones.
    static constexpr rj_u32 EDGE = 16;
    static constexpr rj_u32 MMA_ROWS = 4;
    static constexpr rj_u32 MMA_SUMS = 4;

    // A warp is eight *quads* of neighbouring threads. A quad loads one pair of a tile's columns, each thread from its own
    // row. This gives the pair's first column, which alternates between the tile's halves to avoid bank conflicts.
    static RJ_INLINE rj_u32 pair_of(rj_u32 quad) { return quad % 2 * (EDGE / 2) + quad / 2 * 2; }

    static RJ_INLINE void multiply_add(double (&sums)[MMA_SUMS], double2 left, double right) {
        asm volatile("mma.sync.aligned.m16n8k4.row.col.f64.f64.f64.f64 {%0, %1, %2, %3}, {%4, %5}, {%6}, {%0, %1, %2, %3};"
            : "+d"(sums[0]), "+d"(sums[1]), "+d"(sums[2]), "+d"(sums[3])
            : "d"(left.x), "d"(left.y), "d"(right));
    }
};

// Each warp has a few tiles, on the tensor cores.
template <class Model> struct rj_warp_tiles : rj_tensor_cores {
    static constexpr rj_u32 COUNT = Model::WARP_TILES;

    // The warp's first tile.
    rj_u32 first;
    // For each tile, where this thread loads from among MMA_ROWS staged rows.
    rj_u32 lefts[COUNT];
    rj_u32 rights[COUNT];
    rj_u32 weights[COUNT];
    // By tile, by the parity of the right column, and then as `mma` has them.
    double sums[COUNT][2][MMA_SUMS] = {};

    static RJ_INLINE constexpr rj_u32 swizzle(rj_u32 column) { return column; }

    RJ_INLINE rj_warp_tiles(const rj_tile* tiles, rj_u32 thread) : first(thread / RJ_WARP * COUNT) {
        const rj_u32 row = thread % MMA_ROWS * Model::PITCH;
        const rj_u32 pair = row + pair_of(thread % RJ_WARP / MMA_ROWS);
#pragma unroll
        for (rj_u32 tile = 0; tile < COUNT; ++tile) {
            const rj_tile own = tiles[min(first + tile, Model::TILES - 1u)];
            lefts[tile] = pair + own.left;
            rights[tile] = pair + own.right;
            weights[tile] = row + own.weight;
        }
    }

    RJ_INLINE void accumulate(const double* rows) {
        if (first >= Model::TILES) return;
#pragma unroll(COUNT > 4 ? 1 : 2)
        for (rj_u32 row = 0; row < Model::STEP_ROWS; row += MMA_ROWS, rows += MMA_ROWS * Model::PITCH) {
#pragma unroll
            for (rj_u32 tile = 0; tile < COUNT; ++tile) {
                const double2 left = *(const double2*)(rows + lefts[tile]);
                const double2 right = *(const double2*)(rows + rights[tile]);
                multiply_add(sums[tile][0], left, __dmul_rn(rows[weights[tile]], right.x));
                multiply_add(sums[tile][1], left, __dmul_rn(rows[weights[tile]], right.y));
            }
        }
    }

    // A thread's sums are for the left columns that its own quad loaded, and for two pairs of right columns.
    RJ_INLINE void store(const rj_tile* tiles, double* running_sums) const {
#pragma unroll
        for (rj_u32 tile = 0; tile < COUNT; ++tile) {
            const rj_u32 height = first + tile < Model::TILES ? tiles[first + tile].height : 0;
#pragma unroll
            for (rj_u32 at = 0; at < MMA_SUMS; ++at) {
                const rj_u32 i = pair_of(threadIdx.x % RJ_WARP / MMA_ROWS) + at / 2;
                const rj_u32 j = pair_of(threadIdx.x % MMA_ROWS * 2 + at % 2);
                const double2 pair = make_double2(sums[tile][0][at], sums[tile][1][at]);
                if (i < height) *(double2*)(running_sums + (first + tile) * (EDGE * EDGE) + i * EDGE + j) = pair;
            }
        }
    }
};

#endif
