// FIRST is the word of the first input; every operand has DIMS dimensions, 0 or 1.
typedef unsigned long long word;

template <int STRIDED, int COUNTING> struct Place {
    static const bool counting = COUNTING;
    static const int operands = INPUTS + (COUNTING ? 0 : OUTPUTS);
    static const int rank_word = FIRST + operands * (1 + DIMS);
    static const int words = rank_word + (STRIDED ? 13 + 12 * operands : 0);
    const word* p;
    word row;

    template <class T> __device__ T& of(int operand, int column = 0) const {
        word address = p[FIRST + operand * (1 + DIMS)];
        if (DIMS) address += column * p[FIRST + operand * 2 + 1];
        if (!STRIDED) {
            if (address % (4 * sizeof(T) < 16 ? 4 * sizeof(T) : 16)) __trap();
            return ((T*)address)[row];
        }
        word rest = row;
        for (word axis = 0; axis < p[rank_word]; axis++) {
            address += rest % p[rank_word + 1 + axis] * p[rank_word + 13 + 12 * operand + axis];
            rest /= p[rank_word + 1 + axis];
        }
        return *(T*)address;
    }
};

template <int N> struct Words {
    word at[N];
};

#define ENTRY(name, STRIDED, COUNTING, ROWS) \
    extern "C" __global__ void name(const Words<Place<STRIDED, COUNTING>::words> words) { \
        const word* p = words.at; \
        word count = 0, step = (word)gridDim.x * blockDim.x * ROWS; \
        for (word first = ((word)blockIdx.x * blockDim.x + threadIdx.x) * ROWS; first < p[0]; first += step) { \
            for (word i = first; i < first + ROWS && i < p[0]; i++) { \
                int check = row(p, Place<STRIDED, COUNTING>{p, i}, count); \
                if (check) atomicMin((word*)p[1], i << 16 | check); \
            } \
        } \
        if (count) atomicAdd((word*)p[1] + 1, count); \
    }
