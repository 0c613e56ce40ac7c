extern "C" __global__ void __launch_bounds__(RJ_BLOCK_THREADS)
/*@symbol*/(const /*@launch*/</*@job*/> launch) {
    launch.run();
}
