#ifndef ROWJET_HEAP
#define ROWJET_HEAP

// Memory for a row's arrays of run-time length, such as the tape of a gradient. A row first tries a buffer in the thread's
// local memory. If that is too short, it is computed again in the device's heap.

// The threads that want the heap. One that finds it full takes a ticket, and waits for the others to give theirs back.
struct rj_heap_queue {
    // The threads that hold memory, or that are asking for some without a ticket.
    rj_u32 users;
    rj_u32 next_ticket;
    rj_u32 served_ticket;

    static RJ_INLINE rj_u32 read(const rj_u32& word) {
        __threadfence();
        return *(const volatile rj_u32*)&word;
    }

    static RJ_INLINE void pause(rj_u32 microseconds) {
#if __CUDA_ARCH__ >= 700
        __nanosleep(1000 * (microseconds < 1000 ? microseconds : 1000));
#endif
    }

    // Null only if the heap has no room even while no other row holds any of it.
    __device__ __noinline__ char* take(rj_u64 bytes) {
        atomicAdd(&users, 1);
        void* memory = read(next_ticket) == read(served_ticket) ? malloc(bytes) : nullptr;
        if (memory) return (char*)memory;
        atomicSub(&users, 1);

        // While anyone has a ticket, only the thread that is being served asks the heap. So its users dwindle to none.
        const rj_u32 ticket = atomicAdd(&next_ticket, 1);
        while (const rj_u32 ahead = ticket - read(served_ticket)) pause(ahead);
        for (bool is_alone = false; !memory && !is_alone;) {
            is_alone = read(users) == 0;
            memory = malloc(bytes);
        }
        if (memory) atomicAdd(&users, 1);
        __threadfence();
        atomicAdd(&served_ticket, 1);
        return (char*)memory;
    }

    __device__ __noinline__ void give_back(char* memory) {
        free(memory);
        __threadfence();
        atomicSub(&users, 1);
    }
};

static __device__ rj_heap_queue rj_heap;

// The memory of a row's N extents.
template <int N> struct rj_extent_memory {
    static constexpr rj_u64 LOCAL_BYTES = 4096;
    // A capacity is a multiple of this.
    static constexpr rj_u64 UNIT = 64;
    // No heap is this large, and sums of such sizes cannot overflow.
    static constexpr rj_u64 TOO_MANY_BYTES = 1ull << 48;

    rj_u64 entry_bytes[N];
    rj_u64 capacities[N] = {};
    rj_u64 needs[N] = {};
    char* first = nullptr;
    bool is_in_heap = false;

    // Takes the local buffer, or the heap if even the least capacities do not fit in that. Says whether there was room.
    RJ_INLINE bool start(rj_u64* local) {
        rj_u64 all_entries = 0;
        for (int extent = 0; extent < N; ++extent) all_entries += entry_bytes[extent];
        const rj_u64 capacity = LOCAL_BYTES / (all_entries + !all_entries) / UNIT * UNIT;
        for (int extent = 0; extent < N; ++extent) {
            capacities[extent] = capacity;
            if (capacity == 0) capacities[extent] = UNIT;
            // An extent that takes no memory is never short.
            if (entry_bytes[extent] == 0) capacities[extent] = ~(UNIT - 1);
        }
        first = (char*)local;
        return capacity > 0 || move_to_heap();
    }

    // The slot that starts `offset` bytes for each entry into an extent's part.
    template <class T> RJ_INLINE T* slot(int extent, rj_u64 offset) const {
        return (T*)(first + bytes_before(extent) + capacities[extent] * offset);
    }

    RJ_INLINE bool is_short() const {
        bool any = false;
        for (int extent = 0; extent < N; ++extent) any |= needs[extent] > capacities[extent];
        return any;
    }

    // Raises the capacities to the needs, and by half at least, so that few attempts are made. Says whether there was room.
    RJ_INLINE bool grow() {
        release();
        for (int extent = 0; extent < N; ++extent) {
            if (needs[extent] <= capacities[extent]) continue;
            if (needs[extent] > TOO_MANY_BYTES / (entry_bytes[extent] + !entry_bytes[extent])) return false;
            const rj_u64 least = capacities[extent] + capacities[extent] / 2;
            capacities[extent] = ((needs[extent] > least ? needs[extent] : least) + UNIT - 1) / UNIT * UNIT;
        }
        return move_to_heap();
    }

    RJ_INLINE void release() {
        if (is_in_heap) rj_heap.give_back(first);
        is_in_heap = false;
    }

    RJ_INLINE rj_u64 bytes_before(int end) const {
        rj_u64 bytes = 0;
        for (int extent = 0; extent < end; ++extent) bytes += capacities[extent] * entry_bytes[extent];
        return bytes;
    }

    RJ_INLINE bool move_to_heap() {
        first = rj_heap.take(bytes_before(N));
        is_in_heap = first != nullptr;
        return is_in_heap;
    }
};

#endif
