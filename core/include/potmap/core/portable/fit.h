#pragma once

// Alignment and centring as sums over the fit particles. A platform adds the terms up in whatever way suits it.
// Each function takes a frame fresh from initializeFrame().

#define NUM_FIT_SUMS 12

/** Replace a displacement by its image with cell coordinates in [-1/2, 1/2]: the nearest one, if it is short. */
PORTABLE void shortenDisplacement(const struct Frame* frame, double* delta) {
    double coordinates[3];
    multiply(frame->reciprocal, delta, coordinates);
    for (int k = 0; k < 3; k++)
        coordinates[k] -= floor(coordinates[k] + 0.5);
    multiplyTransposed(frame->cell, coordinates, delta);
}

/** Add one edge of the spanning tree to the covariance (sums 0 to 8) and the centroid (9 to 11). See FitPlan. */
PORTABLE void addAlignmentTerms(const double* edge, const double* weights, double* sums) {
    for (int i = 0; i < NUM_FIT_SUMS; i++)
        sums[i] += weights[i / 3] * edge[i % 3];
}

/** The cofactor of one element of a 4x4 matrix. */
PORTABLE double cofactor(const double* m, int row, int column) {
    const int r0 = row == 0 ? 4 : 0;
    const int r1 = row <= 1 ? 8 : 4;
    const int r2 = row <= 2 ? 12 : 8;
    const int c0 = column == 0 ? 1 : 0;
    const int c1 = column <= 1 ? 2 : 1;
    const int c2 = column <= 2 ? 3 : 2;
    const double value = m[r0 + c0] * (m[r1 + c1] * m[r2 + c2] - m[r1 + c2] * m[r2 + c1]) -
                         m[r0 + c1] * (m[r1 + c0] * m[r2 + c2] - m[r1 + c2] * m[r2 + c0]) +
                         m[r0 + c2] * (m[r1 + c0] * m[r2 + c1] - m[r1 + c1] * m[r2 + c0]);
    return (row + column) % 2 == 0 ? value : -value;
}

/**
 * The quaternion, not normalised, of the rotation that best turns the particles onto the reference: the leading
 * eigenvector of Horn's matrix. `c[3 i + j]` is the sum of reference coordinate i times current coordinate j.
 */
PORTABLE void bestQuaternion(const double* c, double* quaternion) {
    double m[16] = {c[0] + c[4] + c[8], c[7] - c[5],        c[2] - c[6],        c[3] - c[1],
                    c[7] - c[5],        c[0] - c[4] - c[8], c[1] + c[3],        c[2] + c[6],
                    c[2] - c[6],        c[1] + c[3],        c[4] - c[0] - c[8], c[5] + c[7],
                    c[3] - c[1],        c[2] + c[6],        c[5] + c[7],        c[8] - c[0] - c[4]};
    // The matrix has no trace, so its characteristic polynomial is x^4 + p2 x^2 + p1 x + p0.
    double p0 = 0;
    double p1 = 0;
    double p2 = 0;
    for (int i = 0; i < 4; i++) {
        p0 += m[i] * cofactor(m, 0, i);
        p1 -= cofactor(m, i, i);
    }
    for (int i = 0; i < 9; i++)
        p2 -= 2 * c[i] * c[i];
    // Newton's method descends from an upper bound to the largest root.
    double root = sqrt(-1.5 * p2);
    for (int iteration = 0; iteration < 60; iteration++) {
        const double square = root * root;
        const double step = ((square + p2) * square + p1 * root + p0) / ((4 * square + 2 * p2) * root + p1);
        if (!(step > 1e-16 * root))
            break;
        root -= step;
    }
    for (int i = 0; i < 16; i += 5)
        m[i] -= root;
    // Every row of cofactors is a multiple of the eigenvector; the one with the largest diagonal is the most accurate.
    double largest = 0;
    for (int i = 0; i < 4; i++)
        quaternion[i] = i == 0 ? 1 : 0;
    for (int row = 0; row < 4; row++) {
        const double diagonal = fabs(cofactor(m, row, row));
        if (diagonal > largest && diagonal < 1e300) {
            largest = diagonal;
            for (int i = 0; i < 4; i++)
                quaternion[i] = cofactor(m, row, i) / diagonal;
        }
    }
}

/** Turn and move the frame so that the fit particles lie on the reference, whose centroid is `target`. */
PORTABLE void alignFrame(struct Frame* frame, const double* sums, const double* target) {
    double q[4];
    bestQuaternion(sums, q);
    const double scale = 2 / (q[0] * q[0] + q[1] * q[1] + q[2] * q[2] + q[3] * q[3]);
    for (int i = 0; i < 3; i++) {
        const int j = (i + 1) % 3;
        const int k = (i + 2) % 3;
        frame->rotation[3 * i + i] = 1 - scale * (q[j + 1] * q[j + 1] + q[k + 1] * q[k + 1]);
        frame->rotation[3 * i + j] = scale * (q[i + 1] * q[j + 1] - q[0] * q[k + 1]);
        frame->rotation[3 * j + i] = scale * (q[i + 1] * q[j + 1] + q[0] * q[k + 1]);
    }
    double centroid[3];
    multiply(frame->rotation, sums + 9, centroid);
    for (int k = 0; k < 3; k++)
        frame->shift[k] += target[k] - centroid[k];
    for (int row = 0; row < 9; row += 3) {
        double vector[3];
        double reciprocal[3];
        multiply(frame->rotation, frame->cell + row, vector);
        multiply(frame->rotation, frame->reciprocal + row, reciprocal);
        for (int k = 0; k < 3; k++) {
            frame->cell[row + k] = vector[k];
            frame->reciprocal[row + k] = reciprocal[k];
        }
    }
}

/** Add one particle to the circular mean (sums 0 to 5), which finds a group whichever images it is stored in. */
PORTABLE void addPhaseTerms(const struct Frame* frame, const double* position, double* sums) {
    double coordinates[3];
    toCellCoordinates(frame, position, coordinates);
    for (int k = 0; k < 3; k++) {
        sums[k] += cos(6.283185307179586 * coordinates[k]);
        sums[k + 3] += sin(6.283185307179586 * coordinates[k]);
    }
}

PORTABLE void circularMean(const struct Frame* frame, const double* sums, double* result) {
    double coordinates[3];
    for (int k = 0; k < 3; k++)
        coordinates[k] = atan2(sums[k + 3], sums[k]) / 6.283185307179586;
    multiplyTransposed(frame->cell, coordinates, result);
}

/** Add one particle, in its image nearest to `guess` if the boundary is periodic, to the centroid (sums 0 to 2). */
PORTABLE void addCentroidTerms(const struct Frame* frame, int periodic, const double* position, const double* guess,
                               double weight, double* sums) {
    double delta[3] = {position[0] - guess[0], position[1] - guess[1], position[2] - guess[2]};
    if (periodic)
        shortenDisplacement(frame, delta);
    for (int k = 0; k < 3; k++)
        sums[k] += weight * (guess[k] + delta[k]);
}

/** Move the frame so that the centroid lies on `target` along each axis k whose bit 1 << k is set. */
PORTABLE void centerFrame(struct Frame* frame, int periodic, const double* centroid, const double* target, int axes) {
    double delta[3] = {centroid[0] - target[0], centroid[1] - target[1], centroid[2] - target[2]};
    if (periodic)
        shortenDisplacement(frame, delta);
    for (int k = 0; k < 3; k++)
        if ((axes >> k) & 1)
            frame->shift[k] -= delta[k];
}
