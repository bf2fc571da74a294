// What Mesh does in every sample: add the remainder at the grid points and spread the charges on the meshes.
// Both go into partial sums of type `real`, which suit the cache and the atomic units. The host drains them into
// lasting sums before their rounding errors can grow.

/** A source's first image within reach keeps its slot, or leaves a charge of zero there. Further ones follow. */
KERNEL void listSources(PARTICLE_PARAMETERS, GLOBAL const real* RESTRICT charges,
                        GLOBAL const struct Geometry* RESTRICT sharedGeometry, GLOBAL int* RESTRICT counters,
                        int sample, GLOBAL real4* RESTRICT listed, GLOBAL real4* RESTRICT inCell,
                        GLOBAL real4* RESTRICT strays) {
    const int parity = sample % 2;
    if (GLOBAL_ID == 0) {
        counters[NUM_EXTRA_IMAGES + 1 - parity] = 0;
        counters[NUM_STRAYS + 1 - parity] = 0;
    }
    const struct Geometry geometry = *sharedGeometry;
    FOR_EACH(slot, numParticles) {
        struct Images images;
        const real charge = loadSource(PARTICLES, charges, &geometry, counters, sample, slot, &images);
        real4 first = make_real4(0, 0, 0, 0);
#if CELL_MESH
        inCell[slot] =
            charge == 0 ? first : make_real4((real)images.base[0], (real)images.base[1], (real)images.base[2], charge);
#endif
        for (int image = 0; image < images.count; image++) {
            double position[3];
            const bool isInReach = placeImage(&geometry, &images, image, position);
            // The squared distance of a stray must not overflow.
            for (int k = 0; HAS_STRAYS && k < 3; k++)
                position[k] = min(max(position[k], -1e15), 1e15);
            const real4 source = make_real4((real)position[0], (real)position[1], (real)position[2], charge);
            if (isInReach && first.w == 0)
                first = source;
            else if (isInReach)
                listed[numParticles + ATOMIC_ADD(&counters[NUM_EXTRA_IMAGES + parity], 1)] = source;
            else if (HAS_STRAYS)
                strays[ATOMIC_ADD(&counters[NUM_STRAYS + parity], 1)] = source;
        }
        listed[slot] = first;
    }
}

DEVICE inline int wrapNode(int node, int size) {
    return node < size ? node : node - size;
}

/** The first grid index at or above a coordinate, limited to [0, count]. */
DEVICE inline int firstPointFrom(real coordinate, real inverseSpacing, int count) {
    return (int)min(max(ceil(coordinate * inverseSpacing), (real)0), (real)count);
}

/**
 * A thread takes one source, one plane of z, and its even or its odd rows; `size.w` planes cover a source. The partial
 * sums are indexed [x][y / 2][z][y % 2], so the threads of a source add to neighbouring addresses together, and the
 * cache gets one request for two rows. `pair` holds 1/rc^2, beta and the remainder's radius.
 */
