#ifndef ROWJET_RECORDS
#define ROWJET_RECORDS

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
// The rows of a warp lie far apart, so plain stores would each fill half a sector. On a GPU with TMA (the bulk
// asynchronous copy), a thread gathers its records in a ring of RING bytes in shared memory, and sends each aligned LINE
// bytes of the buffer once they are whole. The fields before this one take BEFORE bytes for each thread.
template <class T, int WIDTH, int LINE, int RING, int BEFORE> struct rj_writer {
    T* numbers;
    // These count numbers, from the start of the buffer.
    rj_u64 sent, at, end;
    // WIDTH is 0 for a block of derivatives with no entries, which is never pushed.
    T next[WIDTH > 0 ? WIDTH : 1];

    // `offsets` are the row's start and end, in records.
    RJ_INLINE rj_writer(rj_records<T> records, rj_array<const rj_u64, 1> offsets)
        : numbers(records.numbers),
          sent(min(offsets(0), records.len) * WIDTH),
          at(sent),
          end(min(offsets(1), records.len) * WIDTH) {}

    template <int ELEMENT> RJ_INLINE rj_u32 put(rj_u32 token, T number) {
        next[ELEMENT] = number;
        return token;
    }

    RJ_INLINE rj_u32 push(rj_u32 token, bool reached) {
        if (!reached || at >= end) return token;
#ifdef RJ_BULK_COPIES
        if constexpr (RING > 0) {
            stage();
            send(at - at % (LINE / sizeof(T)));
        } else
#endif
        {
#pragma unroll
            for (int element = 0; element < WIDTH; ++element) numbers[at++] = next[element];
        }
        return token;
    }

    RJ_INLINE void finish() {
#ifdef RJ_BULK_COPIES
        if constexpr (RING > 0) {
            send(at);
            wait();
        }
#endif
    }

#ifdef RJ_BULK_COPIES
    // The numbers in the ring, in the 16 bytes that TMA moves at a time, and in one store to the ring.
    static constexpr rj_u32 SLOTS = RING / sizeof(T), UNIT = 16 / sizeof(T), PACK = WIDTH % UNIT == 0 ? UNIT : 1;

    // The 16 bytes between rings keep neighbouring threads in different banks.
    static RJ_INLINE T* ring() { return (T*)(rj_staged + BEFORE * RJ_BLOCK_THREADS + threadIdx.x * (RING + 16)); }

    // Until TMA has read all that this thread has sent.
    static RJ_INLINE void wait() { asm volatile("cp.async.bulk.wait_group.read 0;" ::: "memory"); }

    RJ_INLINE void stage() {
        wait();
#pragma unroll
        for (rj_u32 first = 0; first < WIDTH; first += PACK) {
            rj_pack<T, PACK> pack;
#pragma unroll
            for (rj_u32 lane = 0; lane < PACK; ++lane) pack.lanes[lane] = next[first + lane];
            *(rj_pack<T, PACK>*)(ring() + ((rj_u32)at + first) % SLOTS) = pack;
        }
        at += WIDTH;
    }

    // Sends the numbers before `until`. Those outside TMA's aligned units are stored.
    RJ_INLINE void send(rj_u64 until) {
#pragma unroll 1
        while (sent < until) {
            const rj_u32 first = (rj_u32)sent % SLOTS, run = min((rj_u32)(until - sent), SLOTS - first);
            if ((rj_u64)numbers % 16 != 0 || (PACK == 1 && (first % UNIT != 0 || run < UNIT))) {
                numbers[sent++] = ring()[first];
                continue;
            }
            // Nothing reads the records soon, so they are the first to leave the cache.
            asm volatile(
                "{ .reg .b64 policy; createpolicy.fractional.L2::evict_first.b64 policy, 1.0;\n"
                "fence.proxy.async.shared::cta;\n"
                "cp.async.bulk.global.shared::cta.bulk_group.L2::cache_hint [%0], [%1], %2, policy;\n"
                "cp.async.bulk.commit_group; }"
                :: "l"(numbers + sent), "r"((rj_u32)__cvta_generic_to_shared(ring() + first)), "r"(run / UNIT * 16)
                : "memory");
            sent += run / UNIT * UNIT;
        }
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
