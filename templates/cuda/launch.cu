#ifndef ROWJET_LAUNCH
#define ROWJET_LAUNCH

// The loops by which a grid covers a batch of rows, to store each row's results or to count the true rows.
//
// Each loop takes a `Job`: the struct that is generated for a kernel, which loads some rows, computes them and stores
// them. The members of an entry point's parameter, here and in the job, are the 64-bit words that the runtime passes.

// What an entry point takes in place of a `Launch`. Before CUDA 12.1 that can be only 4 KiB, so the runtime copies a larger
// one to constant memory.
#ifdef RJ_SMALL_PARAMETERS
__constant__ rj_u64 rj_large_parameter[4096];

template <class Launch, bool FITS = sizeof(Launch) <= 4096> struct rj_parameter : Launch {};
template <class Launch> struct rj_parameter<Launch, false> {
    rj_u64 unused;
    RJ_INLINE void run() const { ((const Launch*)rj_large_parameter)->run(); }
};
#else
template <class Launch> using rj_parameter = Launch;
#endif

// N consecutive numbers of a column, moved with the widest accesses that their size allows.
template <class T, int N> struct alignas(N * sizeof(T) < 16 ? N * sizeof(T) : 16) rj_pack {
    T lanes[N];
};

// Stands in for a `bool` column, and counts what would be stored in it.
struct rj_counter {
    rj_u64 count;
};

// A row of a batch whose columns are all contiguous. `locate` gives its address in a column, and `next` goes from one lane's
// address to the next lane's. `is_packed` says whether N rows from it can be moved as one `rj_pack`, and `is_shared` whether
// they are all at one address.
struct rj_contiguous_row {
    rj_u64 row;
    template <class T> RJ_INLINE T* locate(T* first, int) const { return first + row; }
    template <class T> RJ_INLINE T* next(T* address, int, int) const { return address + 1; }
    template <int N, class T> RJ_INLINE bool is_packed(T*, int) const { return true; }
    RJ_INLINE bool is_shared(int) const { return false; }
};

// A row of a batch with one axis, and each operand's stride along that in bytes.
template <int OPERANDS> struct rj_line_row {
    rj_u64 row;
    rj_i64 steps[OPERANDS];
    template <class T> RJ_INLINE T* locate(T* first, int operand) const {
        return (T*)((char*)first + (rj_i64)row * steps[operand]);
    }
    template <class T> RJ_INLINE T* next(T* address, int operand, int) const { return (T*)((char*)address + steps[operand]); }
    template <int N, class T> RJ_INLINE bool is_packed(T* first, int operand) const {
        return N == 1 || (steps[operand] == sizeof(T) && (rj_u64)first % alignof(rj_pack<T, N>) == 0);
    }
    RJ_INLINE bool is_shared(int operand) const { return steps[operand] == 0; }
};

// A row of any batch, with its offset in bytes into each operand and the step from there to the next row.
//
// The rows that follow may *wrap* from the end of the fastest axis to its start. That adds a *jump* to the step.
template <int OPERANDS> struct rj_strided_row {
    rj_u64 row;
    // A bit for each lane that has just wrapped.
    rj_u32 wraps;
    rj_i64 offsets[OPERANDS];
    rj_i64 steps[OPERANDS];
    rj_i64 jumps[OPERANDS];
    template <class T> RJ_INLINE T* locate(T* first, int operand) const { return (T*)((char*)first + offsets[operand]); }
    template <class T> RJ_INLINE T* next(T* address, int operand, int lane) const {
        const bool has_wrapped = wraps >> (lane + 1) & 1;
        return (T*)((char*)address + steps[operand] + (has_wrapped ? jumps[operand] : 0));
    }
    RJ_INLINE bool has_step(int operand, rj_i64 step) const {
        return steps[operand] == step && (wraps == 0 || jumps[operand] == 0);
    }
    template <int N, class T> RJ_INLINE bool is_packed(T* first, int operand) const {
        return N == 1 || (has_step(operand, sizeof(T)) && (rj_u64)locate(first, operand) % alignof(rj_pack<T, N>) == 0);
    }
    RJ_INLINE bool is_shared(int operand) const { return has_step(operand, 0); }
};

template <int N, class T, class At> RJ_INLINE rj_pack<T, N> rj_load(const T* column, const At& at, int operand) {
    if (at.template is_packed<N>(column, operand)) return *(const rj_pack<T, N>*)at.locate(column, operand);
    rj_pack<T, N> pack;
    if (at.is_shared(operand)) {
        const T number = *at.locate(column, operand);
        for (int lane = 0; lane < N; ++lane) pack.lanes[lane] = number;
    } else {
        const T* from = at.locate(column, operand);
        for (int lane = 0; lane < N; from = at.next(from, operand, lane++)) pack.lanes[lane] = *from;
    }
    return pack;
}

