#pragma once

#define MAX_SPLINE_ORDER 8

/**
 * The B-spline weights of the mesh nodes floor(u), ..., floor(u) + order - 1 for a point with mesh coordinate u.
 * Spreading and interpolation both use them, so their common shift of order/2 - 1 nodes cancels.
 */
PORTABLE_REAL void splineWeights(int order, real fraction, real* weights) {
    weights[0] = 1;
    for (int degree = 1; degree < order; degree++) {
        const real scale = (real)1 / (real)degree;
        weights[degree] = scale * fraction * weights[degree - 1];
        for (int i = degree - 1; i > 0; i--)
            weights[i] =
                scale * ((fraction + (real)(degree - i)) * weights[i - 1] + ((real)(i + 1) - fraction) * weights[i]);
        weights[0] *= scale * (1 - fraction);
    }
}

/** The first node, in [0, size), and the weights for a position given in periods of a mesh axis. */
PORTABLE_REAL int locateOnMesh(int order, int size, real periods, real* weights) {
    const real coordinate = (periods - floor(periods)) * (real)size;
    const int node = (int)coordinate;
    splineWeights(order, coordinate - (real)node, weights);
    return node < size ? node : 0;
}

/** The frequency, positive or negative, that an index of a discrete Fourier transform stands for. */
PORTABLE int signedFrequency(int index, int size) {
    return 2 * index > size ? index - size : index;
}

/** k^2 of the wave with these frequencies on a mesh whose reciprocal vectors are the rows of a matrix. */
PORTABLE_REAL real squaredWaveNumber(const real* reciprocal, int x, int y, int z) {
    real sum = 0;
    for (int k = 0; k < 3; k++) {
        const real component = (real)x * reciprocal[k] + (real)y * reciprocal[3 + k] + (real)z * reciprocal[6 + k];
        sum += component * component;
    }
    return (real)39.47841760435743 * sum;  // (2 pi)^2
}

PORTABLE_REAL real determinant(const real* m) {
    return m[0] * (m[4] * m[8] - m[5] * m[7]) - m[1] * (m[3] * m[8] - m[5] * m[6]) + m[2] * (m[3] * m[7] - m[4] * m[6]);
}

/** The cubic through four evenly spaced values, between the second and the third. */
PORTABLE_REAL real interpolateCubic(real t, real before, real first, real second, real after) {
    const real inner = t * (t - 1);
    return (inner * ((t + 1) * after - (t - 2) * before)) * ((real)1 / 6) +
           (t + 1) * (t - 2) * ((t - 1) * first - t * second) * (real)0.5;
}
