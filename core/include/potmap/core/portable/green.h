// The Ewald sum of one pair: what a unit charge and all its images give at a site, with k = 1.
//
// There is no include guard, since the CPU platform includes this once for each instruction set. The includer supplies
// `real`; `Lanes`, which is one real or a vector of them; UNROLLED; and signOf, turn and screenedCoulomb on Lanes.

/** The most waves along one axis, the constant one included. */
#define MAX_WAVES 24

/** One sample's box, in nm. An open boundary has the unit box. Matrices are stored by rows. */
struct Cell {
    real box[9];         ///< lower triangular
    real reciprocal[9];  ///< row k times a position is its coordinate along box vector k
    real alpha;          ///< Ewald's parameter, in 1/nm; 0 with an open boundary
    real inradius2;      ///< an image within this squared distance is the nearest one
};

/** How the sum is cut off. A device compiles these in as constants. */
struct Truncation {
    int images[3];  ///< the nearest this many images along each box vector are summed in real space
    int waves[3];   ///< frequencies below these are summed in reciprocal space
    int isSkewed;   ///< whether the box is triclinic
};

struct Reading {
    Lanes potential, x, y, z;
};

/** `u` is in box vectors. */
PORTABLE void toCartesian(const struct Cell* cell, const Lanes* u, Lanes* d) {
    d[0] = u[0] * cell->box[0] + u[1] * cell->box[3] + u[2] * cell->box[6];
    d[1] = u[1] * cell->box[4] + u[2] * cell->box[7];
    d[2] = u[2] * cell->box[8];
}

PORTABLE Lanes squaredLength(const Lanes* d) {
    return d[0] * d[0] + d[1] * d[1] + d[2] * d[2];
}

/** Add a central term whose field is `factor` times `d`, which points from the source to the site. */
PORTABLE void addCentral(Lanes potential, Lanes factor, const Lanes* d, struct Reading* sum) {
    sum->potential += potential;
    sum->x += factor * d[0];
    sum->y += factor * d[1];
    sum->z += factor * d[2];
}

PORTABLE void addScreened(real alpha, const Lanes* d, struct Reading* sum) {
    Lanes potential;
    Lanes factor;
    screenedCoulomb(squaredLength(d), alpha, &potential, &factor);
    addCentral(potential, factor, d, sum);
}

/** Add a term from its derivatives along the box vectors, in units of `scale`. */
PORTABLE void addGradient(const struct Cell* cell, real scale, const Lanes* slopes, struct Reading* sum) {
    const real* r = cell->reciprocal;
    sum->x -= slopes[0] * (scale * r[0]);
    sum->y -= slopes[0] * (scale * r[1]) + slopes[1] * (scale * r[4]);
    sum->z -= slopes[0] * (scale * r[2]) + slopes[1] * (scale * r[5]) + slopes[2] * (scale * r[8]);
}

/** The shifts 0, -1, 1, -2, ... list the images of a positive coordinate by their distance. */
PORTABLE real imageShift(int index) {
    return (real)(index % 2 == 0 ? index / 2 : -(index + 1) / 2);
}

/** The real-space terms of all images but the central one, whose displacement `u` lies in [-1/2, 1/2]. */
PORTABLE void addOuterImages(const struct Cell* cell, const int* images, const Lanes* u, struct Reading* sum) {
    const real* box = cell->box;
    const Lanes signs[3] = {signOf(u[0]), signOf(u[1]), signOf(u[2])};
    UNROLLED for (int k = 0; k < images[2]; k++) {
        const Lanes third = u[2] + signs[2] * imageShift(k);
        UNROLLED for (int j = 0; j < images[1]; j++) {
            const Lanes second = u[1] + signs[1] * imageShift(j);
            const Lanes x = u[0] * box[0] + second * box[3] + third * box[6];
            Lanes d[3] = {x, second * box[4] + third * box[7], third * box[8]};
            const Lanes across2 = d[1] * d[1] + d[2] * d[2];
            UNROLLED for (int i = j + k > 0 ? 0 : 1; i < images[0]; i++) {
                d[0] = x + signs[0] * (imageShift(i) * box[0]);
                Lanes potential;
                Lanes factor;
                screenedCoulomb(across2 + d[0] * d[0], cell->alpha, &potential, &factor);
                addCentral(potential, factor, d, sum);
            }
        }
    }
}

