// What Mesh does in every sample: add the remainder at the grid points and spread the charges on the meshes.
// Both go into partial sums of type `real`, which suit the cache and the atomic units. The host drains them into
// lasting sums before their rounding errors can grow.
//
// The limit is the number of requests to the cache, so partial sums are indexed [x / 2][y / 2][z][x % 2][y % 2]: the
// threads of a source take its planes of z, and together add to a run of adjacent quads.

DEVICE inline int wrapNode(int node, int size) {
    return node < size ? node : node - size;
}

/** The first grid index at or above a coordinate, limited to [0, count]. */
DEVICE inline int firstPointFrom(real coordinate, real inverseSpacing, int count) {
    return (int)min(max(ceil(coordinate * inverseSpacing), (real)0), (real)count);
}

/** The quads along an axis. */
DEVICE inline int countQuads(int size) {
    return (size + 1) / 2;
}

/** PairKernel's constants, and the distance at which the remainder ends. */
struct Pair {
    real taper;
    real beta;
    real screening;
    real radius;
};

/** A unit source's remainder at a squared distance within the radius. `u` is 1 - r^2/radius^2. */
DEVICE inline real remainderAt(struct Pair pair, const real* coefficients, real r2, real u) {
    real smooth = NUM_LEVELS > 0 ? coefficients[ORDER] : 0;
    for (int j = ORDER - 1; NUM_LEVELS > 0 && j >= 0; j--)
        smooth = smooth * u + coefficients[j];
    const real whole =
        nearKernel(IS_DENSITY, r2, pair.taper, SMEARED ? pair.beta : 0, IS_SCREENED ? pair.screening : 0);
    return whole - smooth;
}

/** Add a source's remainder to the quads of the plane `z`. `layerSums` is the start of the source's layer. */
DEVICE inline void addRemainderToPlane(real4 source, int z, int4 size, real4 spacing, struct Pair pair,
                                       const real* coefficients, GLOBAL real* layerSums) {
    const real radius = pair.radius;
    const real dz = z * spacing.z - source.z;
    if (source.w == 0 || z >= size.z || fabs(dz) >= radius)
        return;
    const real inverseRadius2 = 1 / (radius * radius);
    const real inverseY = 1 / spacing.y;
    const int firstCorner = (int)GLOBAL_ID % QUAD_THREADS;
    const int endX = countQuads(firstPointFrom(source.x + radius, 1 / spacing.x, size.x));
    for (int x = firstPointFrom(source.x - radius, 1 / spacing.x, size.x) / 2; x < endX; x++) {
        const real lowX = 2 * x * spacing.x - source.x;
        const real highX = (2 * x + 1) * spacing.x - source.x;
        // The widest plane's chord serves for all, so that the source's threads stay on adjacent quads.
        const real chord = SQRT(max(radius * radius - min(lowX * lowX, highX * highX), (real)0));
        const int firstY = firstPointFrom(source.y - chord, inverseY, size.y) / 2;
        const int endY = countQuads(firstPointFrom(source.y + chord, inverseY, size.y));
        GLOBAL real* corners = layerSums + 4 * ((x * countQuads(size.y) + firstY) * size.z + z) + firstCorner;
        real row = 2 * firstY;  // As a real, since converting an int would compete with the roots for their unit.
#pragma unroll 1
        for (int y = firstY; y < endY; y++) {
            real values[OWN_CORNERS];
            bool isReached = false;
#pragma unroll
            for (int c = 0; c < OWN_CORNERS; c++) {
                const real dx = (firstCorner + c) / 2 ? highX : lowX;
                const real dy = (row + (firstCorner + c) % 2) * spacing.y - source.y;
                const real r2 = dx * dx + dz * dz + dy * dy;
                const real u = 1 - r2 * inverseRadius2;
                const real value = source.w * remainderAt(pair, coefficients, r2, u);
                values[c] = u > 0 ? value : 0;
                isReached |= u > 0;
            }
            if (isReached)
                addToQuad(corners, values);
            row += 2;
            corners += 4 * size.z;
        }
    }
}

/** One plane of one source. Counting them all in a row could overflow an int. */
struct Task {
    int source;
    int plane;
};

DEVICE inline struct Task taskAfter(struct Task task, int count, int planesPerSource) {
    task.source += count / planesPerSource;
    task.plane += count % planesPerSource;
    if (task.plane >= planesPerSource) {
        task.source++;
        task.plane -= planesPerSource;
    }
    return task;
}

DEVICE inline void addRemainders(GLOBAL const int* RESTRICT listedLayers, GLOBAL const real4* RESTRICT listed,
                                 int numListed, int planesPerSource, int4 size, real4 spacing, struct Pair pair,
                                 GLOBAL const real* RESTRICT polynomial, GLOBAL real* RESTRICT partialSums) {
    real coefficients[ORDER + 1];
    for (int j = 0; j <= ORDER; j++)
        coefficients[j] = polynomial[j];
    const int layerLength = 4 * countQuads(size.x) * countQuads(size.y) * size.z;
    const struct Task first = {0, 0};
    struct Task task = taskAfter(first, (int)GLOBAL_ID / QUAD_THREADS, planesPerSource);
    while (task.source < numListed) {
        const real4 source = listed[task.source];
        const int z = firstPointFrom(source.z - pair.radius, 1 / spacing.z, size.z) + task.plane;
        addRemainderToPlane(source, z, size, spacing, pair, coefficients,
                            partialSums + LAYER_START(task.source, layerLength));
        task = taskAfter(task, (int)GLOBAL_SIZE / QUAD_THREADS, planesPerSource);
    }
}

