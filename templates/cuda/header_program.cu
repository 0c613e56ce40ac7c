#ifndef /*@guard*/
#define /*@same_guard*/
namespace ROWJET_NAMESPACE {
namespace /*@name*/ {

// What a result's `refused` means: the message of the check that failed, or "" for 0.
__host__ __device__ inline const char* message(unsigned refused) {
    /*@messages*/
    return "";
}

namespace rj_detail {

/*@detail*/

}

/*@interface*/

}
}
#endif
