#ifndef ROWJET_COMBINE
#define ROWJET_COMBINE

// How the numbers of two rows are combined in a reduction: within a thread, across a warp, and across a thread block.

// The warps in a thread block.
[[maybe_unused]] constexpr int RJ_WARPS = RJ_BLOCK_THREADS / RJ_WARP;

// What an entry point does with a kernel's outputs.
enum rj_work { RJ_STORE, RJ_COUNT, RJ_SUM, RJ_MIN, RJ_MAX };

// Each kind of number says how two combine, and what stands for a missing row. The CPU's reductions have the same rules.
template <class Float> struct rj_real {
    typedef Float T;
    static RJ_INLINE double add(double a, double b) { return __dadd_rn(a, b); }
    static RJ_INLINE float add(float a, float b) { return __fadd_rn(a, b); }
    static RJ_INLINE double join(double a, double b) { return rj_f64(rj_bits(a) | rj_bits(b)); }
    static RJ_INLINE float join(float a, float b) { return rj_f32(rj_bits(a) | rj_bits(b)); }
    // The two selects differ only for a NaN or for zeros of either sign. Joining their bits keeps the NaN and -0.
    static RJ_INLINE T least(T a, T b) { return join(a < b ? a : b, b < a ? b : a); }

    template <rj_work OP> static RJ_INLINE T identity() {
        constexpr rj_u32 PLUS_INFINITY = 0x7f800000;
        constexpr rj_u32 MINUS_INFINITY = 0xff800000;
        return (T)rj_f32(OP == RJ_SUM ? 0 : OP == RJ_MIN ? PLUS_INFINITY : MINUS_INFINITY);
    }
    template <rj_work OP> static RJ_INLINE T combine(T a, T b) {
        return OP == RJ_SUM ? add(a, b) : OP == RJ_MIN ? least(a, b) : -least(-a, -b);
    }
};

template <bool IS_BF16> struct rj_half {
    typedef rj_u16 T;
    static RJ_INLINE float widen(T bits) { return IS_BF16 ? rj_bf16_to_f32(bits) : rj_f16_to_f32(bits); }
    static RJ_INLINE T narrow(float value) { return IS_BF16 ? rj_f32_to_bf16(value) : rj_f32_to_f16(value); }

    template <rj_work OP> static RJ_INLINE T identity() { return narrow(rj_real<float>::identity<OP>()); }
    template <rj_work OP> static RJ_INLINE T combine(T a, T b) {
        return narrow(rj_real<float>::combine<OP>(widen(a), widen(b)));
    }
};

template <class Integer> struct rj_integer {
    typedef Integer T;
    static constexpr T LEAST = (T)-1 > (T)0 ? (T)0 : (T)(1ull << (8 * sizeof(T) - 1));

    template <rj_work OP> static RJ_INLINE T identity() { return OP == RJ_SUM ? (T)0 : OP == RJ_MIN ? (T)~LEAST : (T)LEAST; }
    template <rj_work OP> static RJ_INLINE T combine(T a, T b) {
        return OP == RJ_SUM ? (T)((rj_u64)a + (rj_u64)b) : (OP == RJ_MIN) == (a < b) ? a : b;
    }
};

// For `bool`, the minimum is "and". The sum and the maximum are "or".
struct rj_truth {
    typedef rj_u8 T;
    template <rj_work OP> static RJ_INLINE T identity() { return OP == RJ_MIN; }
    template <rj_work OP> static RJ_INLINE T combine(T a, T b) { return OP == RJ_MIN ? a & b : a | b; }
};

// An array that may be in registers. Its address must not be tested, which would move it to memory.
template <class T, int RANK> struct rj_register_array : rj_array<T, RANK> {};

