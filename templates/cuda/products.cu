// The second launch of a *split* pass, which sums the products within each leaf as a blocked matrix product.
//
// The launch before it left each row's derived numbers in memory, as one more matrix. Each warp here has one tile of EDGE by
// EDGE running sums, and a thread block's tiles are neighbours. So it stages only the few columns that they multiply.
//
// A *side* is the EDGE left or right columns of a tile. A *panel* is PANEL of them, which all come from one matrix.
struct rj_products : rj_tensor_cores {
    // The design matrices, and then the derived numbers.
    static constexpr rj_u32 MATRICES = /*@matrices*/;
    static constexpr rj_copying WAY = /*@way*/;
    static constexpr rj_u32 LEAF_ROWS = /*@leaf_rows*/;
    static constexpr rj_u32 WARPS = /*@warps*/;
    static constexpr rj_u32 SIDES = /*@sides*/;
    static constexpr rj_u32 PANEL = /*@panel*/;
    // Shared memory has STAGES stages. Each has STEP_ROWS rows that are PITCH numbers apart, and then each warp's weights.
    static constexpr rj_u32 STAGES = /*@stages*/;
    static constexpr rj_u32 STEP_ROWS = /*@step_rows*/;
    static constexpr rj_u32 PITCH = /*@pitch*/;
    static constexpr rj_u32 STAGE_NUMBERS = STEP_ROWS * (PITCH + WARPS);

    // A tile is two by two of the squares that the tensor cores take.
    static constexpr rj_u32 SQUARE = rj_tensor_cores::EDGE;
    static constexpr rj_u32 EDGE = 2 * SQUARE;
    static constexpr rj_u32 PANELS = SIDES * EDGE / PANEL;
    static constexpr rj_u32 TURNS = STEP_ROWS / MMA_ROWS;
    static_assert(PANELS == 2 * WARPS && TURNS == PANEL && STEP_ROWS == RJ_WARP, "how a `Copier` shares out its work");

    struct Panel {
        rj_u32 matrix;
        rj_u32 column;
        // How many of its columns exist.
        rj_u32 width;
    };

    struct Tile {
        // Its number among the leaf's tiles.
        rj_u32 number;
        // Where its sides start in a staged row.
        rj_u32 left;
        rj_u32 right;
        // Its weight's column among the derived numbers.
        rj_u32 weight;
        // Bit 2i + j says whether the square i down and j across is wanted.
        rj_u32 squares;
    };

    // The work of one thread block, in any leaf.
    struct Block {
        Panel panels[PANELS];
        Tile tiles[WARPS];
    };

    rj_u64 rows;
    rj_u64 blocks_per_leaf;
    rj_u64 tiles_per_leaf;
    rj_bound_array matrices[MATRICES];
    const Block* blocks;
    // The result: for each leaf, the running sums of each tile, in column-major order.
    double* running_sums;

    static RJ_INLINE rj_u32 lane() { return threadIdx.x % RJ_WARP; }
    static RJ_INLINE rj_u32 warp() { return threadIdx.x / RJ_WARP; }

    RJ_INLINE void run() const {
        extern __shared__ double2 rj_staged[];
        const auto stage = [](rj_u32 step) { return (double*)rj_staged + step % STAGES * STAGE_NUMBERS; };
        const rj_u32 leaf = blockIdx.x / (rj_u32)blocks_per_leaf;
        const Block& block = blocks[blockIdx.x % (rj_u32)blocks_per_leaf];
        const rj_i64 first_row = (rj_i64)leaf * LEAF_ROWS;
        const int leaf_rows = (int)min(rows - first_row, (rj_u64)LEAF_ROWS);
        const rj_u32 steps = (leaf_rows + STEP_ROWS - 1) / STEP_ROWS;
        const Tile tile = block.tiles[warp()];
        Copier copier(*this, block, first_row, leaf_rows);

        for (rj_u32 step = 0; step + 1 < STAGES; ++step) {
            for (rj_u32 turn = 0; turn < TURNS; ++turn) copier.copy(turn, stage(step));
            copier.end_step(stage(step));
        }
        Sums sums = {};
#pragma unroll 1
        for (rj_u32 step = 0; step < steps; ++step) {
            rj_finish_groups<STAGES - 2>();
            const double* const full = stage(step);
            double* const empty = stage(step + STAGES - 1);
            switch (tile.squares) {
                case ALL_SQUARES: take_step<ALL_SQUARES>(tile, full, sums, copier, empty); break;
                case UPPER_TRIANGLE: take_step<UPPER_TRIANGLE>(tile, full, sums, copier, empty); break;
                case LEFT_SQUARES: take_step<LEFT_SQUARES>(tile, full, sums, copier, empty); break;
                case NO_SQUARES: take_step<NO_SQUARES>(tile, full, sums, copier, empty); break;
                default: take_step<TOP_SQUARES>(tile, full, sums, copier, empty);
            }
        }
        rj_finish_groups<0>();
        store(tile, sums, running_sums + (leaf * tiles_per_leaf + tile.number) * (EDGE * EDGE));
    }

    // The sets of squares that a tile can want, apart from the first square alone.
    static constexpr rj_u32 ALL_SQUARES = 0b1111;
    static constexpr rj_u32 UPPER_TRIANGLE = 0b1011;
    static constexpr rj_u32 LEFT_SQUARES = 0b0101;
    static constexpr rj_u32 TOP_SQUARES = 0b0011;
    static constexpr rj_u32 NO_SQUARES = 0;

    // By square, by the parity of the right column, and then as `mma` has them.
    typedef double Sums[4][2][MMA_SUMS];

