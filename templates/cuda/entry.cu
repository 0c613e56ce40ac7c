extern "C" __global__ void __launch_bounds__(/*@bounds*/)
/*@symbol*/(const /*@launch*/</*@job*/> launch) {
    launch.run();
}
