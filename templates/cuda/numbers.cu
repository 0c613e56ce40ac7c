#ifndef ROWJET_NUMBERS
#define ROWJET_NUMBERS

// Floating-point arithmetic is written with the `_rn` intrinsics, which no compiler flag contracts or reorders.
#define RJ_INLINE __device__ __forceinline__

typedef unsigned char rj_u8;
typedef unsigned short rj_u16;
typedef unsigned int rj_u32;
typedef unsigned long long rj_u64;
typedef long long rj_i64;

RJ_INLINE double rj_f64(rj_u64 bits) { return __longlong_as_double((rj_i64)bits); }
RJ_INLINE float rj_f32(rj_u32 bits) { return __uint_as_float(bits); }
RJ_INLINE rj_u64 rj_bits(double value) { return (rj_u64)__double_as_longlong(value); }
RJ_INLINE rj_u32 rj_bits(float value) { return __float_as_uint(value); }

// Rust's `as` from a float to an integer: it saturates, and NaN gives 0.
template <class To, class From> RJ_INLINE To rj_saturate(From value, To least, To greatest) {
    return value != value ? (To)0 : value <= (From)least ? least : value >= (From)greatest ? greatest : (To)value;
}

// The compiler would turn `x < 0.0 ? 0.0 : x` into a maximum, which treats the two zeros differently.
#ifdef __CUDACC__
RJ_INLINE double rj_select(bool condition, double a, double b) {
    double chosen;
    asm("{ .reg .pred p; setp.ne.u32 p, %1, 0; selp.f64 %0, %2, %3, p; }" : "=d"(chosen) : "r"((rj_u32)condition), "d"(a), "d"(b));
    return chosen;
}
// It never merges two pieces of assembly, and so would repeat the work that a math function shares with its derivatives.
// Those choose by halves, which hides the select too but can take more registers.
RJ_INLINE double rj_shared_select(bool condition, double a, double b) {
    const int high[] = {__double2hiint(a), __double2hiint(b)};
    const int low[] = {__double2loint(a), __double2loint(b)};
    return __hiloint2double(condition ? high[0] : high[1], condition ? low[0] : low[1]);
}
RJ_INLINE float rj_select(bool condition, float a, float b) {
    float chosen;
    asm("{ .reg .pred p; setp.ne.u32 p, %1, 0; selp.f32 %0, %2, %3, p; }" : "=f"(chosen) : "r"((rj_u32)condition), "f"(a), "f"(b));
    return chosen;
}
#else
template <class T> RJ_INLINE T rj_select(bool condition, T a, T b) { return condition ? a : b; }
RJ_INLINE double rj_shared_select(bool condition, double a, double b) { return condition ? a : b; }
#endif

// Halves are kept as their bits.
RJ_INLINE float rj_bf16_to_f32(rj_u16 bits) { return rj_f32((rj_u32)bits << 16); }
RJ_INLINE rj_u16 rj_f32_to_bf16(float value) {
    return value != value ? 0x7fc0 : (rj_u16)((rj_bits(value) + 0x7fff + (rj_bits(value) >> 16 & 1)) >> 16);
}
#ifdef __CUDACC__
RJ_INLINE float rj_f16_to_f32(rj_u16 bits) {
    float value;
    asm("cvt.f32.f16 %0, %1;" : "=f"(value) : "h"(bits));
    return value;
}
RJ_INLINE rj_u16 rj_f32_to_f16(float value) {
    rj_u16 bits;
    asm("cvt.rn.f16.f32 %0, %1;" : "=h"(bits) : "f"(value));
    return bits;
}
#endif

// Entries of WIDTH numbers that all rows share. An entry that is not there reads as zero.
template <class T, int WIDTH> struct rj_table {
    const T* numbers;
    rj_u64 len;
    RJ_INLINE T operator()(rj_u64 entry, rj_u64 column) const {
        return entry < len ? numbers[entry * WIDTH + column] : (T)0;
    }
};

// One column of a row-major block of `width` columns.
template <class T> struct rj_column {
    const T* numbers;
    rj_u64 len;
    rj_u64 width;
    RJ_INLINE T operator()(rj_u64 entry) const { return entry < len ? numbers[entry * width] : (T)0; }
};

// One row's array, with a stride in bytes along each dimension.
template <class T, int RANK> struct rj_array {
    T* first;
    rj_i64 strides[RANK];
    template <class... Index> RJ_INLINE T& operator()(Index... index) const {
        const int indices[] = {index...};
        rj_i64 offset = 0;
        for (int axis = 0; axis < RANK; ++axis) offset += indices[axis] * strides[axis];
        return *(T*)((char*)first + offset);
    }
};

// One row's own numbers. One that is not there reads as zero.
template <class T> struct rj_slice {
    rj_array<const T, 1> numbers;
    rj_u64 len;
    RJ_INLINE T operator()(rj_u64 entry) const {
        return entry < len ? *(const T*)((const char*)numbers.first + (rj_i64)entry * numbers.strides[0]) : (T)0;
    }
};

#endif
