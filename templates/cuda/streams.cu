#ifndef ROWJET_STREAMS
#define ROWJET_STREAMS

// A row function gives a streamed output to a *sink*, one number at a time. It either calls `emit` once for each position,
// or calls `start`, then `scatter` for each number to be added, and then `finish`.
//
// Before a run of up to 32 calls of `emit`, it calls `reserve` on the first of their sinks. The run then has no branches.

// The sink that stores a row's own array, which has fewer than 2^32 numbers.
template <class T, int RANK> struct rj_output {
    rj_array<T, RANK> numbers;
    rj_u32 dims[RANK];
    // A thread that repeats another's row stores nothing.
    bool is_stored;

    RJ_INLINE rj_u32 count() const {
        rj_u32 product = 1;
        for (int axis = 0; axis < RANK; ++axis) product *= dims[axis];
        return product;
    }

    // The number at a row-major position.
    RJ_INLINE T& operator[](rj_u32 position) const {
        rj_i64 offset = 0;
        for (int axis = RANK - 1; axis > 0; --axis) {
            offset += position % dims[axis] * numbers.strides[axis];
            position /= dims[axis];
        }
        return *(T*)((char*)numbers.first + offset + position * numbers.strides[0]);
    }

    RJ_INLINE rj_output only_if(bool condition) const {
        rj_output output = *this;
        output.is_stored = condition;
        return output;
    }

    RJ_INLINE void reserve(rj_u32) const {}

    RJ_INLINE void emit(rj_u64 position, T number) const {
        if (is_stored) (*this)[(rj_u32)position] = number;
    }

    RJ_INLINE void start() const {
        for (rj_u32 position = 0; position < count(); ++position) emit(position, 0);
    }

    RJ_INLINE void scatter(rj_u64 position, T number) const {
        if (is_stored) emit(position, add((*this)[(rj_u32)position], number));
    }

    RJ_INLINE void finish() const {}

    static RJ_INLINE double add(double a, double b) { return __dadd_rn(a, b); }
    static RJ_INLINE float add(float a, float b) { return __fadd_rn(a, b); }
};

// An array with these dimensions as a sink.
template <class T, int RANK, class... Dim> RJ_INLINE rj_output<T, RANK> rj_shaped(rj_array<T, RANK> numbers, Dim... dims) {
    return {numbers, {(rj_u32)dims...}, true};
}

// The same for an array with no gaps, in row-major order.
template <class T, class... Dim> RJ_INLINE rj_output<T, sizeof...(Dim)> rj_row_major(T* first, Dim... dims) {
    rj_output<T, sizeof...(Dim)> output = {{first, {}}, {(rj_u32)dims...}, true};
    rj_i64 stride = sizeof(T);
    for (int axis = (int)sizeof...(Dim) - 1; axis >= 0; --axis) {
        output.numbers.strides[axis] = stride;
        stride *= output.dims[axis];
    }
    return output;
}

// A scalar as a sink.
template <class T> RJ_INLINE rj_output<T, 1> rj_shaped(T* number) { return {{number, {0}}, {1}, true}; }

// Whether a loop that emits must run. If a warp's threads combine what they emit, it runs in all of them or in none.
template <bool IN_STEP> RJ_INLINE bool rj_any(bool condition) { return condition; }
#ifdef __CUDACC__
template <> RJ_INLINE bool rj_any<true>(bool condition) { return __any_sync(~0u, condition); }
#endif

#endif