/** cos(n theta) and sin(n theta), and their derivatives by theta. */
struct Harmonics {
    Lanes cosine[MAX_WAVES], sine[MAX_WAVES], cosineSlope[MAX_WAVES], sineSlope[MAX_WAVES];
};

PORTABLE void findHarmonics(Lanes periods, int count, struct Harmonics* h) {
    Lanes stepCosine;
    Lanes stepSine;
    turn(periods, &stepCosine, &stepSine);
    Lanes cosine = (real)1;
    Lanes sine = (real)0;
    UNROLLED for (int n = 0; n < count; n++) {
        h->cosine[n] = cosine;
        h->sine[n] = sine;
        h->cosineSlope[n] = sine * (real)-n;
        h->sineSlope[n] = cosine * (real)n;
        const Lanes next = cosine * stepCosine - sine * stepSine;
        sine = sine * stepCosine + cosine * stepSine;
        cosine = next;
    }
}

/** A series along the third axis, and its derivative. */
PORTABLE void sumSeries(IN_LOCAL const real* coefficients, int count, const Lanes* terms, const Lanes* slopes,
                        Lanes* result) {
    result[0] = terms[0] * coefficients[0];
    result[1] = (real)0;
    UNROLLED for (int n = 1; n < count; n++) {
        result[0] += terms[n] * coefficients[n];
        result[1] += slopes[n] * coefficients[n];
    }
}

/** Add a series times one harmonic of the second axis to a value and its derivatives along those two axes. */
PORTABLE void addProduct(const Lanes* series, Lanes harmonic, Lanes slope, Lanes* sums) {
    sums[0] += series[0] * harmonic;
    sums[1] += series[0] * slope;
    sums[2] += series[1] * harmonic;
}

/**
 * The reciprocal sum, with the waves of all signs folded into positive frequencies. `table` then holds four arrays
 * [first][second][third axis]: the coefficients of cos cos cos, sin sin cos, sin cos sin and cos sin sin. Only the
 * first is not zero in an orthogonal box.
 */
PORTABLE void addWaves(const struct Cell* cell, const struct Truncation* cut, IN_LOCAL const real* table,
                       const Lanes* u, struct Reading* sum) {
    const int* count = cut->waves;
    const int size = count[0] * count[1] * count[2];
    struct Harmonics x, y, z;
    findHarmonics(u[0], count[0], &x);
    findHarmonics(u[1], count[1], &y);
    findHarmonics(u[2], count[2], &z);
    Lanes slopes[3] = {(real)0, (real)0, (real)0};
    UNROLLED for (int i = 0; i < count[0]; i++) {
        Lanes even[3] = {(real)0, (real)0, (real)0};
        Lanes odd[3] = {(real)0, (real)0, (real)0};
        UNROLLED for (int j = 0; j < count[1]; j++) {
            const int row = (i * count[1] + j) * count[2];
            Lanes series[2];
            sumSeries(table + row, count[2], z.cosine, z.cosineSlope, series);
            addProduct(series, y.cosine[j], y.cosineSlope[j], even);
            if (cut->isSkewed && i > 0 && j > 0) {
                sumSeries(table + size + row, count[2], z.cosine, z.cosineSlope, series);
                addProduct(series, y.sine[j], y.sineSlope[j], odd);
            }
            if (cut->isSkewed && i > 0) {
                sumSeries(table + size + size + row, count[2], z.sine, z.sineSlope, series);
                addProduct(series, y.cosine[j], y.cosineSlope[j], odd);
            }
            if (cut->isSkewed && j > 0) {
                sumSeries(table + size + size + size + row, count[2], z.sine, z.sineSlope, series);
                addProduct(series, y.sine[j], y.sineSlope[j], even);
            }
        }
        sum->potential += even[0] * x.cosine[i];
        slopes[0] += even[0] * x.cosineSlope[i];
        slopes[1] += even[1] * x.cosine[i];
        slopes[2] += even[2] * x.cosine[i];
        if (cut->isSkewed) {
            sum->potential += odd[0] * x.sine[i];
            slopes[0] += odd[0] * x.sineSlope[i];
            slopes[1] += odd[1] * x.sine[i];
            slopes[2] += odd[2] * x.sine[i];
        }
    }
    addGradient(cell, (real)6.283185307179586, slopes, sum);
}
