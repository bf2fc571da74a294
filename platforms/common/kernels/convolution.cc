// What Mesh does between the two Fourier transforms, and after them.

/** The rows hold the mesh's reciprocal vectors. A cell that turns has the fit's. */
#define MESH_PARAMETERS                                                                                         \
    GLOBAL const struct Geometry *RESTRICT geometry, double4 rowX, double4 rowY, double4 rowZ, double4 spacing, \
        int4 meshSize
#define MESH geometry, rowX, rowY, rowZ, spacing, meshSize

DEVICE inline void loadReciprocal(MESH_PARAMETERS, double* rows) {
    unpack(rowX, rows);
    unpack(rowY, rows + 3);
    unpack(rowZ, rows + 6);
    for (int i = 0; CELL_TURNS && i < 9; i++)
        rows[i] = geometry->frame.reciprocal[i];
}

/** The parameters from `table` to `screening2` are a RadialSpectrum. */
KERNEL void applyKernel(MESH_PARAMETERS, GLOBAL const real* RESTRICT table, int tableSize, int isCoulombic,
                        real inverseStep, real zeroMode, real screening2, GLOBAL const real* RESTRICT sharpening,
                        GLOBAL real2* RESTRICT modes) {
    double exactRows[9];
    loadReciprocal(MESH, exactRows);
    real rows[9];
    for (int i = 0; i < 9; i++)
        rows[i] = (real)exactRows[i];
    const real inverseVolume = determinant(rows);
    const int modesZ = meshSize.z / 2 + 1;
    FOR_EACH(mode, meshSize.x * meshSize.y * modesZ) {
        const int x = mode / (meshSize.y * modesZ);
        const int y = mode / modesZ % meshSize.y;
        const int z = mode % modesZ;
        const real k2 = squaredWaveNumber(rows, signedFrequency(x, meshSize.x), signedFrequency(y, meshSize.y), z);
        const real position = min(sqrt(k2) * inverseStep, (real)tableSize);
        const int i = (int)position;
        real factor = 0;
        if (mode == 0)
            factor = zeroMode;
        else if (i + 3 < tableSize)
            factor = interpolateCubic(position - i, table[i], table[i + 1], table[i + 2], table[i + 3]) /
                     (isCoulombic ? k2 + screening2 : 1);
        factor *= inverseVolume * sharpening[x] * sharpening[meshSize.x + y] * sharpening[meshSize.x + meshSize.y + z];
        modes[mode] = make_real2(modes[mode].x * factor, modes[mode].y * factor);
    }
}

/** Where grid point (x, y, z) lies on the mesh, in periods from 0 to 1. */
DEVICE inline void placeOnMesh(MESH_PARAMETERS, const double* rows, int x, int y, int z, real* periods) {
    const double point[3] = {x * spacing.x, y * spacing.y, z * spacing.z};
    double exact[3];
    multiply(rows, point, exact);
    for (int k = 0; k < 3; k++)
        periods[k] = (real)(exact[k] - floor(exact[k]));
}

/** The weighted sum of ORDER nodes from `first` on, in a periodic line of `count` nodes that are `stride` apart. */
DEVICE inline real sumLine(GLOBAL const real* RESTRICT line, int first, int count, int stride, const real* weights) {
    real sum = 0;
#pragma unroll
    for (int i = 0; i < ORDER; i++)
        sum += weights[i] * line[wrapNode(first + i, count) * stride];
    return sum;
}

#if CELL_TURNS

/** The cell has turned against the grid, so no two points share any work. */
KERNEL void interpolatePoints(MESH_PARAMETERS, GLOBAL const real* RESTRICT mesh, int4 size,
                              GLOBAL double* RESTRICT sums, mm_long layerStart) {
    double rows[9];
    loadReciprocal(MESH, rows);
    FOR_EACH(point, size.x * size.y * size.z) {
        real periods[3];
        placeOnMesh(MESH, rows, point / (size.y * size.z), point / size.z % size.y, point % size.z, periods);
        real weightsX[ORDER];
        real weightsY[ORDER];
        real weightsZ[ORDER];
        const int nodeX = locateOnMesh(ORDER, meshSize.x, periods[0], weightsX);
        const int nodeY = locateOnMesh(ORDER, meshSize.y, periods[1], weightsY);
        const int nodeZ = locateOnMesh(ORDER, meshSize.z, periods[2], weightsZ);
        real value = 0;
#pragma unroll
        for (int x = 0; x < ORDER; x++) {
            const int slab = wrapNode(nodeX + x, meshSize.x) * meshSize.y;
            real sum = 0;
#pragma unroll
            for (int y = 0; y < ORDER; y++) {
                const int row = slab + wrapNode(nodeY + y, meshSize.y);
                sum += weightsY[y] * sumLine(mesh + row * meshSize.z, nodeZ, meshSize.z, 1, weightsZ);
            }
            value += weightsX[x] * sum;
        }
        sums[layerStart + point] += value;
    }
}