// One output of one row, held by a thread.
template <class Kind, int... DIMS> struct rj_values {
    typedef typename Kind::T T;
    static constexpr int RANK = sizeof...(DIMS);
    static constexpr int COUNT = (1 * ... * DIMS);
    // `+ !COUNT` is there because C++ has no empty arrays.
    T numbers[COUNT + !COUNT];

    // Calls `visit(kind, ours, theirs)` for each number.
    template <class Visit> RJ_INLINE void each(const rj_values& other, Visit visit) {
#pragma unroll
        for (int i = 0; i < COUNT; ++i) visit(Kind(), numbers[i], other.numbers[i]);
    }

    // The numbers as a row-major array, for the row function to write to.
    template <int R = RANK> RJ_INLINE rj_array<T, R> array() {
        constexpr int dims[] = {DIMS...};
        rj_array<T, R> array = {numbers, {}};
        rj_i64 stride = sizeof(T);
#pragma unroll
        for (int axis = R - 1; axis >= 0; --axis) {
            array.strides[axis] = stride;
            stride *= dims[axis];
        }
        return array;
    }

    // The same, for a row function that streams them.
    RJ_INLINE rj_output<T, 1> sink() { return {{numbers, {sizeof(T)}}, {COUNT}, true}; }

    RJ_INLINE void store(T* to) const { *to = numbers[0]; }

    template <int R> RJ_INLINE void store(rj_register_array<T, R> to) const { store_packs<1, R>(to); }

    // Each store of a warp is one request for every 32-byte sector that it touches. Where a row's numbers lie side by
    // side, the threads are far apart, so storing 16 bytes at a time takes fewer requests.
    template <int R> RJ_INLINE void store(rj_array<T, R> to) const {
        constexpr int dims[] = {(DIMS + !DIMS)...};
        constexpr int PACK = 16 / sizeof(T);
        if constexpr (dims[R - 1] % PACK == 0) {
            rj_u64 address_bits = (rj_u64)to.first;
#pragma unroll
            for (int axis = 0; axis < R - 1; ++axis) address_bits |= (rj_u64)to.strides[axis];
            if (to.strides[R - 1] == sizeof(T) && address_bits % 16 == 0) return store_packs<PACK>(to);
        }
        store_packs<1>(to);
    }

    template <int PACK, int R> RJ_INLINE void store_packs(rj_array<T, R> to) const {
        constexpr int dims[] = {(DIMS + !DIMS)...};
#pragma unroll
        for (int first = 0; first < COUNT; first += PACK) {
            char* address = (char*)to.first;
            int rest = first;
#pragma unroll
            for (int axis = R - 1; axis >= 0; --axis) {
                address += rest % dims[axis] * to.strides[axis];
                rest /= dims[axis];
            }
            rj_pack<T, PACK> pack;
#pragma unroll
            for (int lane = 0; lane < PACK; ++lane) pack.lanes[lane] = numbers[first + lane];
            *(rj_pack<T, PACK>*)address = pack;
        }
    }
};

// A job's kinds of number, one of its results with the position of its kind, and the two ways in which a result is streamed.
template <class... Kind> struct rj_kinds;
template <int OUTPUT, int KIND> struct rj_result {};
struct rj_emitted {};
struct rj_scattered {};

// The sinks of a thread that keeps its row's results to itself. It holds a result of fixed shape, and stores any other.
struct rj_own_sinks {
    static constexpr bool IN_STEP = false;
    // Whether the row is this thread's own, and not one that it repeats.
    bool is_own;

    template <class Result, class Output, class Held> RJ_INLINE auto of(Result, Output, Held& held) const { return held.sink(); }
    template <class Result, class Output> RJ_INLINE Output of(Result, Output output) const { return output.only_if(is_own); }
    template <class Result, class Output> RJ_INLINE Output logged(Result result, Output output, rj_u64*, rj_u64) const {
        return of(result, output);
    }
};

// What can be done to each number of a row's outputs. NVRTC takes a generic lambda only with a flag, hence the structs.
template <rj_work OP> struct rj_clear_unless {
    bool keep;
    template <class Kind, class T> RJ_INLINE void operator()(Kind, T& ours, const T&) const {
        ours = keep ? ours : Kind::template identity<OP>();
    }
};

template <rj_work OP> struct rj_combine {
    template <class Kind, class T> RJ_INLINE void operator()(Kind, T& ours, const T& theirs) const {
        ours = Kind::template combine<OP>(ours, theirs);
    }
};

// Combines with the thread of this warp whose number differs in the bit `distance`. Both get the same result.
template <rj_work OP> struct rj_combine_lanes {
    rj_u32 distance;
    template <class Kind, class T> RJ_INLINE void operator()(Kind, T& ours, const T&) const {
        ours = Kind::template combine<OP>(ours, __shfl_xor_sync(RJ_WHOLE_WARP, ours, distance));
    }
};

// Combines with the same thread of every warp in the thread block. Only the first warp gets the result.
template <rj_work OP> struct rj_combine_warps {
    rj_u64* shared;
    template <class Kind, class T> RJ_INLINE void operator()(Kind, T& ours, const T&) const {
        T* cell = (T*)shared + threadIdx.x;
        T warps[RJ_WARPS];
        __syncthreads();
        *cell = ours;
        __syncthreads();
        if (threadIdx.x >= RJ_WARP) return;
#pragma unroll
        for (int warp = 0; warp < RJ_WARPS; ++warp) warps[warp] = cell[RJ_WARP * warp];
#pragma unroll
        for (int left = RJ_WARPS / 2; left > 0; left /= 2) {
#pragma unroll
            for (int i = 0; i < left; ++i) warps[i] = Kind::template combine<OP>(warps[2 * i], warps[2 * i + 1]);
        }
        ours = warps[0];
    }
};

// Reads what another thread block wrote, past this multiprocessor's cache.
struct rj_fetch {
    template <class Kind, class T> RJ_INLINE void operator()(Kind, T& ours, const T& theirs) const {
        ours = *(const volatile T*)&theirs;
    }
};

// Counts a `bool` that is true.
struct rj_count {
    rj_u32& count;
    template <class Kind, class T> RJ_INLINE void operator()(Kind, T& ours, const T&) const { count += ours; }
};

#endif
