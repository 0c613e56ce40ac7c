// One model, as `pass.cu` takes it.
struct rj_model {
    typedef /*@job*/ Job;
    typedef rj_/*@tile_owner*/_tiles<rj_model> Tiles;

    // How the leaves are spread over thread blocks, and a leaf's rows over steps.
    static constexpr int THREADS = /*@threads*/;
    static constexpr int LEAST_BLOCKS = /*@least_blocks*/;
    static constexpr int LEAVES_PER_BLOCK = /*@leaves_per_block*/;
    static constexpr int BLOCKS_PER_LEAF = /*@blocks_per_leaf*/;
    static constexpr int LEAF_THREADS = /*@leaf_threads*/;
    static constexpr int LEAF_ROWS = /*@leaf_rows*/;
    static constexpr int STEP_ROWS = /*@step_rows*/;
    static constexpr int ROW_THREADS = /*@row_threads*/;

    // The tiles of one leaf: their side, their number, how many each warp has, and whether any product has a weight.
    static constexpr int EDGE = /*@edge*/;
    static constexpr int TILES = /*@tiles*/;
    static constexpr int WARP_TILES = /*@warp_tiles*/;
    static constexpr int WEIGHTED = /*@weighted*/;

    // Shared memory holds STAGES steps. A staged row is the design matrices' columns, and then its derived numbers.
    static constexpr int STAGES = /*@stages*/;
    static constexpr int STAGE_NUMBERS = /*@stage_numbers*/;
    static constexpr int COLUMNS = /*@columns*/;
    static constexpr int PITCH = /*@pitch*/;
    static constexpr int FIRST_DERIVED = /*@first_derived*/;
    static constexpr int DERIVED = /*@derived*/;

    // The kernel's inputs, the matrices and offsets, the program's variables, and the numbers of a row in registers.
    static constexpr int INPUTS = /*@inputs*/;
    static constexpr int SOURCES = /*@sources*/;
    static constexpr int VARIABLES = /*@variables*/;
    static constexpr int NUMBERS = /*@numbers*/;

    // Where an operand starts among those numbers, or -1 if it is data in memory.
    static RJ_INLINE int number(int operand) {
        constexpr int firsts[] = {/*@firsts*/};
        return firsts[operand];
    }

    // Its stride there, in bytes.
    static RJ_INLINE int stride(int operand, int axis) {
        constexpr int strides[][/*@rank*/] = {/*@strides*/};
        return strides[operand][axis];
    }

    // Starts to copy a step's rows of each design matrix to shared memory.
    template <class Pass> static RJ_INLINE void copy(const Pass& pass, rj_u32 step, double* stage) {
        /*@copy*/
    }

    // Reads a row's offsets.
    template <class Pass, class Row> static RJ_INLINE void fetch(const Pass& pass, Row& row, rj_i64 number) {
        /*@fetch*/
    }

    // Forms a row's variables, and their steps along the direction.
    template <class Pass, class Row> static RJ_INLINE void form(const Pass& pass, Row& row, const double* staged) {
        /*@form*/
    }

    // Gives the numbers that follow the matrices' columns in a staged row.
    template <class Row> static RJ_INLINE void derive(const Row& row, double* derived) {
        /*@derive*/
    }
};

extern "C" __global__ void __launch_bounds__(rj_model::THREADS, rj_model::LEAST_BLOCKS)
rj_model_pass(const rj_pass<rj_model> launch) {
    launch.run();
}
