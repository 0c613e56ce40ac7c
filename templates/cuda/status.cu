#ifndef ROWJET_STATUS
#define ROWJET_STATUS
namespace rowjet {

// Where a kernel that the runtime launches reports refused rows. The lowest becomes the launch's error.
struct Status {
    rj_u64* rj_word;

    // Whether the row was refused. `row` must be below 2^48.
    template <class Result> RJ_INLINE bool report(rj_u64 row, const Result& result) const {
        // The row goes above the number of its check, so the least word is that of the lowest row.
        constexpr int check_bits = 16;
        if (result.refused) atomicMin(rj_word, row << check_bits | (Result::rj_earlier_checks + result.refused));
        return result.refused;
    }
};

}
#endif
