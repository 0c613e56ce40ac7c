/*@functions*/

struct /*@job*/ {
    static constexpr int LANES = /*@lanes*/, STRIDED_LANES = /*@strided_lanes*/;
    static constexpr int INPUTS = /*@input_count*/, OUTPUTS = /*@output_count*/;

    struct Inputs {
        /*@inputs*/
    };

    struct Outputs {
        /*@outputs*/
    };

    template <int N, class Out, class At> static RJ_INLINE void run(const Inputs& inputs, Out& outputs, const At& at) {
        /*@loads*/
        rj_end_loads();
#pragma unroll
        for (int lane = 0; lane < N; ++lane) {
            const rj_u32 check = /*@call*/;
            rj_report(inputs.status, at.row + lane, check);
            /*@report*/
        }
        /*@stores*/
    }
};
