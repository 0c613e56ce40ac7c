// The job with which `grid.cu` adds up the leaves of a model's pass. A leaf is a fixed number of consecutive rows.
//
// The job's matrix has a row for each leaf, and a column for each entry of the result: the value, and each number of the
// gradient and the Hessian. The launch before this one left each leaf's running sums in memory, tile by tile. An element
// of the matrix is the total of the running sums that belong to its entry, in the order listed and starting from +0.
struct rj_leaves {
    static constexpr int STEPS = 8;
    static constexpr bool HAS_SCRATCH = false;

    // The operands, which `grid.cu` knows by number.
    static constexpr int RUNNING_SUMS = 0;
    static constexpr int RESULT = 1;
    static constexpr int OPERANDS = 2;

    struct Arguments {
        const double* running_sums;
        // Entry e takes each leaf's running sums at `positions[starts[e]..starts[e + 1]]`.
        const rj_u32* starts;
        const rj_u32* positions;
        double* result;
    };

    // An element's range of `positions`. Most have one running sum, so the first is loaded here, where `grid.cu` keeps
    // the loads of several elements in flight together.
    struct Row {
        rj_u32 start;
        rj_u32 end;
        double first;
    };

    struct Total {
        rj_values<rj_real<double>> sum;
        template <class Visit> RJ_INLINE void rj_each(const Total& other, Visit visit) { sum.each(other.sum, visit); }
    };

    template <class At> static RJ_INLINE double running_sum(const Arguments& arguments, const At& at, rj_u32 index) {
        return at.locate(arguments.running_sums, RUNNING_SUMS)[arguments.positions[index]];
    }

    template <class At> static RJ_INLINE void load(const Arguments& arguments, const At& at, Row& row) {
        row.start = arguments.starts[at.column];
        row.end = arguments.starts[at.column + 1];
        row.first = row.start < row.end ? running_sum(arguments, at, row.start) : 0.0;
    }

    // Returns 0, which means that the element is not refused.
    template <class At, class Sinks>
    static RJ_INLINE rj_u32 compute(const Arguments& arguments, const At& at, Row& row, Total& total, const Sinks&) {
        double sum = __dadd_rn(0.0, row.first);
#pragma unroll 1
        for (rj_u32 index = row.start + 1; index < row.end; ++index) {
            sum = __dadd_rn(sum, running_sum(arguments, at, index));
        }
        total.sum.numbers[0] = sum;
        return 0;
    }

    template <class At> static RJ_INLINE void update(const Arguments&, const At&, const Row&) {}

    template <class At> static RJ_INLINE void store(const Arguments& arguments, const At& at, const Total& total) {
        total.sum.store(at.locate(arguments.result, RESULT));
    }
};
