// Turns each row's count of records into offsets, in place: element 0 becomes zero, and every other the sum so far.
//
// It takes one launch for each of three phases, and no other memory. Sums saturate.
//
//   0   Each thread block scans its own segment of the elements.
//   1   One thread block scans the segments' last elements.
//   2   Each thread block adds the last element of the segment before it to its own elements, except its last.

typedef unsigned long long rj_u64;

// The elements that one thread scans, and those that one thread block does.
constexpr int RJ_PER_THREAD = 8;
constexpr int RJ_SEGMENT = RJ_BLOCK_THREADS * RJ_PER_THREAD;

// The entry point's parameter.
struct rj_scan_words {
    rj_u64* offsets;
    // In elements.
    long long stride;
    rj_u64 len;
    rj_u64 phase;
};

__device__ __forceinline__ rj_u64 rj_add(rj_u64 a, rj_u64 b) { return a + b < a ? ~0ull : a + b; }

// Scans `count` elements, or one segment if that is fewer, starting from `carry`. Returns the last sum.
// `element` gives a reference to the element with some index.
template <class Element> __device__ __forceinline__ rj_u64 rj_scan_segment(rj_u64 count, rj_u64 carry, Element element) {
    __shared__ rj_u64 totals[RJ_BLOCK_THREADS / RJ_WARP];
    const unsigned lane = threadIdx.x % RJ_WARP;
    const unsigned warp = threadIdx.x / RJ_WARP;
    const unsigned first = warp * RJ_WARP * RJ_PER_THREAD + lane;

    // Each warp scans its own consecutive elements, one for each of its threads in each step.
    rj_u64 sums[RJ_PER_THREAD];
    rj_u64 total = 0;
#pragma unroll
    for (int step = 0; step < RJ_PER_THREAD; ++step) {
        sums[step] = first + RJ_WARP * step < count ? element(first + RJ_WARP * step) : 0;
    }
#pragma unroll
    for (int step = 0; step < RJ_PER_THREAD; ++step) {
#pragma unroll
        for (unsigned distance = 1; distance < RJ_WARP; distance *= 2) {
            const rj_u64 below = __shfl_up_sync(RJ_WHOLE_WARP, sums[step], distance);
            if (lane >= distance) sums[step] = rj_add(sums[step], below);
        }
        sums[step] = rj_add(sums[step], total);
        total = __shfl_sync(RJ_WHOLE_WARP, sums[step], RJ_WARP - 1);
    }

    // Then it adds the carry, and the totals of the warps before it.
    __syncthreads();
    if (lane == 0) totals[warp] = total;
    __syncthreads();
    rj_u64 before = 0;
    for (unsigned other = 0; other < RJ_BLOCK_THREADS / RJ_WARP; ++other) {
        if (other == warp) before = carry;
        carry = rj_add(carry, totals[other]);
    }
#pragma unroll
    for (int step = 0; step < RJ_PER_THREAD; ++step) {
        if (first + RJ_WARP * step < count) element(first + RJ_WARP * step) = rj_add(before, sums[step]);
    }
    return carry;
}

extern "C" __global__ void __launch_bounds__(RJ_BLOCK_THREADS) rj_scan(const rj_scan_words words) {
    const auto at = [&](rj_u64 index) -> rj_u64& { return words.offsets[(long long)index * words.stride]; };
    // The index of a segment's last element.
    const auto last = [&](rj_u64 segment) { return min((segment + 1) * RJ_SEGMENT, words.len) - 1; };
    const rj_u64 start = (rj_u64)blockIdx.x * RJ_SEGMENT;
    const rj_u64 segments = (words.len - 1) / RJ_SEGMENT + 1;
    if (words.phase == 0) {
        if (start + threadIdx.x == 0) at(0) = 0;
        rj_scan_segment(words.len - start, 0, [&](unsigned index) -> rj_u64& { return at(start + index); });
    } else if (words.phase == 1) {
        rj_u64 carry = 0;
        for (rj_u64 done = 0; done < segments; done += RJ_SEGMENT) {
            carry = rj_scan_segment(segments - done, carry, [&](unsigned index) -> rj_u64& { return at(last(done + index)); });
        }
    } else if (start > 0) {
        const rj_u64 before = at(start - 1);
        rj_u64 sums[RJ_PER_THREAD];
        const auto own = [&](int step) { return start + step * RJ_BLOCK_THREADS + threadIdx.x; };
#pragma unroll
        for (int step = 0; step < RJ_PER_THREAD; ++step) sums[step] = own(step) < last(blockIdx.x) ? at(own(step)) : 0;
#pragma unroll
        for (int step = 0; step < RJ_PER_THREAD; ++step) {
            if (own(step) < last(blockIdx.x)) at(own(step)) = rj_add(before, sums[step]);
        }
    }
}
