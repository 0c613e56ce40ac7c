#ifndef ROWJET_STATUS
#define ROWJET_STATUS
namespace rowjet {

// Where a kernel that the runtime launches reports refused rows. The lowest becomes the launch's error.
struct Status {
    rj_u64* rj_word;

    // Whether the row was refused. `row` must be below 2^48.
    template <class Result> RJ_INLINE bool report(rj_u64 row, const Result& result) const {
        if (result.refused) atomicMin(rj_word, row << 16 | (Result::rj_earlier_checks + result.refused));
        return result.refused;
    }
};

}
#endif
