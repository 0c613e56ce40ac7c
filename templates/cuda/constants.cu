#ifndef ROWJET_CONSTANTS
#define ROWJET_CONSTANTS

// The most axes in a batch.
constexpr int RJ_MAX_RANK = /*@max_rank*/;
// The threads in a thread block, unless scratch memory allows fewer, and in a warp.
constexpr int RJ_BLOCK_THREADS = /*@block_threads*/;
constexpr int RJ_WARP = /*@warp_threads*/;
// The partial results that `wide.cu` joins at a time: within a task, and above the tasks.
[[maybe_unused]] constexpr int RJ_WIDE_RADIX = /*@wide_radix*/;
[[maybe_unused]] constexpr int RJ_WIDE_FAN_IN = /*@wide_fan_in*/;
// The mask by which all the threads of a warp take part in a shuffle.
constexpr unsigned RJ_WHOLE_WARP = ~0u;
// A refusal is one word: the row, and below it this many bits for the number of the check.
constexpr int RJ_CHECK_BITS = /*@check_bits*/;

#endif
