// Turns each row's count of records into offsets, in place: element 0 becomes zero, and every other the sum so far.
//
// It takes three launches and no other memory. Each block scans its own segment; one block scans the segments' last
// elements; and each block adds the last element before it to the rest of its own. Sums saturate.

typedef unsigned long long rj_u64;

constexpr int RJ_EACH = 8, RJ_SEGMENT = RJ_BLOCK_THREADS * RJ_EACH;

struct rj_scan_words {
    rj_u64* offsets;
    long long stride;
    rj_u64 len, phase;
};

__device__ __forceinline__ rj_u64 rj_add(rj_u64 a, rj_u64 b) { return a + b < a ? ~0ull : a + b; }

// Scans up to a segment of the elements `place(0..count)`, starting from `carry`. Returns the last sum.
template <class Place> __device__ __forceinline__ rj_u64 rj_scan_segment(rj_u64 count, rj_u64 carry, Place place) {
    __shared__ rj_u64 totals[RJ_BLOCK_THREADS / 32];
    const unsigned lane = threadIdx.x % 32, warp = threadIdx.x / 32, first = warp * 32 * RJ_EACH + lane;
    rj_u64 sums[RJ_EACH], total = 0;
#pragma unroll
    for (int step = 0; step < RJ_EACH; ++step) sums[step] = first + 32 * step < count ? place(first + 32 * step) : 0;
#pragma unroll
    for (int step = 0; step < RJ_EACH; ++step) {
#pragma unroll
        for (unsigned distance = 1; distance < 32; distance *= 2) {
            const rj_u64 below = __shfl_up_sync(~0u, sums[step], distance);
            if (lane >= distance) sums[step] = rj_add(sums[step], below);
        }
        sums[step] = rj_add(sums[step], total);
        total = __shfl_sync(~0u, sums[step], 31);
    }
    __syncthreads();
    if (lane == 0) totals[warp] = total;
    __syncthreads();
    rj_u64 before = 0;
    for (unsigned other = 0; other < RJ_BLOCK_THREADS / 32; ++other) {
        if (other == warp) before = carry;
        carry = rj_add(carry, totals[other]);
    }
#pragma unroll
    for (int step = 0; step < RJ_EACH; ++step) {
        if (first + 32 * step < count) place(first + 32 * step) = rj_add(before, sums[step]);
    }
    return carry;
}

extern "C" __global__ void __launch_bounds__(RJ_BLOCK_THREADS) rj_scan(const rj_scan_words words) {
    const auto at = [&](rj_u64 index) -> rj_u64& { return words.offsets[(long long)index * words.stride]; };
    const auto last = [&](rj_u64 segment) { return min((segment + 1) * RJ_SEGMENT, words.len) - 1; };
    const rj_u64 start = (rj_u64)blockIdx.x * RJ_SEGMENT, segments = (words.len - 1) / RJ_SEGMENT + 1;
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
        rj_u64 sums[RJ_EACH];
        const auto own = [&](int step) { return start + step * RJ_BLOCK_THREADS + threadIdx.x; };
#pragma unroll
        for (int step = 0; step < RJ_EACH; ++step) sums[step] = own(step) < last(blockIdx.x) ? at(own(step)) : 0;
#pragma unroll
        for (int step = 0; step < RJ_EACH; ++step) {
            if (own(step) < last(blockIdx.x)) at(own(step)) = rj_add(before, sums[step]);
        }
    }
}
