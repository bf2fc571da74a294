#pragma once

// Particle-mesh Ewald for many probes. Builds on probe.h.
//
// Each function does the part of one lane out of `numLanes`; the host has one. The includer supplies `Packed`, a
// source as the bins hold it, with pack, chargeOf and separatePacked; and addToNode.
// Bins and mesh nodes are indexed [third][second][first box vector], so that a row runs along x in any box.

/** Within this share of the cutoff, an excluded pair's 1/r would be too large to add and subtract again. */
#define CORE_SHARE 0.0625

/** Sources sorted into bins. A row's sources are contiguous, and the rows lie in any order. */
struct Bins {
    int size[3];
    real cutoff;
    /** Per row: where each bin starts within the row, and then the row's length. */
    GLOBAL const int* starts;
    GLOBAL const int* rowStarts;
    GLOBAL const Packed* sources;
    /** What each source is called in a probe's exclusions. */
    GLOBAL const int* indices;
};

/** For -size <= index < 2 size. */
PORTABLE int wrapIndex(int index, int size) {
    return index < 0 ? index + size : index >= size ? index - size : index;
}

/** The entry in Bins::starts of a position in the cell. */
PORTABLE int findBin(const int* size, const double* at) {
    int bin[3];
    for (int k = 0; k < 3; k++) {
        bin[k] = (int)(at[k] * size[k]);
        bin[k] = bin[k] < size[k] ? bin[k] : size[k] - 1;
    }
    return (bin[2] * size[1] + bin[1]) * (size[0] + 1) + bin[0];
}

PORTABLE real coreSquared(const struct Bins* bins) {
    return (real)(CORE_SHARE * CORE_SHARE) * bins->cutoff * bins->cutoff;
}

/** The number of bins of row (j, k), not wrapped, that may be within the cutoff of `at`, and the first of them. */
PORTABLE int findChord(const struct Cell* cell, const struct Bins* bins, const real* at, int j, int k, int* first) {
    const real* box = cell->box;
    const real halfJ = (real)0.5 / (real)bins->size[1];
    const real halfK = (real)0.5 / (real)bins->size[2];
    const real middleJ = (real)(2 * j + 1) * halfJ - at[1];
    const real middleK = (real)(2 * k + 1) * halfK - at[2];
    const real z = fmax(fabs(middleK) - halfK, (real)0) * box[8];
    const real y = fmax(fabs(middleJ * box[4] + middleK * box[7]) - halfJ * box[4] - halfK * fabs(box[7]), (real)0);
    const real left = bins->cutoff * bins->cutoff - y * y - z * z;
    if (left <= 0)
        return 0;
    const real reach = (sqrt(left) + halfJ * fabs(box[3]) + halfK * fabs(box[6])) * cell->reciprocal[0];
    const real centre = at[0] - (middleJ * box[3] + middleK * box[6]) * cell->reciprocal[0];
    const real low = centre - reach - floor(centre - reach);
    const int size = bins->size[0];
    *first = (int)(low * (real)size);
    const int count = (int)((low + 2 * reach) * (real)size) - *first + 1;
    return count < size ? count : size;
}

/** The real-space term of a source in the core. If it is excluded, removeExcluded takes away what this adds. */
PORTABLE void addCoreSource(real alpha, real core2, const real* d, bool excluded, struct Reading* term) {
    addAbsent(alpha, d, term);
    if (excluded || squaredLength(d) >= (real)COINCIDENT_DISTANCE_SQUARED)
        addBare(1, excluded ? core2 : 0, d, term);
}

/** The real-space terms within the cutoff, excluded sources included. The plan keeps a row from being met twice. */
PORTABLE void addNeighbours(const struct Cell* cell, const struct Bins* bins, const double* site,
                            const struct Exclusions* exclusions, int lane, int numLanes, struct Reading* sum) {
    const Packed centre = pack(site, 0);
    const real at[3] = {(real)site[0], (real)site[1], (real)site[2]};
    const real cutoff2 = bins->cutoff * bins->cutoff;
    const real core2 = coreSquared(bins);
    const int* size = bins->size;
    const real reachJ = bins->cutoff * sqrt(squaredLength(cell->reciprocal + 3));
    const real reachK = bins->cutoff * cell->reciprocal[8];
    const int firstJ = (int)floor((at[1] - reachJ) * (real)size[1]);
    const int lastJ = (int)((at[1] + reachJ) * (real)size[1]);
    const int lastK = (int)((at[2] + reachK) * (real)size[2]);
    for (int k = (int)floor((at[2] - reachK) * (real)size[2]); k <= lastK; k++)
        for (int j = firstJ; j <= lastJ; j++) {
            int firstBin = 0;
            const int numBins = findChord(cell, bins, at, j, k, &firstBin);
            if (numBins == 0)
                continue;
            const int row = wrapIndex(k, size[2]) * size[1] + wrapIndex(j, size[1]);
            const int entry = row * (size[0] + 1);
            const int endBin = firstBin + numBins;
            const int length = bins->starts[entry + size[0]];
            const int end =
                endBin > size[0] ? length + bins->starts[entry + endBin - size[0]] : bins->starts[entry + endBin];
            const int rowStart = bins->rowStarts[row];
            for (int i = bins->starts[entry + firstBin] + lane; i < end; i += numLanes) {
                const int slot = rowStart + (i < length ? i : i - length);
                const Packed source = bins->sources[slot];
                real u[3];
                real d[3];
                separatePacked(centre, source, u);
                toCartesian(cell, u, d);
                const real r2 = squaredLength(d);
                if (r2 < core2) {
                    struct Reading term = {0, 0, 0, 0};
                    addCoreSource(cell->alpha, core2, d, isExcluded(exclusions, bins->indices[slot]), &term);
                    addScaled(chargeOf(source), &term, sum);
                } else if (r2 < cutoff2) {
                    real potential;
                    real factor;
                    screenedCoulomb(r2, cell->alpha, &potential, &factor);
                    addCentral(chargeOf(source) * potential, chargeOf(source) * factor, d, sum);
                }
            }
        }
}

