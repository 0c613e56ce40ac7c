#ifndef ROWJET_CONSTANTS
#define ROWJET_CONSTANTS

// The most axes in a batch.
constexpr int RJ_MAX_RANK = /*@max_rank*/;
constexpr int RJ_BLOCK_THREADS = /*@block_threads*/;
// A refusal is one word: the row, and below it this many bits for the number of the check.
constexpr int RJ_CHECK_BITS = /*@check_bits*/;

#endif