template <int N, class T, class At> RJ_INLINE void rj_store(T* column, const At& at, int operand, rj_pack<T, N> pack) {
    if (at.template is_packed<N>(column, operand)) {
        *(rj_pack<T, N>*)at.locate(column, operand) = pack;
    } else {
        T* to = at.locate(column, operand);
        for (int lane = 0; lane < N; to = at.next(to, operand, lane++)) *to = pack.lanes[lane];
    }
}

template <int N, class At> RJ_INLINE void rj_store(rj_counter& counter, const At&, int, rj_pack<rj_u8, N> pack) {
    rj_u32 count = 0;
    for (int lane = 0; lane < N; ++lane) count += pack.lanes[lane];
    counter.count += count;
}

template <class T, int RANK, class At> RJ_INLINE rj_array<T, RANK> rj_row_of(rj_array<T, RANK> array, const At& at, int operand) {
    array.first = at.locate(array.first, operand);
    return array;
}

// Keeps the loads before it together, so that they are waited for once. The compiler would move each down to its first use.
RJ_INLINE void rj_end_loads() { asm volatile("" ::: "memory"); }

// The lowest refused row wins, whichever thread gets there first.
RJ_INLINE void rj_report(rj_u64* status, rj_u64 row, rj_u32 check) {
    if (check != 0) atomicMin(status, row << RJ_CHECK_BITS | check);
}

// This thread's number in the grid, and how many threads the grid has.
RJ_INLINE rj_u64 rj_thread() { return (rj_u64)blockIdx.x * blockDim.x + threadIdx.x; }
RJ_INLINE rj_u64 rj_threads() { return (rj_u64)gridDim.x * blockDim.x; }

// A thread's first number in the slot at `offset` of its scratch memory. A warp's threads have their numbers interleaved,
// so that their accesses coalesce: this thread's next number is RJ_WARP further on.
template <class T> RJ_INLINE T* rj_slot(char* scratch, rj_u64 row_bytes, rj_u64 offset) {
    const rj_u64 warp = (rj_u64)blockIdx.x * (blockDim.x / RJ_WARP) + threadIdx.x / RJ_WARP;
    return (T*)(scratch + (warp * row_bytes + offset) * RJ_WARP) + threadIdx.x % RJ_WARP;
}

// What a launch knows of a kernel's N extents, which are the lengths of a row's arrays that are known only at run time.
template <int N> struct rj_extent_words {
    // For each extent, the most that a short row has needed.
    rj_u64* needs;
    rj_u64 is_rehearsal;
    rj_u64 capacities[N];

    RJ_INLINE void report(const rj_u64* row_needs) const {
#pragma unroll
        for (int extent = 0; extent < N; ++extent) {
            if (row_needs[extent] > capacities[extent]) atomicMax(needs + extent, row_needs[extent]);
        }
    }
};

// Runs a batch with one axis. Each thread takes N consecutive rows at a time, and the rows left over go singly.
template <class Job, int N, class Outputs, class At>
RJ_INLINE void rj_run_line(const typename Job::Inputs& inputs, Outputs& outputs, At at) {
    const rj_u64 groups = inputs.rows / N;
    for (rj_u64 group = rj_thread(); group < groups; group += rj_threads()) {
        at.row = group * N;
        Job::template run<N>(inputs, outputs, at);
    }
    at.row = groups * N + rj_thread();
    if (N > 1 && at.row < inputs.rows) Job::template run<1>(inputs, outputs, at);
}

// A 64-bit division takes several times as long as a 32-bit one.
RJ_INLINE rj_u64 rj_divide(rj_u64 a, rj_u64 b) { return (a | b) >> 32 == 0 ? (rj_u32)a / (rj_u32)b : a / b; }