#else

// Even in a triclinic box, the mesh's z depends on the grid's z alone, and a step along the grid's x is one along the
// mesh's x alone. So the axes can be interpolated in turn. Both kernels treat `numZ` planes of the grid, from `firstZ`
// on, and give a thread a run of `runLength` values.

/** Interpolate each row of the mesh along z. `planes` is indexed [x of the mesh][y of the mesh][z - firstZ]. */
KERNEL void interpolatePlanes(MESH_PARAMETERS, int firstZ, int numZ, int runLength, GLOBAL const real* RESTRICT mesh,
                              GLOBAL real* RESTRICT planes) {
    double rows[9];
    loadReciprocal(MESH, rows);
    const int numRows = meshSize.x * meshSize.y;
    FOR_EACH(run, (numRows + runLength - 1) / runLength * numZ) {
        const int firstRow = run / numZ * runLength;
        const int z = run % numZ;
        real periods[3];
        placeOnMesh(MESH, rows, 0, 0, firstZ + z, periods);
        real weights[ORDER];
        const int node = locateOnMesh(ORDER, meshSize.z, periods[2], weights);
        for (int row = firstRow; row < min(firstRow + runLength, numRows); row++)
            planes[row * numZ + z] = sumLine(mesh + row * meshSize.z, node, meshSize.z, 1, weights);
    }
}

/** Interpolate in the planes. The points of a run along x share their sums over y. */
KERNEL void interpolateRuns(MESH_PARAMETERS, int firstZ, int numZ, int runLength, GLOBAL const real* RESTRICT planes,
                            int4 size, GLOBAL double* RESTRICT sums, mm_long layerStart) {
    double rows[9];
    loadReciprocal(MESH, rows);
    const real periodsPerStep = (real)(rows[0] * spacing.x);
    FOR_EACH(run, (size.x + runLength - 1) / runLength * size.y * numZ) {
        const int firstX = run / (size.y * numZ) * runLength;
        const int y = run / numZ % size.y;
        const int z = run % numZ;
        real periods[3];
        placeOnMesh(MESH, rows, firstX, y, firstZ + z, periods);
        real weightsY[ORDER];
        const int nodeY = locateOnMesh(ORDER, meshSize.y, periods[1], weightsY);

        real slabs[ORDER] = {0};
        int previousNode = 0;
        for (int step = 0; step < min(runLength, size.x - firstX); step++) {
            GLOBAL double* point = sums + layerStart + (((firstX + step) * size.y + y) * size.z + firstZ + z);
            const double before = *point;  // Asked for early, since it comes from the device's slowest memory.
            real weightsX[ORDER];
            const int node = locateOnMesh(ORDER, meshSize.x, periods[0] + step * periodsPerStep, weightsX);
            const int numNew = step == 0 ? ORDER : min(wrapNode(node - previousNode + meshSize.x, meshSize.x), ORDER);
            previousNode = node;
#pragma unroll 1
            for (int x = ORDER - numNew; x < ORDER; x++) {
                for (int i = 0; i + 1 < ORDER; i++)
                    slabs[i] = slabs[i + 1];
                const int slab = wrapNode(node + x, meshSize.x) * meshSize.y;
                slabs[ORDER - 1] = sumLine(planes + slab * numZ + z, nodeY, meshSize.y, numZ, weightsY);
            }
            real value = 0;
            for (int i = 0; i < ORDER; i++)
                value += weightsX[i] * slabs[i];
            *point = before + value;
        }
    }
}

#endif
