// What Mesh does between the two Fourier transforms, and after them.

/** The mesh's reciprocal vectors: the cell's, or a window's with these inverse periods. */
DEVICE inline void loadReciprocal(GLOBAL const struct Geometry* geometry, double4 inversePeriod, double* rows) {
    for (int i = 0; i < 9; i++)
        rows[i] = CELL_MESH ? geometry->frame.reciprocal[i] : 0;
    if (!CELL_MESH) {
        rows[0] = inversePeriod.x;
        rows[4] = inversePeriod.y;
        rows[8] = inversePeriod.z;
    }
}

/** `table` and `tableSize` are RadialSpectrum's; `spectrum` holds its 1/step, its zero mode, and 1 if it is Coulombic.
 */
KERNEL void applyKernel(GLOBAL const struct Geometry* RESTRICT geometry, double4 inversePeriod, int4 size,
                        GLOBAL const real* RESTRICT table, int tableSize, real4 spectrum,
                        GLOBAL const real* RESTRICT sharpening, GLOBAL real2* RESTRICT modes) {
    double exactRows[9];
    loadReciprocal(geometry, inversePeriod, exactRows);
    real rows[9];
    for (int i = 0; i < 9; i++)
        rows[i] = (real)exactRows[i];
    const real inverseVolume = determinant(rows);
    const int modesZ = size.z / 2 + 1;
    FOR_EACH(mode, size.x * size.y * modesZ) {
        const int x = mode / (size.y * modesZ);
        const int y = mode / modesZ % size.y;
        const int z = mode % modesZ;
        const real k2 = squaredWaveNumber(rows, signedFrequency(x, size.x), signedFrequency(y, size.y), z);
        const real position = min(sqrt(k2) * spectrum.x, (real)tableSize);
        const int i = (int)position;
        real factor = 0;
        if (mode == 0)
            factor = spectrum.y;
        else if (i + 3 < tableSize)
            factor = interpolateCubic(position - i, table[i], table[i + 1], table[i + 2], table[i + 3]) /
                     (spectrum.z == 0 ? 1 : k2);
        factor *= inverseVolume * sharpening[x] * sharpening[size.x + y] * sharpening[size.x + size.y + z];
        modes[mode] = make_real2(modes[mode].x * factor, modes[mode].y * factor);
    }
}

/**
 * A thread takes `runLength` points along x. Unless the cell turns, such a run moves along the mesh's first axis
 * alone, even in a triclinic box, so its points share their sums over y and z.
 */
KERNEL void interpolate(GLOBAL const struct Geometry* RESTRICT geometry, double4 inversePeriod, int4 meshSize,
                        GLOBAL const real* RESTRICT mesh, int4 size, int runLength, GLOBAL double* RESTRICT sums) {
    double rows[9];
    loadReciprocal(geometry, inversePeriod, rows);
    const real periodsPerStep = (real)(rows[0] * geometry->spacing[0]);
    const int planeSize = size.y * size.z;
    FOR_EACH(run, (size.x + runLength - 1) / runLength * planeSize) {
        const int firstX = run / planeSize * runLength;
        const int inPlane = run % planeSize;
        const double point[3] = {firstX * geometry->spacing[0], inPlane / size.z * geometry->spacing[1],
                                 inPlane % size.z * geometry->spacing[2]};
        double periods[3];
        multiply(rows, point, periods);
        for (int k = 0; k < 3; k++)
            periods[k] -= floor(periods[k]);
        real weightsY[ORDER];
        real weightsZ[ORDER];
        const int nodeY = locateOnMesh(ORDER, meshSize.y, (real)periods[1], weightsY);
        const int nodeZ = locateOnMesh(ORDER, meshSize.z, (real)periods[2], weightsZ);

        real slabs[ORDER] = {0};
        int previousNode = 0;
        for (int step = 0; step < min(runLength, size.x - firstX); step++) {
            real weightsX[ORDER];
            const int node = locateOnMesh(ORDER, meshSize.x, (real)periods[0] + step * periodsPerStep, weightsX);
            const int numNew = step == 0 ? ORDER : min(wrapNode(node - previousNode + meshSize.x, meshSize.x), ORDER);
            previousNode = node;
            for (int x = ORDER - numNew; x < ORDER; x++) {
                const int slab = wrapNode(node + x, meshSize.x) * meshSize.y;
                real sum = 0;
#pragma unroll
                for (int y = 0; y < ORDER; y++) {
                    GLOBAL const real* row = mesh + (slab + wrapNode(nodeY + y, meshSize.y)) * meshSize.z;
                    real rowSum = 0;
#pragma unroll
                    for (int z = 0; z < ORDER; z++)
                        rowSum += weightsZ[z] * row[wrapNode(nodeZ + z, meshSize.z)];
                    sum += weightsY[y] * rowSum;
                }
                for (int i = 0; i + 1 < ORDER; i++)
                    slabs[i] = slabs[i + 1];
                slabs[ORDER - 1] = sum;
            }
            real value = 0;
            for (int i = 0; i < ORDER; i++)
                value += weightsX[i] * slabs[i];
            sums[(firstX + step) * planeSize + inPlane] += value;
        }
    }
}
