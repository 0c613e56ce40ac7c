#ifndef ROWJET_COPIES
#define ROWJET_COPIES

// Copying a model's arrays to shared memory, while other work goes on.

#if __CUDA_ARCH__ >= 800 && !defined(RJ_OLDER_GPU)
#define RJ_ASYNCHRONOUS_COPIES
#endif

// How neighbouring threads share the copying of a matrix: along a row by pairs of columns, along a row, or down a column.
enum rj_copying { RJ_ACROSS_PAIRS, RJ_ACROSS, RJ_DOWN };

// A design matrix or an offset.
struct rj_bound_array {
    // Its address at the launch's first row.
    const char* first;
    // The bytes from one row to the next, and from one column to the next.
    rj_i64 down;
    rj_i64 across;
};

// Starts to copy COUNT numbers to shared memory. If they do not exist, it writes zeros and reads nothing.
template <int COUNT> RJ_INLINE void rj_start_copy(double* to, const char* from, bool exists) {
#ifdef RJ_ASYNCHRONOUS_COPIES
    const rj_u32 address = (rj_u32)__cvta_generic_to_shared(to);
    const rj_u32 bytes = exists ? 8 * COUNT : 0;
    if (COUNT == 2) asm volatile("cp.async.cg.shared.global [%0], [%1], 16, %2;" ::"r"(address), "l"(from), "r"(bytes));
    if (COUNT == 1) asm volatile("cp.async.ca.shared.global [%0], [%1], 8, %2;" ::"r"(address), "l"(from), "r"(bytes));
#else
    for (int i = 0; i < COUNT; ++i) to[i] = exists ? __ldg((const double*)from + i) : 0.0;
#endif
}

// Waits for the copies of the whole thread block.
RJ_INLINE void rj_finish_copies() {
#ifdef RJ_ASYNCHRONOUS_COPIES
    asm volatile("cp.async.wait_all;" ::: "memory");
#endif
    __syncthreads();
}

// Makes a *group* of this thread's copies since the last one.
RJ_INLINE void rj_close_group() {
#ifdef RJ_ASYNCHRONOUS_COPIES
    asm volatile("cp.async.commit_group;" ::: "memory");
#endif
}

// Waits for all but the latest PENDING groups of every thread in the thread block.
template <int PENDING> RJ_INLINE void rj_finish_groups() {
#ifdef RJ_ASYNCHRONOUS_COPIES
    asm volatile("cp.async.wait_group %0;" ::"n"(PENDING) : "memory");
#endif
    __syncthreads();
}

#endif
