// What Mesh does in every sample: add the remainder at the grid points and spread the charges on the meshes.
// Both go into partial sums of type `real`, which suit the cache and the atomic units. The host drains them into
// lasting sums before their rounding errors can grow.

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
 * cache gets one request for two rows. `pair` holds the taper, beta, the remainder's radius and the screening.
 */
DEVICE inline void addRemainders(GLOBAL const int* RESTRICT listedLayers, GLOBAL const real4* RESTRICT listed,
                                 int numListed, int4 size, real4 spacing, real4 pair,
                                 GLOBAL const real* RESTRICT polynomial, GLOBAL real* RESTRICT partialSums) {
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
        GLOBAL real* layerSums = partialSums + LAYER_START(i, 2 * size.x * ((size.y + 1) / 2) * size.z);
        for (int x = firstPointFrom(source.x - radius, 1 / spacing.x, size.x); x < endX; x++) {
            const real dx = x * spacing.x - source.x;
            const real chord = SQRT(max(radius * radius - dx * dx, (real)0));
            const real planar = dx * dx + dz * dz;
            const int firstPair = firstPointFrom(source.y - chord, inverseY, size.y) / 2;
            const int endPair = (firstPointFrom(source.y + chord, inverseY, size.y) + 1) / 2;
            GLOBAL real* point = layerSums + 2 * ((x * ((size.y + 1) / 2) + firstPair) * size.z + z) + parity;
            real steps = 2 * firstPair + parity;
#pragma unroll 1
            for (int rows = firstPair; rows < endPair; rows++, steps += 2, point += 2 * size.z) {
                const real dy = steps * spacing.y - source.y;
                const real r2 = planar + dy * dy;
                const real u = 1 - r2 * inverseRadius2;
                real smooth = coefficients[ORDER];
                for (int j = ORDER - 1; j >= 0; j--)
                    smooth = smooth * u + coefficients[j];
                const real value =
                    source.w *
                    (nearKernel(IS_DENSITY, r2, pair.x, SMEARED ? pair.y : 0, IS_SCREENED ? pair.w : 0) - smooth);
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
DEVICE inline void spreadCharges(GLOBAL const int* RESTRICT listedLayers, GLOBAL const real4* RESTRICT sources,
                                 int numSources, LEVEL_PARAMETERS(mesh)) {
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
        GLOBAL real* density = meshDensity + LAYER_START(i, meshSize.x * meshSize.y * meshSize.z);
        real charge = 0;
        for (int k = 0; k < ORDER; k++)
            charge = k == plane ? source.w * weightsZ[k] : charge;
#pragma unroll
        for (int x = 0; x < ORDER; x++) {
            const int slab = wrapNode(firstX + x, meshSize.x) * meshSize.y;
#pragma unroll
            for (int y = 0; y < ORDER; y++)
                atomicAddReal(&density[(slab + wrapNode(firstY + y, meshSize.y)) * meshSize.z + z],
                              charge * weightsX[x] * weightsY[y]);
        }
    }
}

DEVICE inline void addStrays(GLOBAL const int* RESTRICT listedLayers, GLOBAL const real4* RESTRICT strays,
                             int numStrays, int4 size, real4 spacing, real4 pair, GLOBAL double* RESTRICT sums) {
    const int numPoints = size.x * size.y * size.z;
    const real beta = SMEARED ? pair.y : 0;
    FOR_EACH(point, numStrays > 0 ? numPoints : 0) {
        const real x = point / (size.y * size.z) * spacing.x;
        const real y = point / size.z % size.y * spacing.y;
        const real z = point % size.z * spacing.z;
        double sum = 0;
        for (int i = 0; i < numStrays; i++) {
            const real4 stray = strays[i];
            const real r2 =
                (stray.x - x) * (stray.x - x) + (stray.y - y) * (stray.y - y) + (stray.z - z) * (stray.z - z);
            sum += stray.w * (IS_SCREENED ? screenedKernel(r2, beta, pair.w) : pairKernel(r2, 0, beta));
            if (LAYERED || i + 1 == numStrays) {
                sums[LAYER_START(i, numPoints) + point] += sum;
                sum = 0;
            }
        }
    }
}

KERNEL void scatterSources(SAMPLE_PARAMETERS, LIST_PARAMETERS, int numParticles, int4 size, real4 spacing, real4 pair,
                           GLOBAL const real* RESTRICT polynomial, GLOBAL real* RESTRICT partialSums,
                           GLOBAL double* RESTRICT sums, LEVEL_PARAMETERS(first), LEVEL_PARAMETERS(second)) {
    if (!admitSample(SAMPLE))
        return;
    const int numListed = numParticles + counters[NUM_EXTRA_IMAGES + sample % 2];
    if (HAS_REMAINDER)
        addRemainders(listedLayers, listed, numListed, size, spacing, pair, polynomial, partialSums);
#if CELL_MESH
    spreadCharges(listedLayers, inCell, numParticles, LEVEL(first));
#elif NUM_LEVELS > 0
    spreadCharges(listedLayers, listed, numListed, LEVEL(first));
#endif
#if NUM_LEVELS > 1
    spreadCharges(listedLayers, listed, numListed, LEVEL(second));
#endif
#if HAS_STRAYS
    addStrays(listedLayers + (LAYERED ? numParticles : 0), strays, counters[NUM_STRAYS + sample % 2], size, spacing,
              pair, sums);
#endif
}

/** Move one layer of the remainder's partial sums into the lasting ones. An odd grid's spare row is dropped. */
KERNEL void drainRemainder(GLOBAL real2* RESTRICT partial, GLOBAL double* RESTRICT sums, int4 size, int layer) {
    const int numPairs = (size.y + 1) / 2;
    partial += layer * (mm_long)(size.x * numPairs * size.z);
    sums += layer * (mm_long)(size.x * size.y * size.z);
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
KERNEL void drainDensity(GLOBAL real* RESTRICT partial, GLOBAL real* RESTRICT lasting, mm_long count, int isFirst) {
    for (mm_long i = GLOBAL_ID; i < count; i += GLOBAL_SIZE) {
        const real value = partial[i];
        if (value == 0 && !isFirst)
            continue;
        const double total = (double)value + (isFirst ? 0 : lasting[i]);
        const real rounded = (real)total;
        lasting[i] = rounded;
        partial[i] = (real)(total - rounded);
    }
}

/** Move one layer's whole density into `whole`, which the transform reads. With one layer, that is `partial` itself. */
KERNEL void joinDensity(GLOBAL real* partial, GLOBAL const real* RESTRICT lasting, int hasLasting, mm_long layerStart,
                        int count, GLOBAL real* whole) {
    FOR_EACH(i, count) {
        const real value = partial[layerStart + i] + (hasLasting ? lasting[layerStart + i] : 0);
        partial[layerStart + i] = 0;
        whole[i] = value;
    }
}