DEVICE inline void addRemainders(GLOBAL const real4* RESTRICT listed, int numListed, int4 size, real4 spacing,
                                 real4 pair, GLOBAL const real* RESTRICT polynomial,
                                 GLOBAL real* RESTRICT partialSums) {
    real coefficients[ORDER + 1];
    for (int j = 0; j <= ORDER; j++)
        coefficients[j] = polynomial[j];
    const real radius = pair.z;
    const real inverseRadius2 = 1 / (radius * radius);
    const real inverseY = 1 / spacing.y;
    const int parity = (int)GLOBAL_ID % 2;
    const int numThreadPairs = (int)GLOBAL_SIZE / 2;
    // Thread pairs go through all planes of all sources, whose number may not fit an int.
    int plane = (int)GLOBAL_ID / 2 % size.w;
    for (int i = (int)GLOBAL_ID / 2 / size.w; i < numListed; plane += numThreadPairs % size.w,
             i += numThreadPairs / size.w + (plane >= size.w), plane = wrapNode(plane, size.w)) {
        const real4 source = listed[i];
        const int z = firstPointFrom(source.z - radius, 1 / spacing.z, size.z) + plane;
        const real dz = z * spacing.z - source.z;
        if (source.w == 0 || z >= size.z || fabs(dz) >= radius)
            continue;
        const int endX = firstPointFrom(source.x + radius, 1 / spacing.x, size.x);
        for (int x = firstPointFrom(source.x - radius, 1 / spacing.x, size.x); x < endX; x++) {
            const real dx = x * spacing.x - source.x;
            const real chord = SQRT(max(radius * radius - dx * dx, (real)0));
            const real planar = dx * dx + dz * dz;
            const int firstPair = firstPointFrom(source.y - chord, inverseY, size.y) / 2;
            const int endPair = (firstPointFrom(source.y + chord, inverseY, size.y) + 1) / 2;
            GLOBAL real* point = partialSums + 2 * ((x * ((size.y + 1) / 2) + firstPair) * size.z + z) + parity;
            real steps = 2 * firstPair + parity;
#pragma unroll 1
            for (int rows = firstPair; rows < endPair; rows++, steps += 2, point += 2 * size.z) {
                const real dy = steps * spacing.y - source.y;
                const real r2 = planar + dy * dy;
                const real u = 1 - r2 * inverseRadius2;
                real smooth = coefficients[ORDER];
                for (int j = ORDER - 1; j >= 0; j--)
                    smooth = smooth * u + coefficients[j];
                const real value = source.w * (pairKernel(r2, pair.x, SMEARED ? pair.y : 0) - smooth);
                if (u > 0)
                    atomicAddReal(point, value);
            }
        }
    }
}

/** One level of the mesh: its size, what turns a position into periods, and the region whose sources it takes. */
#define LEVEL_PARAMETERS(name) \
    GLOBAL real *RESTRICT name##Density, int4 name##Size, real4 name##Scale, real4 name##Low, real4 name##High
#define LEVEL(name) name##Density, name##Size, name##Scale, name##Low, name##High

/** A thread takes one source in one plane of z. */
DEVICE inline void spreadCharges(GLOBAL const real4* RESTRICT sources, int numSources, LEVEL_PARAMETERS(mesh)) {
    const int numTaken = (int)GLOBAL_SIZE / ORDER;
    const int plane = (int)GLOBAL_ID % ORDER;
    for (int i = (int)GLOBAL_ID / ORDER < numTaken ? (int)GLOBAL_ID / ORDER : numSources; i < numSources;
         i += numTaken) {
        const real4 source = sources[i];
        if (source.w == 0 || source.x < meshLow.x || source.y < meshLow.y || source.z < meshLow.z ||
            source.x > meshHigh.x || source.y > meshHigh.y || source.z > meshHigh.z)
            continue;
        real weightsX[ORDER];
        real weightsY[ORDER];
        real weightsZ[ORDER];
        const int firstX = locateOnMesh(ORDER, meshSize.x, source.x * meshScale.x, weightsX);
        const int firstY = locateOnMesh(ORDER, meshSize.y, source.y * meshScale.y, weightsY);
        const int z = wrapNode(locateOnMesh(ORDER, meshSize.z, source.z * meshScale.z, weightsZ) + plane, meshSize.z);
        real charge = 0;
        for (int k = 0; k < ORDER; k++)
            charge = k == plane ? source.w * weightsZ[k] : charge;
#pragma unroll
        for (int x = 0; x < ORDER; x++) {
            const int slab = wrapNode(firstX + x, meshSize.x) * meshSize.y;
#pragma unroll
            for (int y = 0; y < ORDER; y++)
                atomicAddReal(&meshDensity[(slab + wrapNode(firstY + y, meshSize.y)) * meshSize.z + z],
                              charge * weightsX[x] * weightsY[y]);
        }
    }
}

