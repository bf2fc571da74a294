#pragma once

// Where a probe reads, and the pairs that need care: excluded and coincident ones. Builds on green.h, with Lanes being
// one real. Coordinates are in box vectors, and k = 1 until a reading is stored.

#define COULOMB_CONSTANT 138.93545764438198

// A probe reads at its first end, at both, or between them.
#define ONE_END 0
#define BOTH_ENDS 1
#define MIDPOINT 2

struct Site {
    double at[3];
    real direction[3];  ///< the unit vector along a bond, else 0
    real share;         ///< k times the site's weight in its probe's reading
};

/** The indices of a probe's excluded sources are `list[first]` up to `list[end]`, in increasing order. */
struct Exclusions {
    GLOBAL const int* list;
    int first, end;
};

PORTABLE void initializeCell(const struct Frame* frame, double alpha, struct Cell* cell) {
    real most = 0;
    for (int i = 0; i < 9; i++) {
        cell->box[i] = (real)frame->cell[i];
        cell->reciprocal[i] = (real)frame->reciprocal[i];
    }
    for (int i = 0; i < 9; i += 3)
        most = fmax(most, squaredLength(cell->reciprocal + i));
    cell->alpha = (real)alpha;
    cell->inradius2 = (real)0.25 / most;
}

/** The Fourier coefficient of the smooth part of the sum. That of the constant wave makes the whole sum's mean 0. */
PORTABLE real waveCoefficient(const struct Cell* cell, int i, int j, int k) {
    const real pi = (real)3.141592653589793;
    const real inverseVolume = cell->reciprocal[0] * cell->reciprocal[4] * cell->reciprocal[8];
    const real alpha2 = cell->alpha * cell->alpha;
    if (i == 0 && j == 0 && k == 0)
        return -pi * inverseVolume / alpha2;
    const real k2 = squaredWaveNumber(cell->reciprocal, i, j, k);
    return 4 * pi * inverseVolume * exp(-k2 / (4 * alpha2)) / k2;
}

/** Set one entry in each of the four arrays of addWaves' table. */
PORTABLE void tabulateWave(const struct Cell* cell, const int* count, int index, GLOBAL real* table) {
    const int i = index / (count[1] * count[2]);
    const int j = index / count[2] % count[1];
    const int k = index % count[2];
    // Eight choices of sign, opposite ones being equal; a frequency of 0 has only one sign.
    const real weight = (real)(i > 0 ? 2 : 1) / (real)((j > 0 ? 1 : 2) * (k > 0 ? 1 : 2));
    const real same = waveCoefficient(cell, i, j, k);
    const real second = waveCoefficient(cell, i, -j, k);
    const real third = waveCoefficient(cell, i, j, -k);
    const real both = waveCoefficient(cell, i, -j, -k);
    const real sums[4] = {same + second + third + both, second + both - same - third, third + both - same - second,
                          second + third - same - both};
    for (int term = 0; term < 4; term++)
        table[term * count[0] * count[1] * count[2] + index] = weight * sums[term];
}

/** From a source to a site; in a periodic box to the central image, within half a box vector along each. */
PORTABLE void separate(const struct Cell* cell, const double* site, const double* source, real* u) {
    for (int k = 0; k < 3; k++) {
        const double apart = site[k] - source[k];
        u[k] = (real)(cell->alpha > 0 ? apart - rint(apart) : apart);
    }
}

/** Move `u` by whole box vectors to the nearest image, and set `d` to it in nm. Returns whether it moved. */
PORTABLE bool moveToNearest(const struct Cell* cell, real* u, real* d) {
    toCartesian(cell, u, d);
    real least = squaredLength(d);
    if (cell->alpha == 0 || least <= cell->inradius2)
        return false;
    // Any nearer image is within this distance along z, and then along y.
    const real reach = sqrt(least);
    const real* box = cell->box;
    real best[3] = {0, 0, 0};
    for (int k = (int)ceil((-reach - d[2]) / box[8]); d[2] + (real)k * box[8] < reach; k++) {
        const real y = d[1] + (real)k * box[7];
        for (int j = (int)ceil((-reach - y) / box[4]); y + (real)j * box[4] < reach; j++) {
            const real x = d[0] + (real)k * box[6] + (real)j * box[3];
            const real i = -rint(x / box[0]);
            const real image[3] = {x + i * box[0], y + (real)j * box[4], d[2] + (real)k * box[8]};
            if (squaredLength(image) < least) {
                least = squaredLength(image);
                best[0] = i;
                best[1] = (real)j;
                best[2] = (real)k;
            }
        }
    }
    for (int k = 0; k < 3; k++)
        u[k] += best[k];
    toCartesian(cell, u, d);
    return squaredLength(best) > 0;
}

PORTABLE int countSites(int kind) {
    return kind == BOTH_ENDS ? 2 : 1;
}

