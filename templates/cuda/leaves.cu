// The grid job that adds up a model's leaves. Its matrix has a row for each leaf, and a column for each of the pass's sums.
//
// `pass.cu` has left the products of every tile for each leaf. An element of the matrix adds up those that belong to its
// sum, in the order listed and starting from +0.
struct rj_leaves {
    static constexpr int STEPS = 8, OPERANDS = 2;
    static constexpr bool HAS_SCRATCH = false;

    struct Arguments {
        const double* products;
        // Sum s takes the products numbered `numbers[starts[s]..starts[s + 1]]` in each leaf.
        const rj_u32 *starts, *numbers;
        double* sums;
    };

    // Most sums have just one product, so it is loaded early, together with those of the thread's other steps.
    struct Row {
        rj_u32 start, end;
        double first;
    };

    struct Total {
        rj_values<rj_real<double>> sum;
        template <class Visit> RJ_INLINE void rj_each(const Total& other, Visit visit) { sum.each(other.sum, visit); }
    };

    template <class At> static RJ_INLINE void load(const Arguments& arguments, const At& at, Row& row) {
        row.start = arguments.starts[at.column];
        row.end = arguments.starts[at.column + 1];
        row.first = row.start < row.end ? at.locate(arguments.products, 0)[arguments.numbers[row.start]] : 0.0;
    }

    template <class At> static RJ_INLINE rj_u32 compute(const Arguments& arguments, const At& at, Row& row, Total& total) {
        double sum = __dadd_rn(0.0, row.first);
#pragma unroll 1
        for (rj_u32 next = row.start + 1; next < row.end; ++next) {
            sum = __dadd_rn(sum, at.locate(arguments.products, 0)[arguments.numbers[next]]);
        }
        total.sum.numbers[0] = sum;
        return 0;
    }

    template <class At> static RJ_INLINE void update(const Arguments&, const At&, const Row&) {}

    template <class At> static RJ_INLINE void store(const Arguments& arguments, const At& at, const Total& total) {
        total.sum.store(at.locate(arguments.sums, 1));
    }
};