DEVICE inline void addStrays(GLOBAL const real4* RESTRICT strays, int numStrays, int4 size, real4 spacing, real beta,
                             GLOBAL double* RESTRICT sums) {
    FOR_EACH(point, numStrays > 0 ? size.x * size.y * size.z : 0) {
        const real x = point / (size.y * size.z) * spacing.x;
        const real y = point / size.z % size.y * spacing.y;
        const real z = point % size.z * spacing.z;
        double sum = 0;
        for (int i = 0; i < numStrays; i++) {
            const real4 stray = strays[i];
            const real r2 =
                (stray.x - x) * (stray.x - x) + (stray.y - y) * (stray.y - y) + (stray.z - z) * (stray.z - z);
            sum += stray.w * pairKernel(r2, 0, SMEARED ? beta : 0);
        }
        sums[point] += sum;
    }
}

KERNEL void scatterSources(GLOBAL const struct Geometry* RESTRICT geometry, GLOBAL const int* RESTRICT counters,
                           int sample, GLOBAL double* RESTRICT tally, int numParticles,
                           GLOBAL const real4* RESTRICT listed, GLOBAL const real4* RESTRICT inCell,
                           GLOBAL const real4* RESTRICT strays, int4 size, real4 spacing, real4 pair,
                           GLOBAL const real* RESTRICT polynomial, GLOBAL real* RESTRICT partialSums,
                           GLOBAL double* RESTRICT sums, LEVEL_PARAMETERS(first), LEVEL_PARAMETERS(second)) {
    if (!admitSample(geometry, counters, sample, tally))
        return;
    const int numListed = numParticles + counters[NUM_EXTRA_IMAGES + sample % 2];
    if (pair.z > 0)
        addRemainders(listed, numListed, size, spacing, pair, polynomial, partialSums);
#if CELL_MESH
    spreadCharges(inCell, numParticles, LEVEL(first));
#elif NUM_LEVELS > 0
    spreadCharges(listed, numListed, LEVEL(first));
#endif
#if NUM_LEVELS > 1
    spreadCharges(listed, numListed, LEVEL(second));
#endif
#if HAS_STRAYS
    addStrays(strays, counters[NUM_STRAYS + sample % 2], size, spacing, pair.y, sums);
#endif
}

/** Move the remainder's partial sums into the lasting ones. An odd grid's spare row is dropped. */
KERNEL void drainRemainder(GLOBAL real2* RESTRICT partial, GLOBAL double* RESTRICT sums, int4 size) {
    const int numPairs = (size.y + 1) / 2;
    FOR_EACH(i, size.x * numPairs * size.z) {
        const real2 values = partial[i];
        if (values.x == 0 && values.y == 0)
            continue;
        const int y = i / size.z % numPairs * 2;
        const int point = (i / (size.z * numPairs) * size.y + y) * size.z + i % size.z;
        sums[point] += values.x;
        if (y + 1 < size.y)
            sums[point + size.z] += values.y;
        partial[i] = make_real2(0, 0);
    }
}

/**
 * Move a partial density into the lasting one, which holds nothing yet if `isFirst`. What rounding cuts off stays in
 * the partial density, so the two together lose nothing.
 */
KERNEL void drainDensity(GLOBAL real* RESTRICT partial, GLOBAL real* RESTRICT lasting, int count, int isFirst) {
    FOR_EACH(i, count) {
        const real value = partial[i];
        if (value == 0 && !isFirst)
            continue;
        const double total = (double)value + (isFirst ? 0 : lasting[i]);
        const real rounded = (real)total;
        lasting[i] = rounded;
        partial[i] = (real)(total - rounded);
    }
}

/** Put the whole density into the partial one, which the transform reads. */
KERNEL void joinDensity(GLOBAL real* RESTRICT partial, GLOBAL const real* RESTRICT lasting, int count) {
    FOR_EACH(i, count) {
        partial[i] += lasting[i];
    }
}