// The layout of any batch: its extents, fastest axis first, and each operand's strides in bytes along them.
// `+ !OPERANDS` is there because C++ has no empty arrays.
template <int OPERANDS> struct rj_strided {
    rj_u64 rank;
    rj_u64 extents[RJ_MAX_RANK];
    rj_i64 strides[OPERANDS + !OPERANDS][RJ_MAX_RANK];

#ifdef RJ_ONE_AXIS
    // The runtime asks for this where it may, as for a scalar beside arrays. It takes far fewer registers.
    template <class Job, class Outputs> RJ_INLINE void run(const typename Job::Inputs& inputs, Outputs& outputs) const {
        rj_line_row<OPERANDS + !OPERANDS> at = {};
        for (int operand = 0; operand < OPERANDS; ++operand) at.steps[operand] = strides[operand][0];
        rj_run_line<Job, Job::STRIDED_LANES>(inputs, outputs, at);
    }
#else
    // Each thread takes groups of N consecutive rows. One that runs past the end of the second fastest axis goes singly.
    template <class Job, class Outputs> RJ_INLINE void run(const typename Job::Inputs& inputs, Outputs& outputs) const {
        constexpr int N = Job::STRIDED_LANES;
        for (rj_u64 row = rj_thread() * N; row < inputs.rows;) {
            rj_strided_row<OPERANDS + !OPERANDS> at = {row, 0, {}, {}, {}};
            const rj_u64 remaining = locate<N>(at);
            if (N > 1 && row % N == 0 && remaining >= N) {
                Job::template run<N>(inputs, outputs, at);
                row += N;
            } else {
                Job::template run<1>(inputs, outputs, at);
                row += 1;
            }
            // At the end of its group, a thread skips the groups of all the others.
            if (row % N == 0) row += (rj_threads() - 1) * N;
        }
    }
#endif

    // Fills in all but a row's number. Returns the rows from it to the end of the second fastest axis.
    template <int N, class At> RJ_INLINE rj_u64 locate(At& at) const {
        for (int operand = 0; operand < OPERANDS; ++operand) {
            at.steps[operand] = strides[operand][0];
            at.jumps[operand] = strides[operand][1] - (rj_i64)extents[0] * strides[operand][0];
        }
        rj_u64 rest = at.row;
        rj_u64 in_line = 0;
        rj_u64 later_lines = 0;
#pragma unroll
        for (int axis = 0; axis < RJ_MAX_RANK; ++axis) {
            const bool last = (rj_u64)axis + 1 == rank;
            const rj_u64 above = last ? 0 : rj_divide(rest, extents[axis]);
            const rj_i64 index = (rj_i64)(rest - above * extents[axis]);
            for (int operand = 0; operand < OPERANDS; ++operand) at.offsets[operand] += index * strides[operand][axis];
            if (axis == 0) in_line = extents[0] - index;
            if (axis == 1) later_lines = extents[1] - index - 1;
            if (last) break;
            rest = above;
        }
#pragma unroll 1
        for (rj_u64 lane = in_line; N > 1 && lane < N; lane += extents[0]) at.wraps |= 1u << lane;
        return in_line + later_lines * extents[0];
    }
};

// The parameter of each kind of entry point. Its `run` is the entry point's body.
template <class Job> struct rj_map_contiguous {
    typename Job::Inputs inputs;
    typename Job::Outputs outputs;
    RJ_INLINE void run() const { rj_run_line<Job, Job::LANES>(inputs, outputs, rj_contiguous_row{}); }
};

template <class Job> struct rj_map_strided {
    typename Job::Inputs inputs;
    typename Job::Outputs outputs;
    rj_strided<Job::INPUTS + Job::OUTPUTS> layout;
    RJ_INLINE void run() const { layout.template run<Job>(inputs, outputs); }
};

// The outputs of an entry point that counts.
struct rj_counted {
    rj_counter rj_value;

    // Adds the thread block's counts to the status's second word. Integer sums are exact, so their order does not show.
    RJ_INLINE void add_to(rj_u64* status) const {
        __shared__ rj_u64 total;
        rj_u64 count = rj_value.count;
        for (int distance = RJ_WARP / 2; distance > 0; distance /= 2) {
            count += __shfl_down_sync(RJ_WHOLE_WARP, count, distance);
        }
        if (threadIdx.x == 0) total = 0;
        __syncthreads();
        if (threadIdx.x % RJ_WARP == 0 && count != 0) atomicAdd(&total, count);
        __syncthreads();
        if (threadIdx.x == 0 && total != 0) atomicAdd(status + 1, total);
    }
};

template <class Job> struct rj_count_contiguous {
    typename Job::Inputs inputs;
    RJ_INLINE void run() const {
        rj_counted counted = {};
        rj_run_line<Job, Job::LANES>(inputs, counted, rj_contiguous_row{});
        counted.add_to(inputs.status);
    }
};

template <class Job> struct rj_count_strided {
    typename Job::Inputs inputs;
    rj_strided<Job::INPUTS> layout;
    RJ_INLINE void run() const {
        rj_counted counted = {};
        layout.template run<Job>(inputs, counted);
        counted.add_to(inputs.status);
    }
};

#endif
