// The loop in which a whole warp takes each row. It serves a batch of few rows with long loops, which would leave most
// threads idle.
//
// All the warp's threads run the row function alike and share the row's scratch memory. They differ only in a *strip*, where
// each computes one of 32 consecutive iterations of a loop.

// A position that is `first` in a strip's first lane, and `stride` more in each further one. If the strip has fewer `lanes`
// than a warp, the spare threads repeat its last iteration.
RJ_INLINE rj_u64 rj_in_strip(rj_u64 first, rj_u64 lanes, rj_u32 stride) {
    return first + (rj_u64)min(threadIdx.x % RJ_WARP, (rj_u32)lanes - 1) * stride;
}

// The number that one thread of the warp has. The `+` widens a type that is too small to be shuffled.
template <class T> RJ_INLINE T rj_from_lane(T number, rj_u64 lane) {
    return (T)__shfl_sync(RJ_WHOLE_WARP, +number, (int)lane);
}

// A write to the row's scratch memory, after every thread's earlier reads and before its later ones.
template <class T, class Number> RJ_INLINE void rj_write_in_step(T& place, Number number) {
    __syncwarp();
    place = number;
    __syncwarp();
}

// Whether this thread adds to an output that the row scatters to. Only one may.
RJ_INLINE bool rj_leads_warp() { return threadIdx.x % RJ_WARP == 0; }

// The start of the slot at `offset` of the warp's scratch memory.
template <class T> RJ_INLINE T* rj_warp_slot(char* scratch, rj_u64 row_bytes, rj_u64 offset) {
    return (T*)(scratch + rj_thread() / RJ_WARP * row_bytes + offset);
}

// The parameter of the entry point, which has the words of `rj_map_strided`.
template <class Job> struct rj_map_by_warps {
    static constexpr int OPERANDS = Job::INPUTS + Job::OUTPUTS;

    typename Job::Inputs inputs;
    typename Job::Outputs outputs;
    rj_strided<OPERANDS> layout;

    RJ_INLINE void run() const {
        for (rj_u64 row = rj_thread() / RJ_WARP; row < inputs.rows; row += rj_threads() / RJ_WARP) {
            rj_strided_row<OPERANDS> at = {row, 0, {}, {}, {}};
            layout.template locate<1>(at);
            Job::template run<1>(inputs, outputs, at);
        }
    }
};
