#ifndef ROWJET_RECORDS
#define ROWJET_RECORDS

// How a thread writes the records that its row pushes.

// One field of all the rows' records, row-major.
template <class T> struct rj_records {
    T* numbers;
    rj_u64 len;
};

#if __CUDA_ARCH__ >= 900 && __CUDACC_VER_MAJOR__ >= 12 && !defined(RJ_OLDER_GPU)
#define RJ_BULK_COPIES
extern __shared__ __align__(16) char rj_staged[];
#endif

// Writes one field of a row's records, and nothing outside them. Its methods pass on a token that orders them.
//
// The records of a warp's rows lie far apart, so plain stores would each fill only part of a 32-byte memory sector. On a
// GPU with TMA (the bulk asynchronous copy), a thread gathers its records in a ring buffer in shared memory instead, and
// sends them on a whole line at a time.
//
//   WIDTH    the numbers in this field of one record
//   LINE     the bytes in a line, which starts at a multiple of that in the field's buffer
//   RING     the bytes in a thread's ring, or 0 to use plain stores
//   BEFORE   the bytes of shared memory that each thread has for the fields before this one
template <class T, int WIDTH, int LINE, int RING, int BEFORE> struct rj_writer {
    T* numbers;
    // Positions in `numbers`: the first that has not been sent, the next to be written, and the end of the row's own.
    rj_u64 sent;
    rj_u64 at;
    rj_u64 end;
    // The record that is being put together. WIDTH is 0 for derivatives with no entries, which are never pushed.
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
    // TMA moves aligned units of this many bytes.
    static constexpr rj_u32 UNIT_BYTES = 16;
    // The numbers in the ring, in one unit, and in one store to the ring.
    static constexpr rj_u32 RING_LEN = RING / sizeof(T);
    static constexpr rj_u32 UNIT = UNIT_BYTES / sizeof(T);
    static constexpr rj_u32 PACK = WIDTH % UNIT == 0 ? UNIT : 1;

    // One unit of padding between rings keeps neighbouring threads in different banks.
    static RJ_INLINE T* ring() {
        return (T*)(rj_staged + BEFORE * RJ_BLOCK_THREADS + threadIdx.x * (RING + UNIT_BYTES));
    }

    // Waits until TMA has read all that this thread has sent.
    static RJ_INLINE void wait() { asm volatile("cp.async.bulk.wait_group.read 0;" ::: "memory"); }

    // Copies the next record to the ring.
    RJ_INLINE void stage() {
        wait();
#pragma unroll
        for (rj_u32 first = 0; first < WIDTH; first += PACK) {
            rj_pack<T, PACK> pack;
#pragma unroll
            for (rj_u32 lane = 0; lane < PACK; ++lane) pack.lanes[lane] = next[first + lane];
            *(rj_pack<T, PACK>*)(ring() + ((rj_u32)at + first) % RING_LEN) = pack;
        }
        at += WIDTH;
    }

    // Sends the numbers before `until`. Those outside TMA's aligned units take plain stores.
    RJ_INLINE void send(rj_u64 until) {
#pragma unroll 1
        while (sent < until) {
            const rj_u32 first = (rj_u32)sent % RING_LEN;
            const rj_u32 run = min((rj_u32)(until - sent), RING_LEN - first);
            if ((rj_u64)numbers % UNIT_BYTES != 0 || (PACK == 1 && (first % UNIT != 0 || run < UNIT))) {
                numbers[sent++] = ring()[first];
                continue;
            }
            // Nothing reads the records soon, so they are the first to leave the cache.
            asm volatile(
                "{ .reg .b64 policy; createpolicy.fractional.L2::evict_first.b64 policy, 1.0;\n"
                "fence.proxy.async.shared::cta;\n"
                "cp.async.bulk.global.shared::cta.bulk_group.L2::cache_hint [%0], [%1], %2, policy;\n"
                "cp.async.bulk.commit_group; }"
                :: "l"(numbers + sent), "r"((rj_u32)__cvta_generic_to_shared(ring() + first)), "r"(run / UNIT * UNIT_BYTES)
                : "memory");
            sent += run / UNIT * UNIT;
        }
    }
#endif
};

// The parameter of each entry point that fills in records. A job's `Outputs` may be empty, and as a base class it then
// takes no bytes.
template <class Job> struct rj_fill_contiguous : Job::Inputs, Job::Outputs {
    RJ_INLINE void run() const {
        rj_run_line<Job, Job::LANES, const typename Job::Outputs>(*this, *this, rj_contiguous_row{});
    }
};

template <class Job> struct rj_fill_strided : Job::Inputs, Job::Outputs {
    rj_strided<Job::INPUTS + Job::OUTPUTS> layout;
    RJ_INLINE void run() const { layout.template run<Job, const typename Job::Outputs>(*this, *this); }
};

#endif
