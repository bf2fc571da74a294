// The EP kernels. Generator.h explains streams and states; CudaProgram.cpp defines the names in capitals.
//
// Issuing instructions sets the pace, and those in double precision count twice. A pair takes 18 of them.

typedef unsigned long long uint64;

/** The table has a copy for each of the eight lanes that read 16 bytes at once, so that no two share a bank. */
constexpr int TableCopies = 8;
/** No deviate exceeds 11.2, as t is at least 2^-89. */
constexpr int Bins = 16;
/** Coordinates are integers, scaled by 2^63. This is the high word of t = 1 on that scale. */
constexpr int UnitCircle = (1023 + 126) << 20;

extern "C" __global__ void seedStreams(uint64* __restrict__ firstStates) {
    for (unsigned int stream = blockIdx.x * blockDim.x + threadIdx.x; stream < STREAMS;
         stream += gridDim.x * blockDim.x) {
        uint64 state = FIRST_STATE;
        uint64 factor = MULTIPLIER * MULTIPLIER;
        for (unsigned int bits = stream; bits != 0; bits /= 2, factor *= factor) {
            state *= bits % 2 ? factor : 1;
        }
        firstStates[stream] = state;
    }
}

/** One coordinate of a stream. A step changes only the state's high word. */
struct Coordinate {
    unsigned int low, high, increment;

    __device__ Coordinate(uint64 firstState, unsigned int step) {
        increment = (firstState * STEP_FACTOR) >> 32;
        low = firstState;
        high = (firstState >> 32) + step * increment;
    }

    __device__ double next() {
        long long state;
        asm("mov.b64 %0, {%1, %2};" : "=l"(state) : "r"(low), "r"(high));
        high += increment;
        return state;
    }
};

/** -LOG_SCALE ln(t / 2^126), with an absolute error below 1e-15 near the unit circle. See makeLogTable(). */
__device__ inline double scaledLog(double t, const double2* table) {
    const int word = __double2hiint(t);
    const double2 entry = table[((word >> (20 - TABLE_BITS)) & ((1 << TABLE_BITS) - 1)) * TableCopies];
    const int halvings = ~word & (127 << 20);  // How far t lies below 2^128, in the place of a double's exponent.
    const double r = fma(t, __hiloint2double(__double2hiint(entry.x) + halvings, __double2loint(entry.x)), -1.0);
    const double series = fma(fma(fma(LOG_4, r, LOG_3), r, LOG_2), r, LOG_1);
    return fma(series, r, fma((double)halvings, LOG_PER_HALVING, entry.y));
}

/** (8/3) sqrt(logarithm / t) inside the unit circle, else 0. */
__device__ inline double scaledRoot(double logarithm, double t, bool inside) {
    const double w = logarithm * t;
    double guess;
    asm("rsqrt.approx.ftz.f64 %0, %1;" : "=d"(guess) : "d"(w));
    guess = __hiloint2double(inside ? __double2hiint(guess) : 0, 0);
    // With s = w guess^2, 1 / sqrt(s) = (3/8) ((s - 5/3)^2 + 20/9) + O((s - 1)^3), which takes 20 bits to 53.
    const double shifted = fma(w * guess, guess, -5.0 / 3.0);
    return logarithm * guess * fma(shifted, shifted, 20.0 / 9.0);
}

/** floor(|a b|), which adding 2^52 leaves in the low word. */
__device__ inline int floorOfProduct(double a, double b) {
    return __double2loint(__fma_rz(fabs(a), fabs(b), 0x1p52));
}

/**
 * Adds the steps from firstStep on, segments * STEPS_PER_SEGMENT of them, of every stream to each block's two sums
 * and ANNULI counts.
 */
extern "C" __global__ void __launch_bounds__(BLOCK_SIZE)
    tallyPairs(const uint64* __restrict__ firstStates, const double2* __restrict__ logTable, unsigned int firstStep,
               unsigned int segments, double* __restrict__ blockSums, uint64* __restrict__ blockCounts) {
    __shared__ double2 table[TableCopies << TABLE_BITS];
    __shared__ unsigned int counts[Bins * 32];  // A column for each lane, and so for each bank.
    for (int i = threadIdx.x; i < TableCopies << TABLE_BITS; i += BLOCK_SIZE) {
        table[i] = logTable[i / TableCopies];
    }
    for (int i = threadIdx.x; i < Bins * 32; i += BLOCK_SIZE) {
        counts[i] = 0;
    }
    __syncthreads();

    const double2* laneTable = table + threadIdx.x % TableCopies;
    unsigned int* laneCounts = counts + threadIdx.x % 32;
    double sumX = 0;
    double sumY = 0;
    for (unsigned int task = blockIdx.x * BLOCK_SIZE + threadIdx.x; task < segments * STREAMS;
         task += gridDim.x * BLOCK_SIZE) {
        const uint64 firstState = firstStates[task % STREAMS];
        const unsigned int step = firstStep + task / STREAMS * STEPS_PER_SEGMENT;
        Coordinate xs(firstState, step);
        Coordinate ys(firstState * MULTIPLIER, step);
#pragma unroll 16
        for (int i = 0; i < STEPS_PER_SEGMENT; i++) {
            const double x = xs.next();
            const double y = ys.next();
            const double t = fma(x, x, y * y);
            const bool inside = __double2hiint(t) < UnitCircle;  // Two odd squares never add up to a power of 4.
            const double factor = scaledRoot(scaledLog(t, laneTable), t, inside);
            sumX = fma(ABSOLUTE_SUMS ? fabs(x) : x, factor, sumX);
            sumY = fma(ABSOLUTE_SUMS ? fabs(y) : y, factor, sumY);
            atomicAdd(laneCounts + 32 * max(floorOfProduct(x, factor), floorOfProduct(y, factor)), inside);
        }
    }

    sumX = blockSum(sumX);
    sumY = blockSum(sumY);
    __syncthreads();
    if (threadIdx.x == 0) {
        blockSums[2 * blockIdx.x] += sumX;
        blockSums[2 * blockIdx.x + 1] += sumY;
    }
    for (int annulus = threadIdx.x / 32; annulus < ANNULI; annulus += BLOCK_SIZE / 32) {
        const uint64 count = warpSum<uint64>(laneCounts[32 * annulus]);
        if (threadIdx.x % 32 == 0) {
            blockCounts[ANNULI * blockIdx.x + annulus] += count;
        }
    }
}

template <typename T>
__device__ inline void sumColumns(const T* rows, int numRows, int numColumns, T* totals) {
    for (int column = 0; column < numColumns; column++) {
        T sum = 0;
        for (int row = threadIdx.x; row < numRows; row += blockDim.x) {
            sum += rows[row * numColumns + column];
        }
        sum = blockSum(sum);
        if (threadIdx.x == 0) {
            totals[column] = sum;
        }
    }
}

/** Runs as one block. */
extern "C" __global__ void sumBlocks(const double* blockSums, const uint64* blockCounts, int blocks, double* sums,
                                     uint64* counts) {
    sumColumns(blockSums, blocks, 2, sums);
    sumColumns(blockCounts, blocks, ANNULI, counts);
}
