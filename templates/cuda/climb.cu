// Four levels of the tree over the records of a model's leaves. It is the same for every model.

constexpr int RJ_LEVELS = 4, RJ_CHILDREN = 1 << RJ_LEVELS;

struct rj_climb {
    unsigned long long children, entries;
    // Numbers from each child to the next.
    unsigned long long pitch;
    const double* from;
    double* to;
    // If the children are leaves, entry e adds up their numbers `chains[starts[e]..starts[e + 1]]`. Otherwise null.
    const unsigned *starts, *chains;
};

// Each thread makes one entry of one parent. No child is -0, so a missing one can be +0.
extern "C" __global__ void rj_climb_leaves(const rj_climb level) {
    const unsigned long long thread = (unsigned long long)blockIdx.x * blockDim.x + threadIdx.x;
    const unsigned long long eldest = thread / level.entries * RJ_CHILDREN, entry = thread % level.entries;
    if (eldest >= level.children) return;

    double sums[RJ_CHILDREN] = {};
    const unsigned first = level.starts ? level.starts[entry] : 0, end = level.starts ? level.starts[entry + 1] : 1;
#pragma unroll 1
    for (unsigned chain = first; chain < end; ++chain) {
        const double* const from = level.from + eldest * level.pitch + (level.starts ? level.chains[chain] : entry);
#pragma unroll
        for (int child = 0; child < RJ_CHILDREN; ++child) {
            sums[child] = __dadd_rn(sums[child], eldest + child < level.children ? from[child * level.pitch] : 0.0);
        }
    }
#pragma unroll
    for (int height = 0; height < RJ_LEVELS; ++height) {
#pragma unroll
        for (int left = 0; left < RJ_CHILDREN; ++left) {
            if (left % (2 << height) == 0) sums[left] = __dadd_rn(sums[left], sums[left + (1 << height)]);
        }
    }
    level.to[thread] = sums[0];
}
