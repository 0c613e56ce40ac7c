// One model's sizes and bindings, for the loops of `pass.cu`.
//
// A *leaf* is LEAF_ROWS consecutive rows, which are summed in order. A *step* copies STEP_ROWS of them to a *stage* in
// shared memory, and adds their products to running sums. Those are held in registers, in square *tiles*.
struct rj_model {
    typedef /*@job*/ Job;
    typedef rj_/*@tile_owner*/_tiles<rj_model> Tiles;

    // Whether the products are left to `products.cu`.
    static constexpr bool IS_SPLIT = /*@is_split*/;

    // The threads of a thread block, and the thread blocks that a multiprocessor must have registers for.
    static constexpr int THREADS = /*@threads*/;
    static constexpr int LEAST_BLOCKS = /*@least_blocks*/;
    // A thread block takes several leaves, or a leaf takes several thread blocks.
    static constexpr int LEAVES_PER_BLOCK = /*@leaves_per_block*/;
    static constexpr int BLOCKS_PER_LEAF = /*@blocks_per_leaf*/;
    // The threads of a thread block that hold the tiles of one leaf.
    static constexpr int LEAF_THREADS = /*@leaf_threads*/;
    static constexpr int LEAF_ROWS = /*@leaf_rows*/;
    static constexpr int STEP_ROWS = /*@step_rows*/;
    // The threads that form one row's linear predictors together.
    static constexpr int ROW_THREADS = /*@row_threads*/;

    // A leaf has TILES tiles of EDGE by EDGE running sums. On the tensor cores, each warp has WARP_TILES of them.
    static constexpr int EDGE = /*@edge*/;
    static constexpr int TILES = /*@tiles*/;
    static constexpr int WARP_TILES = /*@warp_tiles*/;
    // Whether any product has a weight other than 1.
    static constexpr int WEIGHTED = /*@weighted*/;

    // Shared memory has STAGES stages of STAGE_NUMBERS numbers. Rows of COLUMNS numbers are PITCH apart in a stage.
    static constexpr int STAGES = /*@stages*/;
    static constexpr int STAGE_NUMBERS = /*@stage_numbers*/;
    static constexpr int COLUMNS = /*@columns*/;
    static constexpr int PITCH = /*@pitch*/;
    // A staged row has the design matrices' columns, and from FIRST_DERIVED on, DERIVED numbers computed from the row.
    static constexpr int FIRST_DERIVED = /*@first_derived*/;
    static constexpr int DERIVED = /*@derived*/;

    // The inputs of the program's kernel.
    static constexpr int INPUTS = /*@inputs*/;
    // The design matrices and offsets.
    static constexpr int BOUND_ARRAYS = /*@bound_arrays*/;
    // The numbers that the program is differentiated by.
    static constexpr int VARIABLES = /*@variables*/;
    // The numbers of a row that are only ever in registers: the inputs that are variables, and the outputs.
    static constexpr int NUMBERS = /*@numbers*/;

    // Where an operand of the kernel starts among those numbers, or -1 if it is data in memory.
    static RJ_INLINE int first_number(int operand) {
        constexpr int firsts[] = {/*@firsts*/};
        return firsts[operand];
    }

    // An operand's stride among those numbers, in bytes.
    static RJ_INLINE int stride(int operand, int axis) {
        constexpr int strides[][/*@rank*/] = {/*@strides*/};
        return strides[operand][axis];
    }

    // Starts to copy a step's rows of each design matrix to shared memory.
    template <class Pass> static RJ_INLINE void copy(const Pass& pass, rj_u32 step, double* stage) {
        /*@copy*/
    }

    // Reads the offsets of the row with this number.
    template <class Pass, class Row> static RJ_INLINE void fetch(const Pass& pass, Row& row, rj_i64 number) {
        /*@fetch*/
    }

    // Forms a row's variables, and in a Hessian-vector product their derivatives along the direction.
    template <class Pass, class Row> static RJ_INLINE void form(const Pass& pass, Row& row, const double* staged) {
        /*@form*/
    }

    // Gives the numbers that follow the matrices' columns in a staged row.
    template <class Row> static RJ_INLINE void derive(const Row& row, double* derived) {
        /*@derive*/
    }
};

extern "C" __global__ void __launch_bounds__(rj_model::THREADS, rj_model::LEAST_BLOCKS)
rj_model_pass(const rj_parameter<rj_pass<rj_model>> launch) {
    launch.run();
}
