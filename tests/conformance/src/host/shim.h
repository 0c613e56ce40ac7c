// Just enough of CUDA for a host compiler to build generated kernels, and to run a thread block one thread after another.

#define __device__
#define __global__
#define __shared__ static
#define __forceinline__ inline
#define __launch_bounds__(...)

struct Index {
    unsigned x;
};
static thread_local Index threadIdx, blockIdx, gridDim = {1}, blockDim = {256};

template <class To, class From> inline To reinterpreted(From from) {
    static_assert(sizeof(To) == sizeof(From));
    To to;
    __builtin_memcpy(&to, &from, sizeof to);
    return to;
}

inline double __longlong_as_double(long long bits) { return reinterpreted<double>(bits); }
inline long long __double_as_longlong(double value) { return reinterpreted<long long>(value); }
inline float __uint_as_float(unsigned bits) { return reinterpreted<float>(bits); }
inline unsigned __float_as_uint(float value) { return reinterpreted<unsigned>(value); }
inline float rj_f16_to_f32(unsigned short bits) { return reinterpreted<_Float16>(bits); }
inline unsigned short rj_f32_to_f16(float value) { return reinterpreted<unsigned short>((_Float16)value); }

inline double __dadd_rn(double a, double b) { return a + b; }
inline double __dsub_rn(double a, double b) { return a - b; }
inline double __dmul_rn(double a, double b) { return a * b; }
inline double __ddiv_rn(double a, double b) { return a / b; }
inline double __dsqrt_rn(double a) { return __builtin_sqrt(a); }
inline double __fma_rn(double a, double b, double c) { return __builtin_fma(a, b, c); }
inline double fabs(double a) { return __builtin_fabs(a); }

inline float __fadd_rn(float a, float b) { return a + b; }
inline float __fsub_rn(float a, float b) { return a - b; }
inline float __fmul_rn(float a, float b) { return a * b; }
inline float __fdiv_rn(float a, float b) { return a / b; }
inline float __fsqrt_rn(float a) { return __builtin_sqrtf(a); }
inline float __fmaf_rn(float a, float b, float c) { return __builtin_fmaf(a, b, c); }
inline float fabsf(float a) { return __builtin_fabsf(a); }

template <class T> T min(T a, T b) { return b < a ? b : a; }

inline void atomicMin(unsigned long long* least, unsigned long long value) {
    if (value < *least) *least = value;
}

inline void atomicMax(unsigned long long* greatest, unsigned long long value) {
    if (value > *greatest) *greatest = value;
}

// Only reductions use these, and they need threads that run together.
template <class T> T __shfl_down_sync(unsigned, T, int) { __builtin_trap(); }
template <class T> T atomicAdd(T*, T) { __builtin_trap(); }
template <class T> T __shfl_sync(unsigned, T, int, int = 32) { __builtin_trap(); }
template <class T> T __shfl_xor_sync(unsigned, T, int, int = 32) { __builtin_trap(); }
inline unsigned atomicInc(unsigned*, unsigned) { __builtin_trap(); }
inline void __syncthreads() { __builtin_trap(); }
inline void __syncwarp() { __builtin_trap(); }
inline void __threadfence() { __builtin_trap(); }

// Launches one thread block with the words that the runtime would pass, unless there are too many or too few.
template <class Launch> bool launch(void (*entry)(Launch), const void* words, unsigned long long count) {
    Launch parameter;
    if (count * 8 != sizeof parameter) return false;
    __builtin_memcpy(&parameter, words, sizeof parameter);
    for (threadIdx.x = 0; threadIdx.x < blockDim.x; ++threadIdx.x) entry(parameter);
    return true;
}
