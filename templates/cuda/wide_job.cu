
// What `wide.cu` needs besides: the results that are always summed, all the results, and the operands before them.
static constexpr int SUMMED = /*@summed*/, RESULTS = /*@results*/, INPUTS = /*@inputs*/;
// The warps that a multiprocessor must have registers for.
static constexpr int LEAST_WARPS = /*@least_warps*/;
typedef rj_kinds</*@kinds*/> Kinds;

template <class At, class Visit>
static RJ_INLINE void each_result(const Arguments& arguments, const At& at, const Total& total, const Visit& visit) {
    /*@visits*/
}
