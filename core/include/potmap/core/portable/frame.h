#pragma once

/**
 * Where one sample's atoms stand relative to the grid. In this frame, grid point (i, j, k) is at (i hx, j hy, k hz).
 * The box turns with the atoms, which is the same as moving the lattice. Matrices are stored by rows.
 */
struct Frame {
    double rotation[9];
    double shift[3];
    double cell[9];        ///< the box vectors, as rows
    double reciprocal[9];  ///< row k times a position is its coordinate along box vector k
};

/** Lattice translations, in box vectors: `count[k]` of them along vector k, starting at `first[k]`. */
struct ImageRange {
    int first[3];
    int count[3];
};

PORTABLE void multiply(const double* matrix, const double* vector, double* result) {
    for (int i = 0; i < 9; i += 3)
        result[i / 3] = matrix[i] * vector[0] + matrix[i + 1] * vector[1] + matrix[i + 2] * vector[2];
}

PORTABLE void multiplyTransposed(const double* matrix, const double* vector, double* result) {
    for (int i = 0; i < 3; i++)
        result[i] = matrix[i] * vector[0] + matrix[i + 3] * vector[1] + matrix[i + 6] * vector[2];
}

/** The frame of a grid that follows no atoms. `box` is lower triangular. */
PORTABLE void initializeFrame(struct Frame* frame, const double* box, const double* origin) {
    for (int i = 0; i < 9; i++) {
        frame->rotation[i] = i % 4 == 0 ? 1 : 0;
        frame->cell[i] = box[i];
        frame->reciprocal[i] = i % 4 == 0 ? 1 / box[i] : 0;
    }
    double* reciprocal = frame->reciprocal;
    reciprocal[1] = -box[3] * reciprocal[0] * reciprocal[4];
    reciprocal[5] = -box[7] * reciprocal[4] * reciprocal[8];
    reciprocal[2] = -(box[6] * reciprocal[0] + box[7] * reciprocal[1]) * reciprocal[8];
    for (int k = 0; k < 3; k++)
        frame->shift[k] = -origin[k];
}

PORTABLE void toGridFrame(const struct Frame* frame, const double* position, double* result) {
    multiply(frame->rotation, position, result);
    for (int k = 0; k < 3; k++)
        result[k] += frame->shift[k];
}

/** Coordinates along the box vectors, wrapped into [0, 1]. */
PORTABLE void toCellCoordinates(const struct Frame* frame, const double* position, double* result) {
    multiply(frame->reciprocal, position, result);
    for (int k = 0; k < 3; k++) {
        result[k] -= floor(result[k]);
        if (!(result[k] >= 0))  // The product overflowed.
            result[k] = 0;
    }
}

/** Find translations that include every image in the region from `low` to `high`, and return their number. */
PORTABLE int findImages(const struct Frame* frame, const double* cellCoordinates, const double* low, const double* high,
                        struct ImageRange* range) {
    for (int k = 0; k < 3; k++) {
        double middle = -cellCoordinates[k];
        double halfWidth = 0;
        for (int j = 0; j < 3; j++) {
            middle += 0.5 * (high[j] + low[j]) * frame->reciprocal[3 * k + j];
            halfWidth += 0.5 * (high[j] - low[j]) * fabs(frame->reciprocal[3 * k + j]);
        }
        range->first[k] = (int)ceil(middle - halfWidth);
        range->count[k] = (int)floor(middle + halfWidth) - range->first[k] + 1;
    }
    return range->count[0] * range->count[1] * range->count[2];
}

PORTABLE void imagePosition(const struct Frame* frame, const double* cellCoordinates, const struct ImageRange* range,
                            int image, double* result) {
    double coordinates[3];
    for (int k = 0; k < 3; k++) {
        coordinates[k] = cellCoordinates[k] + (range->first[k] + image % range->count[k]);
        image /= range->count[k];
    }
    multiplyTransposed(frame->cell, coordinates, result);
}