/** Site number `end` of a probe whose ends are at `first` and `second`. In a periodic box it lies in the cell. */
PORTABLE void locateSite(const struct Cell* cell, int kind, int end, const double* first, const double* second,
                         struct Site* site) {
    site->share = (real)COULOMB_CONSTANT / (real)countSites(kind);
    for (int k = 0; k < 3; k++) {
        site->at[k] = end == 0 ? first[k] : second[k];
        site->direction[k] = 0;
    }
    if (kind == ONE_END)
        return;
    real u[3];
    real d[3];
    separate(cell, second, first, u);
    moveToNearest(cell, u, d);
    const real inverse = inverseRoot(squaredLength(d));
    for (int k = 0; k < 3; k++) {
        site->direction[k] = d[k] * inverse;
        if (kind == MIDPOINT) {
            const double middle = first[k] + 0.5 * u[k];
            site->at[k] = cell->alpha > 0 ? middle - floor(middle) : middle;
        }
    }
}

/** Add a site's part of its probe's five values: the potential, the field and the projection. */
PORTABLE void addSite(const struct Site* site, const struct Reading* reading, real* values) {
    const real* along = site->direction;
    values[0] += site->share * reading->potential;
    values[1] += site->share * reading->x;
    values[2] += site->share * reading->y;
    values[3] += site->share * reading->z;
    values[4] += site->share * (along[0] * reading->x + along[1] * reading->y + along[2] * reading->z);
}

/**
 * What a uniform field, in kJ/mol/nm/e, gives at a site, with k = 1. Its potential is 0 at the origin, and in a
 * periodic box it counts at the site's image in the cell.
 */
PORTABLE void readUniformField(const struct Cell* cell, const struct Site* site, const double* field,
                               struct Reading* reading) {
    real u[3];
    real position[3];
    for (int k = 0; k < 3; k++)
        u[k] = (real)(cell->alpha > 0 ? site->at[k] - floor(site->at[k]) : site->at[k]);
    toCartesian(cell, u, position);
    reading->x = (real)(field[0] / COULOMB_CONSTANT);
    reading->y = (real)(field[1] / COULOMB_CONSTANT);
    reading->z = (real)(field[2] / COULOMB_CONSTANT);
    reading->potential = -(reading->x * position[0] + reading->y * position[1] + reading->z * position[2]);
}

PORTABLE void addScaled(real scale, const struct Reading* term, struct Reading* sum) {
    sum->potential += scale * term->potential;
    sum->x += scale * term->x;
    sum->y += scale * term->y;
    sum->z += scale * term->z;
}

/** The place in the list of the first excluded source that is not below `source`. */
PORTABLE int findExclusion(const struct Exclusions* exclusions, int source) {
    int low = exclusions->first;
    int high = exclusions->end;
    while (low < high) {
        const int middle = low + (high - low) / 2;
        if (exclusions->list[middle] < source)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

PORTABLE bool isExcluded(const struct Exclusions* exclusions, int source) {
    const int place = findExclusion(exclusions, source);
    return place < exclusions->end && exclusions->list[place] == source;
}

/** Add charge / r, levelled off within the squared distance `core2`. */
PORTABLE void addBare(real charge, real core2, const real* d, struct Reading* sum) {
    const real inverse = inverseRoot(fmax(squaredLength(d), core2));
    addCentral(charge * inverse, charge * inverse * inverse * inverse, d, sum);
}

/** Add -erf(alpha r) / r: the real-space term of an image that does not count. It is finite at any distance. */
PORTABLE void addAbsent(real alpha, const real* d, struct Reading* sum) {
    const real x2 = alpha * alpha * squaredLength(d);
    if (x2 > (real)0.25) {
        addScreened(alpha, d, sum);
        addBare(-1, 0, d, sum);
        return;
    }
    real power = (real)1.1283791670955126 * alpha;  // 2/sqrt(pi) alpha (-x2)^n / n!
    real potential = 0;
    real factor = 0;
    for (int n = 0; n < 12; n++) {
        potential -= power / (real)(2 * n + 1);
        factor -= power / (real)(2 * n + 3);
        power *= -x2 / (real)(n + 1);
    }
    addCentral(potential, 2 * alpha * alpha * factor, d, sum);
}

/** The whole term of one source. A coincident source is treated as an excluded one. */
PORTABLE void addSource(const struct Cell* cell, const struct Truncation* cut, IN_LOCAL const real* table,
                        const double* site, const double* source, real charge, bool excluded, struct Reading* sum) {
    real u[3];
    real d[3];
    separate(cell, site, source, u);
    toCartesian(cell, u, d);
    const bool counts = !excluded && squaredLength(d) >= (real)COINCIDENT_DISTANCE_SQUARED;
    if (cut->images[0] == 0) {
        if (counts)
            addBare(charge, 0, d, sum);
        return;
    }
    struct Reading term = {0, 0, 0, 0};
    addOuterImages(cell, cut->images, u, &term);
    addWaves(cell, cut, table, u, &term);
    real nearest[3];
    if (counts) {
        addScreened(cell->alpha, d, &term);
    } else if (moveToNearest(cell, u, nearest)) {
        addScreened(cell->alpha, d, &term);
        addBare(-1, 0, nearest, &term);
    } else {
        addAbsent(cell->alpha, d, &term);
    }
    addScaled(charge, &term, sum);
}
