#pragma once

// Alignment and centring as sums over the particles of a FitPlan, whose arrays these functions take as flat ones.
// Each takes a frame fresh from initializeFrame(). All threads of a work-group call them together.

#define NUM_FIT_SUMS 13

// The length of a circular mean is 1 for points in one place and 0 for points all round the box.
/** From here on it points at the group. A hollow shell or a ring can point away from itself by up to 0.4. */
#define FIRM_MEAN 0.5
/** Below this it is noise. */
#define WEAK_MEAN 0.15
/** From here on, the guides have kept their places in the group since the previous sample. */
#define FIRM_MEMORY 0.75
/** A root is at the rim of the cell if it has another image once it is this much further out. */
#define RIM_FACTOR 1.11
/** With a larger share of the group at the rim, the centroid hangs on which images are taken. */
#define RIM_SHARE 0.03

struct FitRule {
    /** Alignment: an edge longer than this, in nm, may be in the wrong image. */
    double doubtfulEdge;
    int periodic;
    /** Centring: bit 1 << k is set if axis k is centred. */
    int axes;
    /** Centring: whether roots are taken in the brick around the centre, instead of in their nearest images. */
    int usesBrick;
    /** Centring: whether there are several roots, so that the centre must be guessed first. */
    int hasGuides;
};

/** Whether the guess at the centre must be right along this axis. */
PORTABLE int axisMatters(const struct FitRule* rule, int axis) {
    return !rule->usesBrick || ((rule->axes >> axis) & 1);
}

PORTABLE void chooseImage(const struct Frame* frame, const struct FitRule* rule, double* delta) {
    if (rule->periodic && rule->usesBrick)
        wrapIntoBrick(frame, delta);
    else if (rule->periodic)
        nearestImage(frame, delta);
}

