// The vocabulary of the kernels, on top of OpenMM's Common Compute. Compiled first.

#define PORTABLE DEVICE inline
#define PORTABLE_REAL DEVICE inline
#define inverseRoot(x) RSQRT(x)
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

DEVICE inline void atomicAddReal(GLOBAL real* address, real value) {
#ifdef __OPENCL_VERSION__
#ifdef USE_DOUBLE_PRECISION
    typedef ulong Bits;
#else
    typedef uint Bits;
#endif
    union {
        real number;
        Bits bits;
    } seen, sum;
    seen.number = *address;
    while (true) {
        sum.number = seen.number + value;
        const Bits found = atom_cmpxchg((volatile GLOBAL Bits*)address, seen.bits, sum.bits);
        if (found == seen.bits)
            return;
        seen.bits = found;
    }
#else
    atomicAdd(address, value);
#endif
}
