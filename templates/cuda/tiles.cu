#ifndef ROWJET_TILES
#define ROWJET_TILES

// Two ways to continue a leaf's sums of products, `sum = fma(row[left], row[weight] * row[right], sum)`, over staged rows. They give
// the same bits. Each is made for one `lane` of the threads that share the leaf, and has a layout of the row that keeps
// neighbouring threads in different banks of shared memory.

// Its first left and right columns, its weight's column, and how many of its left columns are wanted.
struct rj_tile {
    rj_u32 left, right, weight, height;
};

// Each thread has one tile.
template <class Model> struct rj_thread_tiles {
    static constexpr rj_u32 EDGE = Model::EDGE;
    rj_u32 tile, left, right, weight;
    double sums[EDGE][EDGE] = {};

    // Neighbouring threads read the same pair of columns in neighbouring tiles. To put those in different banks, a staged
    // row holds the first pair of every tile's side, then the second pair of every one, and so on.
    static RJ_INLINE constexpr rj_u32 swizzle(rj_u32 column) {
        return column % EDGE / 2 * (2 * Model::COLUMNS / EDGE) + column / EDGE * 2 + column % 2;
    }

    RJ_INLINE rj_thread_tiles(const rj_tile* tiles, rj_u32 lane) : tile(lane) {
        const rj_tile own = tiles[min(tile, Model::TILES - 1u)];
        left = swizzle(own.left), right = swizzle(own.right), weight = swizzle(own.weight);
    }

    RJ_INLINE void accumulate(const double* rows) {
        if (tile >= Model::TILES) return;
#pragma unroll(EDGE == 8 ? 1 : 4)
        for (rj_u32 row = 0; row < Model::STEP_ROWS; ++row, rows += Model::PITCH) {
            double2 lefts[EDGE / 2], rights[EDGE / 2];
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

    RJ_INLINE void store(const rj_tile*, double* products) const {
        if (tile >= Model::TILES) return;
#pragma unroll
        for (rj_u32 at = 0; at < EDGE * EDGE; at += 2) {
            const rj_u32 i = at / EDGE, j = at % EDGE;
            *(double2*)(products + tile * (EDGE * EDGE) + at) = make_double2(sums[i][j], sums[i][j + 1]);
        }
    }
};

// Each warp has a few tiles of 16 by 16, and takes four rows at a time on the FP64 tensor cores.
//
// NVIDIA documents each step of `mma` on doubles as an fma, but not their order. On compute capability 9.0 it is from the
// first row to the last, which the tests check; so no other GPU is given these.
template <class Model> struct rj_warp_tiles {
    static constexpr rj_u32 COUNT = Model::WARP_TILES;
    rj_u32 first, lefts[COUNT], rights[COUNT], weights[COUNT];
    // By tile, by the parity of the right column, and then as `mma` has them.
    double sums[COUNT][2][4] = {};

    static RJ_INLINE constexpr rj_u32 swizzle(rj_u32 column) { return column; }

    // Four threads load one pair of columns, each from its own row.
    static RJ_INLINE rj_u32 pair_of(rj_u32 four) { return four % 2 * 8 + four / 2 * 2; }

    RJ_INLINE rj_warp_tiles(const rj_tile* tiles, rj_u32 lane) : first(lane / 32 * COUNT) {
        const rj_u32 row = lane % 4 * Model::PITCH, pair = row + pair_of(lane % 32 / 4);
#pragma unroll
        for (rj_u32 tile = 0; tile < COUNT; ++tile) {
            const rj_tile own = tiles[min(first + tile, Model::TILES - 1u)];
            lefts[tile] = pair + own.left, rights[tile] = pair + own.right, weights[tile] = row + own.weight;
        }
    }

    RJ_INLINE void accumulate(const double* rows) {
        if (first >= Model::TILES) return;
#pragma unroll(COUNT > 4 ? 1 : 2)
        for (rj_u32 row = 0; row < Model::STEP_ROWS; row += 4, rows += 4 * Model::PITCH) {
#pragma unroll
            for (rj_u32 tile = 0; tile < COUNT; ++tile) {
                const double2 left = *(const double2*)(rows + lefts[tile]), right = *(const double2*)(rows + rights[tile]);
                multiply_add(sums[tile][0], left, __dmul_rn(rows[weights[tile]], right.x));
                multiply_add(sums[tile][1], left, __dmul_rn(rows[weights[tile]], right.y));
            }
        }
    }

    static RJ_INLINE void multiply_add(double (&sums)[4], double2 left, double right) {
        asm volatile("mma.sync.aligned.m16n8k4.row.col.f64.f64.f64.f64 {%0, %1, %2, %3}, {%4, %5}, {%6}, {%0, %1, %2, %3};"
            : "+d"(sums[0]), "+d"(sums[1]), "+d"(sums[2]), "+d"(sums[3])
            : "d"(left.x), "d"(left.y), "d"(right));
    }

    RJ_INLINE void store(const rj_tile* tiles, double* products) const {
#pragma unroll
        for (rj_u32 tile = 0; tile < COUNT; ++tile) {
            const rj_u32 height = first + tile < Model::TILES ? tiles[first + tile].height : 0;
#pragma unroll
            for (rj_u32 at = 0; at < 4; ++at) {
                const rj_u32 i = pair_of(threadIdx.x % 32 / 4) + at / 2, j = pair_of(threadIdx.x % 4 * 2 + at % 2);
                const double2 pair = make_double2(sums[tile][0][at], sums[tile][1][at]);
                if (i < height) *(double2*)(products + (first + tile) * 256 + i * 16 + j) = pair;
            }
        }
    }
};

#endif
