#ifndef ROWJET_RAGGED
#define ROWJET_RAGGED

// One field of all the rows' records, row-major.
template <class T> struct rj_records {
    T* numbers;
    rj_u64 len;
};

#if __CUDA_ARCH__ >= 900 && __CUDACC_VER_MAJOR__ >= 12
#define RJ_BULK_COPIES
extern __shared__ __align__(16) char rj_staged[];
#endif

// Writes one field of a row's records, and nothing outside `start..end`. Its methods pass on a token that orders them.
//
// The rows of a warp lie far apart, so plain stores would each fill half a sector. Where there is a copy engine, a thread
// gathers RECORDS in its BYTES of shared memory and sends them as one run. Runs start at multiples of RECORDS in the whole
// buffer, so that they are whole sectors. The fields before this one take BEFORE bytes for each thread.
template <class T, int WIDTH, int RECORDS, int BYTES, int BEFORE> struct rj_writer {
    static constexpr int SIZE = WIDTH * sizeof(T), UNIT = 16 / sizeof(T);
    struct alignas(SIZE % 16 == 0 ? 16 : sizeof(T)) Record {
        T numbers[WIDTH];
    };

    T* numbers;
    rj_u64 sent, at, end;
    Record next;

    RJ_INLINE rj_writer(rj_records<T> records, rj_u64 start, rj_u64 end)
        : numbers(records.numbers), sent(start), at(start), end(end < records.len ? end : records.len) {}

    template <int ELEMENT> RJ_INLINE rj_u32 put(rj_u32 token, T number) {
        next.numbers[ELEMENT] = number;
        return token;
    }

    RJ_INLINE rj_u32 push(rj_u32 token, bool reached) {
        if (!reached || at >= end) return token;
#ifdef RJ_BULK_COPIES
        if constexpr (RECORDS > 0) {
            wait();
            ((Record*)staged())[at % RECORDS] = next;
            if (++at % RECORDS == 0) send();
        } else
#endif
        {
#pragma unroll
            for (int element = 0; element < WIDTH; ++element) numbers[at * WIDTH + element] = next.numbers[element];
            ++at;
        }
        return token;
    }

    RJ_INLINE void finish() {
#ifdef RJ_BULK_COPIES
        if constexpr (RECORDS > 0) {
            if (sent < at) send();
            wait();
        }
#endif
    }

#ifdef RJ_BULK_COPIES
    static RJ_INLINE T* staged() { return (T*)(rj_staged + BEFORE * RJ_BLOCK_THREADS + threadIdx.x * BYTES); }

    // Until the engine has read all that this thread has sent.
    static RJ_INLINE void wait() { asm volatile("cp.async.bulk.wait_group.read 0;" ::: "memory"); }

    // The engine moves aligned units of 16 bytes, so what lies outside those is stored.
    RJ_INLINE void send() {
        const rj_u32 skipped = sent % RECORDS;
        T *const from = staged(), *const to = numbers + (sent - skipped) * WIDTH;
        rj_u32 first = skipped * WIDTH, last = first + (rj_u32)(at - sent) * WIDTH;
        sent = at;
#pragma unroll 1
        for (; first < last && ((rj_u64)numbers % 16 != 0 || (SIZE % 16 != 0 && first % UNIT != 0)); ++first) to[first] = from[first];
#pragma unroll 1
        for (; SIZE % 16 != 0 && first < last && last % UNIT != 0; --last) to[last - 1] = from[last - 1];
        if (first == last) return;
        // Nothing reads the records soon, so they are the first to leave the cache.
        asm volatile(
            "{ .reg .b64 policy; createpolicy.fractional.L2::evict_first.b64 policy, 1.0;\n"
            "fence.proxy.async.shared::cta;\n"
            "cp.async.bulk.global.shared::cta.bulk_group.L2::cache_hint [%0], [%1], %2, policy;\n"
            "cp.async.bulk.commit_group; }"
            :: "l"(to + first), "r"((rj_u32)__cvta_generic_to_shared(from + first)), "r"((last - first) * (rj_u32)sizeof(T))
            : "memory");
    }
#endif
};

// The parameter of each entry that fills in records. As a base, a job's `Outputs` takes no room if it is empty.
template <class Job> struct rj_fill_contiguous : Job::Inputs, Job::Outputs {
    RJ_INLINE void run() const { rj_run_contiguous<Job, const typename Job::Outputs>(*this, *this); }
};

template <class Job> struct rj_fill_strided : Job::Inputs, Job::Outputs {
    rj_strided<Job::INPUTS + Job::OUTPUTS> layout;
    RJ_INLINE void run() const { layout.template run<Job, const typename Job::Outputs>(*this, *this); }
};

#endif
