#ifndef ROWJET_COMBINE
#define ROWJET_COMBINE

constexpr int RJ_WARPS = RJ_BLOCK_THREADS / 32;

// What a grid entry does with a kernel's outputs.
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
        return (T)rj_f32(OP == RJ_SUM ? 0 : OP == RJ_MIN ? 0x7f800000 : 0xff800000);
    }
    template <rj_work OP> static RJ_INLINE T combine(T a, T b) {
        return OP == RJ_SUM ? add(a, b) : OP == RJ_MIN ? least(a, b) : -least(-a, -b);
    }
};

template <bool BRAIN> struct rj_half {
    typedef rj_u16 T;
    static RJ_INLINE float widen(T bits) { return BRAIN ? rj_bf16_to_f32(bits) : rj_f16_to_f32(bits); }
    static RJ_INLINE T narrow(float value) { return BRAIN ? rj_f32_to_bf16(value) : rj_f32_to_f16(value); }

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

struct rj_truth {
    typedef rj_u8 T;
    template <rj_work OP> static RJ_INLINE T identity() { return OP == RJ_MIN; }
    template <rj_work OP> static RJ_INLINE T combine(T a, T b) { return OP == RJ_MIN ? a & b : a | b; }
};

// One output of one row, held by a thread.
template <class Kind, int... DIMS> struct rj_values {
    typedef typename Kind::T T;
    static constexpr int RANK = sizeof...(DIMS), COUNT = (1 * ... * DIMS);
    T numbers[COUNT + !COUNT];

    // Calls `visit(kind, ours, theirs)` for each number.
    template <class Visit> RJ_INLINE void each(const rj_values& other, Visit visit) {
#pragma unroll
        for (int i = 0; i < COUNT; ++i) visit(Kind(), numbers[i], other.numbers[i]);
    }

    // As the row function writes an array.
    template <int R = RANK> RJ_INLINE rj_array<T, R> array() {
        constexpr int dims[] = {DIMS...};
        rj_array<T, R> array = {numbers, {}};
        rj_i64 stride = sizeof(T);
#pragma unroll
        for (int axis = R - 1; axis >= 0; --axis) array.strides[axis] = stride, stride *= dims[axis];
        return array;
    }

    RJ_INLINE void store(T* to) const { *to = numbers[0]; }
    template <int R> RJ_INLINE void store(rj_array<T, R> to) const {
        constexpr int dims[] = {(DIMS + !DIMS)...};
#pragma unroll
        for (int i = 0; i < COUNT; ++i) {
            char* address = (char*)to.first;
#pragma unroll
            for (int axis = R - 1, rest = i; axis >= 0; --axis) address += rest % dims[axis] * to.strides[axis], rest /= dims[axis];
            *(T*)address = numbers[i];
        }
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

// With the lane whose number differs in the bit `distance`. Both get the same, since each operation commutes.
template <rj_work OP> struct rj_combine_lanes {
    rj_u32 distance;
    template <class Kind, class T> RJ_INLINE void operator()(Kind, T& ours, const T&) const {
        ours = Kind::template combine<OP>(ours, __shfl_xor_sync(~0u, ours, distance));
    }
};

// With the same lane of every warp in the block. Only the first warp gets the result.
template <rj_work OP> struct rj_combine_warps {
    rj_u64* shared;
    template <class Kind, class T> RJ_INLINE void operator()(Kind, T& ours, const T&) const {
        T *cell = (T*)shared + threadIdx.x, warps[RJ_WARPS];
        __syncthreads();
        *cell = ours;
        __syncthreads();
        if (threadIdx.x >= 32) return;
#pragma unroll
        for (int warp = 0; warp < RJ_WARPS; ++warp) warps[warp] = cell[32 * warp];
#pragma unroll
        for (int left = RJ_WARPS / 2; left > 0; left /= 2) {
#pragma unroll
            for (int i = 0; i < left; ++i) warps[i] = Kind::template combine<OP>(warps[2 * i], warps[2 * i + 1]);
        }
        ours = warps[0];
    }
};

// Reads what another block wrote, past this multiprocessor's cache.
struct rj_fetch {
    template <class Kind, class T> RJ_INLINE void operator()(Kind, T& ours, const T& theirs) const {
        ours = *(const volatile T*)&theirs;
    }
};

struct rj_count {
    rj_u32& count;
    template <class Kind, class T> RJ_INLINE void operator()(Kind, T& ours, const T&) const { count += ours; }
};

#endif