    // Where this warp's weights are in a stage.
    static RJ_INLINE rj_u32 own_weights() { return STEP_ROWS * (PITCH + warp()); }

    // One thread's part in filling the stages. A warp copies two panels and its own weights.
    //
    // It copies a little in each *turn* of a step, since a burst of copies would hold up the loads of the products. A turn
    // takes the next rows of both panels, or their next column if they are copied downwards.
    struct Copier {
        static constexpr rj_u32 UNIT = WAY == RJ_ACROSS_PAIRS ? 2 : 1;
        static constexpr rj_u32 THREADS_ACROSS = WAY == RJ_DOWN ? 2 : 2 * PANEL / UNIT;
        static constexpr rj_u32 THREADS_DOWN = RJ_WARP / THREADS_ACROSS;
        static constexpr rj_u32 TURN_ROWS = WAY == RJ_DOWN ? STEP_ROWS : MMA_ROWS;

        static RJ_INLINE rj_u32 own_row() { return WAY == RJ_DOWN ? lane() % THREADS_DOWN : lane() / THREADS_ACROSS; }
        static RJ_INLINE rj_u32 own_column() {
            return warp() * 2 * PANEL + (WAY == RJ_DOWN ? lane() / THREADS_DOWN * PANEL : lane() % THREADS_ACROSS * UNIT);
        }

        // From this thread's first number in the next step.
        rj_bound_array array;
        const char* weight;
        rj_i64 weight_down;
        // The columns that exist from its own on, and the rows that exist from the next step on.
        int columns;
        int rows;

        RJ_INLINE Copier(const rj_products& launch, const Block& block, rj_i64 first_row, int leaf_rows) : rows(leaf_rows) {
            const Panel panel = block.panels[own_column() / PANEL];
            array = launch.matrices[0];
#pragma unroll
            for (rj_u32 matrix = 1; matrix < MATRICES; ++matrix) {
                if (matrix == panel.matrix) array = launch.matrices[matrix];
            }
            array.first += (first_row + own_row()) * array.down + (panel.column + own_column() % PANEL) * array.across;
            columns = (int)panel.width - (int)(own_column() % PANEL);
            const rj_bound_array derived = launch.matrices[MATRICES - 1];
            weight = derived.first + (first_row + lane()) * derived.down + block.tiles[warp()].weight * sizeof(double);
            weight_down = derived.down;
        }

        // Rows past the last are zeros, which change no sum.
        RJ_INLINE void copy(rj_u32 turn, double* stage) const {
            const rj_u32 column = WAY == RJ_DOWN ? turn : 0;
#pragma unroll
            for (rj_u32 done = 0; done < TURN_ROWS; done += THREADS_DOWN) {
                const rj_u32 row = done + (WAY == RJ_DOWN ? 0 : turn * TURN_ROWS);
                double* const to = stage + (own_row() * PITCH + own_column()) + (row * PITCH + column);
                const char* const from = array.first + row * array.down + column * array.across;
                if ((int)column < columns) rj_start_copy<UNIT>(to, from, (int)(own_row() + row) < rows);
            }
        }

        RJ_INLINE void end_step(double* stage) {
            rj_start_copy<1>(stage + own_weights() + lane(), weight, (int)lane() < rows);
            rj_close_group();
            array.first += STEP_ROWS * array.down;
            weight += STEP_ROWS * weight_down;
            rows -= STEP_ROWS;
        }
    };

    // Adds the products of one stage, while another is filled.
    template <rj_u32 SQUARES>
    static RJ_INLINE void take_step(Tile tile, const double* full, Sums& sums, Copier& copier, double* empty) {
        const double* const pairs = full + lane() % MMA_ROWS * PITCH + pair_of(lane() / MMA_ROWS);
        const double* const weights = full + own_weights() + lane() % MMA_ROWS;
#pragma unroll
        for (rj_u32 turn = 0; turn < TURNS; ++turn) {
            const rj_u32 row = turn * MMA_ROWS;
#pragma unroll
            for (rj_u32 square = 0; square < 4; ++square) {
                if ((SQUARES >> square & 1) == 0) continue;
                const double2 left = *(const double2*)(pairs + tile.left + (row * PITCH + square / 2 * SQUARE));
                const double2 right = *(const double2*)(pairs + tile.right + (row * PITCH + square % 2 * SQUARE));
                multiply_add(sums[square][0], left, __dmul_rn(weights[row], right.x));
                multiply_add(sums[square][1], left, __dmul_rn(weights[row], right.y));
            }
            copier.copy(turn, empty);
        }
        copier.end_step(empty);
    }

    // A thread's sums are for the pair of left columns that its own quad loaded, and for two pairs of right columns.
    static RJ_INLINE void store(Tile tile, const Sums& sums, double* to) {
#pragma unroll
        for (rj_u32 square = 0; square < 4; ++square) {
            if ((tile.squares >> square & 1) == 0) continue;
            const rj_u32 i = square / 2 * SQUARE + pair_of(lane() / MMA_ROWS);
#pragma unroll
            for (rj_u32 at = 0; at < MMA_SUMS; ++at) {
                const rj_u32 pair = at / 2;
                const rj_u32 parity = at % 2;
                const rj_u32 j = square % 2 * SQUARE + pair_of(lane() % MMA_ROWS * 2 + pair) + parity;
                const double* const own = sums[square][parity];
                *(double2*)(to + j * EDGE + i) = make_double2(own[pair], own[pair + 2]);
            }
        }
    }
};

extern "C" __global__ void __launch_bounds__(rj_products::WARPS * RJ_WARP, 1) rj_model_products(const rj_products launch) {
    launch.run();
}
