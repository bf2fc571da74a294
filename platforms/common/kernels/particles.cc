// Reading OpenMM's positions, for the kernels of every sampling Force.

/** The word of the status array that holds the number of the latest sample with a non-finite position. */
#define BAD_SAMPLE 0

/** OpenMM's view of the particles. It stores them in an order of its own, wrapped into the box. */
#define PARTICLE_PARAMETERS                                                                              \
    GLOBAL const real4 *RESTRICT posq, GLOBAL const real4 *RESTRICT posqCorrection,                      \
        GLOBAL const int *RESTRICT particleInSlot, GLOBAL const int4 *RESTRICT cellOffsets, int unwraps, \
        int numParticles
#define PARTICLES posq, posqCorrection, particleInSlot, cellOffsets, unwraps, numParticles

/** This reads the exponents' bits, since HIP compiles with fast math, under which isfinite() is always true. */
DEVICE inline bool isFinitePosition(GLOBAL const real4* position) {
    const int wordsPerReal = sizeof(real) / sizeof(int);
    const int exponent = wordsPerReal == 1 ? 0x7f800000 : 0x7ff00000;
    bool isFinite = true;
    for (int k = 1; k <= 3; k++)
        isFinite &= (((GLOBAL const int*)position)[k * wordsPerReal - 1] & exponent) != exponent;
    return isFinite;
}

/** Returns whether the position is finite. `box` is only used to unwrap it. */
DEVICE inline bool loadPosition(PARTICLE_PARAMETERS, const double* box, int slot, double* position) {
    const real4 stored = posq[slot];
    position[0] = stored.x;
    position[1] = stored.y;
    position[2] = stored.z;
#ifdef USE_MIXED_PRECISION
    const real4 correction = posqCorrection[slot];
    position[0] += correction.x;
    position[1] += correction.y;
    position[2] += correction.z;
#endif
    if (unwraps) {
        const int4 offset = cellOffsets[slot];
        for (int k = 0; k < 3; k++)
            position[k] -= offset.x * box[k] + offset.y * box[3 + k] + offset.z * box[6 + k];
    }
    return isFinitePosition(posq + slot);
}

DEVICE inline void unpack(double4 vector, double* components) {
    components[0] = vector.x;
    components[1] = vector.y;
    components[2] = vector.z;
}

DEVICE inline void unpackBox(double4 a, double4 b, double4 c, double* box) {
    unpack(a, box);
    unpack(b, box + 3);
    unpack(c, box + 6);
}
