// The EP kernels. Generator.h explains streams and states; CudaProgram.cpp defines the names in capitals.
//
// Issuing instructions sets the pace, and those in double precision count twice. A pair takes 18 of them and no branch:
// rejected pairs go through the same arithmetic, since setting them aside would cost more than it saves.

typedef unsigned long long uint64;

/** The table has a copy for each of the eight lanes that read 16 bytes at once, so that no two share a bank. */
constexpr int TableCopies = 8;
/** Bin 0 takes the rejected pairs and bin l + 1 annulus l. No deviate exceeds 11.2, as t is at least 2^-89. */
constexpr int Bins = 13;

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

/** One coordinate of a stream, times 2^63. A step changes only the state's high word. */
struct Coordinate {
    long long state;
    unsigned int increment;

    __device__ Coordinate(uint64 firstState, unsigned int step)
        : state(firstState + step * (firstState * STEP_FACTOR)), increment((firstState * STEP_FACTOR) >> 32) {}

    __device__ double next() {
        const double value = state;
        asm("{ .reg .b32 low, high; mov.b64 {low, high}, %0; add.u32 high, high, %1; mov.b64 %0, {low, high}; }"
            : "+l"(state)
            : "r"(increment));
        return value;
    }
};

/**
 * -(9/32) ln(t / 2^126), with an absolute error under 1e-15 near the unit circle. See makeLogTable().
 * copyOffset is the place of this lane's copy within an entry, in bytes.
 */
__device__ inline double scaledLog(double t, const double2* table, int copyOffset) {
    const int word = __double2hiint(t);
    constexpr int EntryBits = 7;
    static_assert(TableCopies * sizeof(double2) == 1 << EntryBits, "An entry spans all the banks");
    const int entryOffset = (word >> (20 - TABLE_BITS - EntryBits)) & (((1 << TABLE_BITS) - 1) << EntryBits);
    const double2 entry = *(const double2*)((const char*)table + (entryOffset | copyOffset));
    const int halvings = ~word & (127 << 20);  // How far t lies below 2^128, in the place of a double's exponent.
    const double r = fma(t, __hiloint2double(__double2hiint(entry.x) + halvings, __double2loint(entry.x)), -1.0);
    const double series = fma(fma(fma(LOG_4, r, LOG_3), r, LOG_2), r, LOG_1);
    return fma(series, r, fma((double)halvings, LOG_PER_HALVING, entry.y));
}

/** (8/3) sqrt(logarithm / t) inside the unit circle. Outside it is negative, and far too small to change a sum. */
__device__ inline double scaledRoot(double logarithm, double t) {
    const double w = logarithm * t;
    double guess;
    asm("rsqrt.approx.ftz.f64 %0, %1;" : "=d"(guess) : "d"(w));
    // Only the high word of the guess matters. Comparing it as a float turns the NaN of a negative w into 2^-511, and
    // borrowing the low word of t saves clearing a register.
    const float high = fmaxf(__int_as_float(__double2hiint(guess)), __int_as_float(512 << 20));
    guess = __hiloint2double(__float_as_int(high), __double2loint(t));
    // With s = w guess^2, 1 / sqrt(s) = (3/8) ((s - 5/3)^2 + 20/9) + O((s - 1)^3), which takes 19 bits to 53.
    const double shifted = fma(w * guess, guess, -5.0 / 3.0);
    return logarithm * guess * fma(shifted, shifted, 20.0 / 9.0);
}

/** floor(|coordinate| factor) + 1, which adding 2^52 leaves in the low word. */
__device__ inline int binOf(double coordinate, double factor) {
    return __double2loint(__fma_rd(fabs(coordinate), factor, 0x1p52 + 1));
}

/** Hides where a value came from, so that the compiler keeps it in a register and does not derive it at each use. */
__device__ inline int opaque(int value) {
    return __shfl_sync(0xffffffff, value, threadIdx.x % 32);
}

/**
 * Adds the steps from firstStep on, segments * STEPS_PER_SEGMENT of them, of every stream to each block's two sums
 * and ANNULI counts.
 */
extern "C" __global__ void __launch_bounds__(BLOCK_SIZE, 2)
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

    const int lane = threadIdx.x % 32;
    const int copyOffset = opaque(lane % TableCopies * sizeof(double2));
    const int columnOffset = opaque(lane * sizeof(int));
    double sumX = 0;
    double sumY = 0;
    for (unsigned int task = blockIdx.x * BLOCK_SIZE + threadIdx.x; task < segments * STREAMS;
         task += gridDim.x * BLOCK_SIZE) {
        const uint64 firstState = firstStates[task % STREAMS];
        const unsigned int step = firstStep + task / STREAMS * STEPS_PER_SEGMENT;
        Coordinate xs(firstState, step);
        Coordinate ys(firstState * MULTIPLIER, step);
#pragma unroll 32
        for (int i = 0; i < STEPS_PER_SEGMENT; i++) {
            const double x = xs.next();
            const double y = ys.next();
            const double t = fma(x, x, y * y);
            const double factor = scaledRoot(scaledLog(t, table, copyOffset), t);
            sumX = fma(ABSOLUTE_SUMS ? fabs(x) : x, factor, sumX);
            sumY = fma(ABSOLUTE_SUMS ? fabs(y) : y, factor, sumY);
            const int bin = max(binOf(x, factor), binOf(y, factor));
            atomicAdd((unsigned int*)((char*)counts + (bin * 32 * (int)sizeof(int) + columnOffset)), 1);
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
        const uint64 count = warpSum<uint64>(counts[32 * (annulus + 1) + lane]);
        if (lane == 0) {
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