/** The nearest image of the way from a particle's parent to it; for a root, its position. */
PORTABLE void findEdge(const struct Frame* frame, const struct FitRule* rule, IN_GLOBAL const double* positions,
                       int particle, int parent, double* edge) {
    for (int k = 0; k < 3; k++)
        edge[k] = positions[3 * particle + k] - (parent < 0 ? 0 : positions[3 * parent + k]);
    if (rule->periodic && parent >= 0)
        nearestImage(frame, edge);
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

/** Fit the frame to the reference, whose centroid is `target`. Returns whether an edge's image is in doubt. */
PORTABLE int alignGroup(struct Frame* frame, const struct FitRule* rule, int count, IN_GLOBAL const double* positions,
                        IN_GLOBAL const int* parents, IN_GLOBAL const double* weights, const double* target,
                        IN_LOCAL double* scratch) {
    // The covariance, the centroid, and the doubtful edges.
    double sums[NUM_FIT_SUMS] = {0};
    FOR_EACH_IN_GROUP(i, count) {
        double edge[3];
        findEdge(frame, rule, positions, i, parents[i], edge);
        for (int j = 0; j < 12; j++)
            sums[j] += weights[4 * i + j / 3] * edge[j % 3];
        if (parents[i] >= 0 &&
            edge[0] * edge[0] + edge[1] * edge[1] + edge[2] * edge[2] > rule->doubtfulEdge * rule->doubtfulEdge)
            sums[12] += 1;
    }
    SUM_OVER_GROUP(sums, scratch);
    alignFrame(frame, sums, target);
    return rule->periodic && sums[12] > 0;
}

PORTABLE void guideCoordinates(const struct Frame* frame, IN_GLOBAL const double* position, double* coordinates) {
    const double copy[3] = {position[0], position[1], position[2]};
    toCellCoordinates(frame, copy, coordinates);
}

/**
 * Guess the centre along each box vector by the guides' circular mean. Where that is weak, as for two sheets half a box
 * apart, go by how far the guides have moved since the previous sample. Returns whether neither helps.
 */
PORTABLE int guessCenter(const struct Frame* frame, const struct FitRule* rule, int count,
                         IN_GLOBAL const double* positions, IN_GLOBAL const double* weights,
                         IN_GLOBAL const double* offsets, double* guess, IN_LOCAL double* scratch) {
    // Per box vector, the cosines and sines of the positions, and then of the positions less the offsets.
    double sums[NUM_FIT_SUMS] = {0};
    FOR_EACH_IN_GROUP(i, rule->hasGuides ? count : 0) {
        if (weights[4 * i] == 0)
            continue;
        double coordinates[3];
        guideCoordinates(frame, positions + 3 * i, coordinates);
        for (int j = 0; j < 6; j++) {
            const float angle = 6.2831853f * (float)(coordinates[j / 2] - (j % 2 == 0 ? 0 : offsets[3 * i + j / 2]));
            sums[2 * j] += weights[4 * i] * cos(angle);
            sums[2 * j + 1] += weights[4 * i] * sin(angle);
        }
    }
    SUM_OVER_GROUP(sums, scratch);
    int isDoubtful = 0;
    double coordinates[3];
    for (int k = 0; k < 3; k++) {
        const double* plain = sums + 4 * k;
        const double firmness = sqrt(plain[0] * plain[0] + plain[1] * plain[1]);
        const int remembers =
            firmness < FIRM_MEAN && plain[2] * plain[2] + plain[3] * plain[3] > FIRM_MEMORY * FIRM_MEMORY;
        coordinates[k] = (remembers ? atan2(plain[3], plain[2]) : atan2(plain[1], plain[0])) / 6.283185307179586;
        isDoubtful |= rule->hasGuides && axisMatters(rule, k) && !remembers && firmness < WEAK_MEAN;
    }
    multiplyTransposed(frame->cell, coordinates, guess);
    return isDoubtful;
}

/** Find the centroid of a centred group, and update the offsets if asked. Returns whether the centroid is in doubt. */
PORTABLE int findGroup(const struct Frame* frame, const struct FitRule* rule, int count,
                       IN_GLOBAL const double* positions, IN_GLOBAL const int* parents, IN_GLOBAL const double* weights,
                       IN_GLOBAL double* offsets, int updates, double* centroid, IN_LOCAL double* scratch) {
    double guess[3];
    const int isGuessDoubtful = guessCenter(frame, rule, count, positions, weights, offsets, guess, scratch);
    // The centroid less the guess, and the share of the group at the rim.
    double sums[NUM_FIT_SUMS] = {0};
    FOR_EACH_IN_GROUP(i, count) {
        const double share = weights[4 * i + 3];
        double edge[3];
        findEdge(frame, rule, positions, i, parents[i], edge);
        if (parents[i] < 0 && share > 0 && rule->hasGuides) {
            double further[3];
            for (int k = 0; k < 3; k++)
                edge[k] -= guess[k];
            chooseImage(frame, rule, edge);
            for (int k = 0; k < 3; k++)
                further[k] = RIM_FACTOR * edge[k];
            chooseImage(frame, rule, further);
            int isAtRim = 0;
            for (int k = 0; k < 3; k++)
                isAtRim |=
                    ((rule->axes >> k) & 1) && fabs(further[k] - RIM_FACTOR * edge[k]) > 0.1 * frame->cell[4 * k];
            sums[3] += isAtRim ? share : 0;
        }
        for (int k = 0; k < 3; k++)
            sums[k] += share * edge[k];
    }
    SUM_OVER_GROUP(sums, scratch);
    for (int k = 0; k < 3; k++)
        centroid[k] = guess[k] + sums[k];

    double center[3];
    toCellCoordinates(frame, centroid, center);
    FOR_EACH_IN_GROUP(i, updates && rule->hasGuides ? count : 0) {
        if (weights[4 * i] == 0)
            continue;
        double coordinates[3];
        guideCoordinates(frame, positions + 3 * i, coordinates);
        for (int k = 0; k < 3; k++)
            offsets[3 * i + k] = coordinates[k] - center[k];
    }
    return isGuessDoubtful || sums[3] > RIM_SHARE;
}

/** Move the frame so that the centroid lies on `target` along each centred axis. */
PORTABLE void centerFrame(struct Frame* frame, const struct FitRule* rule, const double* centroid,
                          const double* target) {
    double delta[3] = {centroid[0] - target[0], centroid[1] - target[1], centroid[2] - target[2]};
    chooseImage(frame, rule, delta);
    for (int k = 0; k < 3; k++)
        if ((rule->axes >> k) & 1)
            frame->shift[k] -= delta[k];
}
