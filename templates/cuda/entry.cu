extern "C" __global__ void __launch_bounds__(/*@bounds*/)
/*@symbol*/(const rj_parameter</*@launch*/</*@job*/>> launch) {
    launch.run();
}
