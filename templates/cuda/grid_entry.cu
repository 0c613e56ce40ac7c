extern "C" __global__ void __launch_bounds__(RJ_BLOCK_THREADS/*@least_blocks*/)
/*@symbol*/(const rj_grid</*@job*/, RJ_/*@work*/, rj_/*@layout*/> launch) {
    launch.run();
}