/** One level of the mesh: its size, what turns a position into periods, and the region whose sources it takes. */
#define LEVEL_PARAMETERS(name) \
    GLOBAL real *RESTRICT name##Density, int4 name##Size, real4 name##Scale, real4 name##Low, real4 name##High
#define LEVEL(name) name##Density, name##Size, name##Scale, name##Low, name##High

/** The weight of the node `index` places after the even node at or below `first`. */
DEVICE inline real weightInQuads(const real* weights, int first, int index) {
    const real ifEven = index < ORDER ? weights[index] : 0;
    const real ifOdd = index > 0 && index <= ORDER ? weights[index - 1] : 0;
    return first % 2 ? ifOdd : ifEven;
}

/** A mesh's sizes are even, so its quads wrap around like its nodes. */
DEVICE inline void spreadCharges(GLOBAL const int* RESTRICT listedLayers, GLOBAL const real4* RESTRICT sources,
                                 int numSources, LEVEL_PARAMETERS(mesh)) {
    const int numTaken = (int)GLOBAL_SIZE / (ORDER * QUAD_THREADS);
    const int own = (int)GLOBAL_ID / (ORDER * QUAD_THREADS);
    const int plane = (int)GLOBAL_ID / QUAD_THREADS % ORDER;
    const int firstCorner = (int)GLOBAL_ID % QUAD_THREADS;
    for (int i = own < numTaken ? own : numSources; i < numSources; i += numTaken) {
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
        GLOBAL real* density = meshDensity + LAYER_START(i, meshSize.x * meshSize.y * meshSize.z) + firstCorner;
        real charge = 0;
        for (int k = 0; k < ORDER; k++)
            charge = k == plane ? source.w * weightsZ[k] : charge;
#pragma unroll
        for (int x = 0; x <= ORDER / 2; x++) {
            const int slab = wrapNode(firstX / 2 + x, meshSize.x / 2) * (meshSize.y / 2);
            const real lowX = charge * weightInQuads(weightsX, firstX, 2 * x);
            const real highX = charge * weightInQuads(weightsX, firstX, 2 * x + 1);
#pragma unroll
            for (int y = 0; y <= ORDER / 2; y++) {
                const real lowY = weightInQuads(weightsY, firstY, 2 * y);
                const real highY = weightInQuads(weightsY, firstY, 2 * y + 1);
                real values[OWN_CORNERS];
#pragma unroll
                for (int c = 0; c < OWN_CORNERS; c++)
                    values[c] = ((firstCorner + c) / 2 ? highX : lowX) * ((firstCorner + c) % 2 ? highY : lowY);
                if ((x < ORDER / 2 || firstX % 2) && (y < ORDER / 2 || firstY % 2))
                    addToQuad(density + 4 * ((slab + wrapNode(firstY / 2 + y, meshSize.y / 2)) * meshSize.z + z),
                              values);
            }
        }
    }
}

DEVICE inline void addStrays(GLOBAL const int* RESTRICT listedLayers, GLOBAL const real4* RESTRICT strays,
                             int numStrays, int4 size, real4 spacing, struct Pair pair, GLOBAL double* RESTRICT sums) {
    const int numPoints = size.x * size.y * size.z;
    const real beta = SMEARED ? pair.beta : 0;
    FOR_EACH(point, numStrays > 0 ? numPoints : 0) {
        const real x = point / (size.y * size.z) * spacing.x;
        const real y = point / size.z % size.y * spacing.y;
        const real z = point % size.z * spacing.z;
        double sum = 0;
        for (int i = 0; i < numStrays; i++) {
            const real4 stray = strays[i];
            const real r2 =
                (stray.x - x) * (stray.x - x) + (stray.y - y) * (stray.y - y) + (stray.z - z) * (stray.z - z);
            sum += stray.w * (IS_SCREENED ? screenedKernel(r2, beta, pair.screening) : pairKernel(r2, 0, beta));
            if (LAYERED || i + 1 == numStrays) {
                sums[LAYER_START(i, numPoints) + point] += sum;
                sum = 0;
            }
        }
    }
}

KERNEL void scatterSources(SAMPLE_PARAMETERS, LIST_PARAMETERS, int numParticles, int planesPerSource, int4 size,
                           real4 spacing, struct Pair pair, GLOBAL const real* RESTRICT polynomial,
                           GLOBAL real* RESTRICT partialSums, GLOBAL double* RESTRICT sums, LEVEL_PARAMETERS(first),
                           LEVEL_PARAMETERS(second)) {
    if (!admitSample(SAMPLE))
        return;
    const int numListed = numKeptSlots + counters[NUM_EXTRA_IMAGES + sample % 2];
    if (HAS_REMAINDER)
        addRemainders(listedLayers, listed, numListed, planesPerSource, size, spacing, pair, polynomial, partialSums);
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
