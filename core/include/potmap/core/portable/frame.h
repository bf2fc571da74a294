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

/** The extent of a region in cell coordinates, and the outermost cells that it touches. */
struct ImageBounds {
    double low[3];
    double high[3];
    int firstCell[3];
    int lastCell[3];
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

/** Replace a displacement by its image in the brick around the origin. The frame must not have been turned. */
PORTABLE void wrapIntoBrick(const struct Frame* frame, double* delta) {
    for (int k = 2; k >= 0; k--) {
        const double turns = floor(delta[k] * frame->reciprocal[4 * k] + 0.5);
        for (int j = 0; j <= k; j++)
            delta[j] -= turns * frame->cell[3 * k + j];
    }
}

/** Replace a displacement by its nearest image, however skewed the box. The frame must not have been turned. */
PORTABLE void nearestImage(const struct Frame* frame, double* delta) {
    const double* cell = frame->cell;
    wrapIntoBrick(frame, delta);
    double best = delta[0] * delta[0] + delta[1] * delta[1] + delta[2] * delta[2];
    const double side = fmin(cell[0], fmin(cell[4], cell[8]));
    if (!(4 * best > side * side))
        return;
    // Only layers along z, and rows along y in them, that come closer than the brick's image can hold a nearer one.
    const double reach = sqrt(best);
    const double start[3] = {delta[0], delta[1], delta[2]};
    const int layers = (int)fmin(reach * frame->reciprocal[8] + 0.5, 16.0);
    const int rows = (int)fmin(reach * frame->reciprocal[4] + 0.5, 16.0);
    for (int c = -layers; c <= layers; c++) {
        const double middleRow = floor((start[1] - c * cell[7]) * frame->reciprocal[4] + 0.5);
        const double z = start[2] - c * cell[8];
        for (int b = -rows; b <= rows; b++) {
            const double y = start[1] - c * cell[7] - (middleRow + b) * cell[4];
            double x = start[0] - c * cell[6] - (middleRow + b) * cell[3];
            x -= floor(x * frame->reciprocal[0] + 0.5) * cell[0];
            if (x * x + y * y + z * z < best) {
                best = x * x + y * y + z * z;
                delta[0] = x;
                delta[1] = y;
                delta[2] = z;
            }
        }
    }
}

/** For the region from `low` to `high`. */
PORTABLE void boundImages(const struct Frame* frame, const double* low, const double* high,
                          struct ImageBounds* bounds) {
    for (int k = 0; k < 3; k++) {
        double middle = 0;
        double halfWidth = 0;
        for (int j = 0; j < 3; j++) {
            middle += 0.5 * (high[j] + low[j]) * frame->reciprocal[3 * k + j];
            halfWidth += 0.5 * (high[j] - low[j]) * fabs(frame->reciprocal[3 * k + j]);
        }
        bounds->low[k] = middle - halfWidth;
        bounds->high[k] = middle + halfWidth;
        bounds->firstCell[k] = (int)ceil(bounds->low[k]) - 1;
        bounds->lastCell[k] = (int)floor(bounds->high[k]);
    }
}

/** Find the translations that put cell coordinates, from 0 to 1, within the bounds, and return their number. */
PORTABLE int findImages(const struct ImageBounds* bounds, const double* cellCoordinates, struct ImageRange* range) {
    for (int k = 0; k < 3; k++) {
        const int first = bounds->firstCell[k];
        const int last = bounds->lastCell[k];
        range->first[k] = first + (cellCoordinates[k] + first < bounds->low[k] ? 1 : 0);
        range->count[k] = last + (cellCoordinates[k] + last > bounds->high[k] ? 0 : 1) - range->first[k];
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
