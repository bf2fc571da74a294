// From the partial sums of scatter.cc, which are in quads, to arrays that are indexed [x][y][z].

/** Where a quad's first corner lies in such an array. Its others are a row, a slab, and both further on. */
DEVICE inline int firstCornerOf(int quad, int4 size) {
    const int row = quad / size.z;
    return 2 * (row / countQuads(size.y) * size.y + row % countQuads(size.y)) * size.z + quad % size.z;
}

DEVICE inline bool isZero(real4 quad) {
    return quad.x == 0 && quad.y == 0 && quad.z == 0 && quad.w == 0;
}

/** Move one layer of the remainder's partial sums into the lasting ones. An odd grid's spare corners are dropped. */
KERNEL void drainRemainder(GLOBAL real4* RESTRICT partial, GLOBAL double* RESTRICT sums, int4 size, int layer) {
    const int numQuads = countQuads(size.x) * countQuads(size.y) * size.z;
    const int slab = size.y * size.z;
    partial += layer * (mm_long)numQuads;
    sums += layer * (mm_long)(size.x * slab);
    FOR_EACH(i, numQuads) {
        const real4 quad = partial[i];
        if (isZero(quad))
            continue;
        const int point = firstCornerOf(i, size);
        const bool hasY = point % slab + size.z < slab;
        const bool hasX = point / slab + 1 < size.x;
        const double before[4] = {sums[point], hasY ? sums[point + size.z] : 0, hasX ? sums[point + slab] : 0,
                                  hasX && hasY ? sums[point + slab + size.z] : 0};
        sums[point] = before[0] + quad.x;
        if (hasY)
            sums[point + size.z] = before[1] + quad.y;
        if (hasX)
            sums[point + slab] = before[2] + quad.z;
        if (hasX && hasY)
            sums[point + slab + size.z] = before[3] + quad.w;
        partial[i] = make_real4(0, 0, 0, 0);
    }
}

/**
 * Add one layer's partial density to its lasting one, which counts only if `hasLasting`. The sum goes to `result` from
 * `resultStart` on, which may be the lasting density itself. If `keepsRest`, what rounding cuts off stays in the
 * partial density, so that the two together lose nothing.
 */
KERNEL void drainDensity(GLOBAL real4* RESTRICT partial, GLOBAL const real* lasting, mm_long layerStart, int4 size,
                         int hasLasting, GLOBAL real* result, mm_long resultStart, int keepsRest) {
    const int slab = size.y * size.z;
    const int offsets[4] = {0, size.z, slab, slab + size.z};
    partial += layerStart / 4;
    FOR_EACH(i, size.x * slab / 4) {
        const real4 quad = partial[i];
        if (keepsRest && hasLasting && isZero(quad))
            continue;
        const int node = firstCornerOf(i, size);
        double totals[4] = {quad.x, quad.y, quad.z, quad.w};
        for (int c = 0; c < 4; c++)
            totals[c] += hasLasting ? lasting[layerStart + node + offsets[c]] : 0;
        real rests[4];
        for (int c = 0; c < 4; c++) {
            const real rounded = (real)totals[c];
            result[resultStart + node + offsets[c]] = rounded;
            rests[c] = keepsRest ? (real)(totals[c] - rounded) : 0;
        }
        if (keepsRest || LAYERED || CELL_TURNS)  // Otherwise the transform overwrites it.
            partial[i] = make_real4(rests[0], rests[1], rests[2], rests[3]);
    }
}