/** Take away the nearest image of an excluded source. */
PORTABLE void removeExcluded(const struct Cell* cell, real core2, const double* site, const double* source, real charge,
                             struct Reading* sum) {
    real u[3];
    real d[3];
    separate(cell, site, source, u);
    moveToNearest(cell, u, d);
    addBare(-charge, core2, d, sum);
}

/** The B-splines of one position: along each axis the first node, the weights, and their derivatives. */
struct Stencil {
    int first[3];
    real weights[3][MAX_SPLINE_ORDER];
    real slopes[3][MAX_SPLINE_ORDER];
};

PORTABLE void findStencil(int order, const int* size, const double* at, struct Stencil* stencil) {
    UNROLLED for (int k = 0; k < 3; k++) {
        const double coordinate = at[k] * size[k];
        const int node = (int)coordinate;
        const real fraction = (real)(coordinate - node);
        stencil->first[k] = node < size[k] ? node : 0;
        real lower[MAX_SPLINE_ORDER];
        splineWeights(order - 1, fraction, lower);
        splineWeights(order, fraction, stencil->weights[k]);
        UNROLLED for (int i = 0; i < order; i++) stencil->slopes[k][i] =
            (real)size[k] * ((i > 0 ? lower[i - 1] : 0) - (i < order - 1 ? lower[i] : 0));
    }
}

/** values[index], in a way that lets a device keep the array in registers. */
PORTABLE real pick(const real* values, int count, int index) {
    real picked = 0;
    UNROLLED for (int i = 0; i < count; i++) picked = i == index ? values[i] : picked;
    return picked;
}

PORTABLE void spreadSource(int order, const int* size, const double* at, real charge, int lane, int numLanes,
                           GLOBAL real* mesh) {
    struct Stencil s;
    findStencil(order, size, at, &s);
    for (int i = lane; i < order; i += numLanes) {
        const int x = wrapIndex(s.first[0] + i, size[0]);
        const real part = charge * pick(s.weights[0], order, i);
        UNROLLED for (int k = 0; k < order; k++) {
            const int plane = wrapIndex(s.first[2] + k, size[2]) * size[1];
            UNROLLED for (int j = 0; j < order; j++) {
                const int node = (plane + wrapIndex(s.first[1] + j, size[1])) * size[0] + x;
                addToNode(mesh + node, part * s.weights[2][k] * s.weights[1][j]);
            }
        }
    }
}

/** What turns a mode of the charge into that of the potential. `sharpening` holds each axis's factors in turn. */
PORTABLE real modeFactor(const struct Cell* cell, const int* size, GLOBAL const real* sharpening, int mode) {
    const int rowLength = size[0] / 2 + 1;
    const int i = mode % rowLength;
    const int j = mode / rowLength % size[1];
    const int k = mode / rowLength / size[1];
    return sharpening[i] * sharpening[size[0] + j] * sharpening[size[0] + size[1] + k] *
           waveCoefficient(cell, i, signedFrequency(j, size[1]), signedFrequency(k, size[2]));
}

PORTABLE void addMeshPotential(const struct Cell* cell, int order, const int* size, GLOBAL const real* mesh,
                               const double* at, int lane, int numLanes, struct Reading* sum) {
    struct Stencil s;
    findStencil(order, size, at, &s);
    for (int i = lane; i < order; i += numLanes) {
        const int x = wrapIndex(s.first[0] + i, size[0]);
        real sums[3] = {0, 0, 0};
        UNROLLED for (int k = 0; k < order; k++) {
            const int plane = wrapIndex(s.first[2] + k, size[2]) * size[1];
            real series[2] = {0, 0};
            UNROLLED for (int j = 0; j < order; j++) {
                const real value = mesh[(plane + wrapIndex(s.first[1] + j, size[1])) * size[0] + x];
                series[0] += value * s.weights[1][j];
                series[1] += value * s.slopes[1][j];
            }
            addProduct(series, s.weights[2][k], s.slopes[2][k], sums);
        }
        const real weight = pick(s.weights[0], order, i);
        const real slopes[3] = {pick(s.slopes[0], order, i) * sums[0], weight * sums[2], weight * sums[1]};
        sum->potential += weight * sums[0];
        addGradient(cell, 1, slopes, sum);
    }
}
