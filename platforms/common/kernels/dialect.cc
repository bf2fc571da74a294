// The vocabulary of the kernels, on top of OpenMM's Common Compute. Compiled first.

#define PORTABLE DEVICE inline
#define PORTABLE_REAL DEVICE inline
#define inverseRoot(x) RSQRT(x)
#define IN_GLOBAL GLOBAL
typedef mm_ulong Word;
#define FOR_EACH_IN_GROUP(i, count) for (int i = LOCAL_ID; i < (count); i += LOCAL_SIZE)
#define FOR_EACH(i, count) for (int i = GLOBAL_ID; i < (count); i += GLOBAL_SIZE)

// A team is 32 threads that share local memory: a warp on CUDA, a whole work-group elsewhere.
#define TEAM_SIZE 32
#define LANE ((int)LOCAL_ID % TEAM_SIZE)
#define TEAM ((int)LOCAL_ID / TEAM_SIZE)
#ifdef WARP_TEAMS
#define SYNC_TEAM __syncwarp();
#else
#define SYNC_TEAM SYNC_THREADS
#endif

// OpenMM starts at most six work-groups on each multiprocessor, and all should fit at once.
#if defined(WARP_TEAMS) && !defined(USE_DOUBLE_PRECISION)
#define FEW_REGISTERS(groupSize) __launch_bounds__(groupSize, 6)
#else
#define FEW_REGISTERS(groupSize)
#endif

#ifdef __OPENCL_VERSION__
#define IN_LOCAL LOCAL
#else
#define IN_LOCAL
#endif

/**
 * Give each lane that wants one its own slot, from `*count` up, and advance every lane's `*count`. All lanes of the
 * team call this together. `scratch` is the team's.
 */
DEVICE inline int claimSlot(bool wanted, int* count, IN_LOCAL int* scratch) {
#ifdef WARP_TEAMS
    const unsigned int votes = __ballot_sync(0xffffffff, wanted);
    const int slot = *count + __popc(votes & ((1u << LANE) - 1));
    // A second population count would compete with the reciprocal roots for their unit.
    *count = __shfl_sync(0xffffffff, slot + wanted, TEAM_SIZE - 1);
#else
    if (LANE == 0)
        *scratch = *count;
    SYNC_TEAM
    const int slot = wanted ? ATOMIC_ADD(scratch, 1) : 0;
    SYNC_TEAM
    *count = *scratch;
    SYNC_TEAM
#endif
    return slot;
}

/** False, for the whole team, if no lane wants a slot and that is cheap to know. */
#ifdef WARP_TEAMS
#define mayBeWanted(wanted) __any_sync(0xffffffff, wanted)
#else
#define mayBeWanted(wanted) true
#endif

/** The doubles of local memory that sumOverGroup() needs. */
#ifdef WARP_TEAMS
#define GROUP_SCRATCH(count, threads) ((count) * (threads) / TEAM_SIZE)
#else
#define GROUP_SCRATCH(count, threads) ((count) * (threads))
#endif
#define SUM_OVER_GROUP(sums, scratch) sumOverGroup(sums, sizeof(sums) / sizeof(double), scratch)

/** Replace each thread's sums by those of the whole work-group. */
DEVICE inline void sumOverGroup(double* sums, int count, IN_LOCAL double* scratch) {
#ifdef WARP_TEAMS
    const int numParts = LOCAL_SIZE / TEAM_SIZE;
#pragma unroll
    for (int i = 0; i < count; i++) {
        for (int offset = TEAM_SIZE / 2; offset > 0; offset /= 2)
            sums[i] += __shfl_down_sync(0xffffffff, sums[i], offset);
        if (LANE == 0)
            scratch[i * numParts + TEAM] = sums[i];
    }
#else
    const int numParts = LOCAL_SIZE;
    for (int i = 0; i < count; i++)
        scratch[i * numParts + LOCAL_ID] = sums[i];
#endif
    SYNC_THREADS
    for (int part = 1; (int)LOCAL_ID < count && part < numParts; part++)
        scratch[LOCAL_ID * numParts] += scratch[LOCAL_ID * numParts + part];
    SYNC_THREADS
#pragma unroll
    for (int i = 0; i < count; i++)
        sums[i] = scratch[i * numParts];
    SYNC_THREADS
}

#ifdef __OPENCL_VERSION__
#define COMPARE_AND_SWAP(Bits, address, expected, value) atom_cmpxchg((volatile GLOBAL Bits*)address, expected, value)
#elif defined(__CUDA_ARCH__) && __CUDA_ARCH__ < 600  // These cards cannot add doubles atomically.
#define COMPARE_AND_SWAP(Bits, address, expected, value) atomicCAS((Bits*)address, expected, value)
#endif

#ifdef COMPARE_AND_SWAP
#define ADD_ATOMICALLY(Number, Bits, address, value)                             \
    union {                                                                      \
        Number number;                                                           \
        Bits bits;                                                               \
    } seen, sum;                                                                 \
    seen.number = *address;                                                      \
    while (true) {                                                               \
        sum.number = seen.number + value;                                        \
        const Bits found = COMPARE_AND_SWAP(Bits, address, seen.bits, sum.bits); \
        if (found == seen.bits)                                                  \
            return;                                                              \
        seen.bits = found;                                                       \
    }
#else
#define ADD_ATOMICALLY(Number, Bits, address, value) atomicAdd(address, value)
#endif

DEVICE inline void addShared(GLOBAL double* address, double value) {
    ADD_ATOMICALLY(double, mm_ulong, address, value);
}
#ifdef USE_DOUBLE_PRECISION
#define atomicAddReal addShared
#else
DEVICE inline void atomicAddReal(GLOBAL float* address, float value) {
    ADD_ATOMICALLY(float, unsigned int, address, value);
}
#endif

// A quad is four adjacent reals. One thread adds to it where that is one instruction, and else four threads do.
#if defined(WARP_TEAMS) && !defined(USE_DOUBLE_PRECISION) && __CUDA_ARCH__ >= 900 && \
    100 * __CUDACC_VER_MAJOR__ + __CUDACC_VER_MINOR__ >= 1201
#define QUAD_THREADS 1
DEVICE inline void addToQuad(GLOBAL float* corners, const float* values) {
    asm volatile("red.global.add.v4.f32 [%0], {%1, %2, %3, %4};" ::"l"(__cvta_generic_to_global(corners)),
                 "f"(values[0]), "f"(values[1]), "f"(values[2]), "f"(values[3]));
}
#else
#define QUAD_THREADS 4
DEVICE inline void addToQuad(GLOBAL real* corners, const real* values) {
    if (values[0] != 0)
        atomicAddReal(corners, values[0]);
}
#endif
#define OWN_CORNERS (4 / QUAD_THREADS)
