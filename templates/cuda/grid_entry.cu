extern "C" __global__ void __launch_bounds__(/*@bounds*/)
/*@symbol*/(const rj_parameter<rj_/*@family*/</*@job*/, RJ_/*@work*/, rj_/*@layout*/>> launch) {
    launch.run();
}
