#pragma once

/** A point charge gives nothing to a grid point closer than 5e-5 nm. */
#define COINCIDENT_DISTANCE_SQUARED 2.5e-9

/**
 * K(r) in 1/nm, from r^2. `inverseCutoff2` is 1/rc^2, or 0 for the full range. `beta` is 1/(sqrt(2) sigma), or 0 for
 * a point charge.
 */
PORTABLE_REAL real pairKernel(real r2, real inverseCutoff2, real beta) {
    const real taper = 1 - r2 * inverseCutoff2;
    if (taper <= 0)
        return 0;
    if (beta == 0)
        return r2 < (real)COINCIDENT_DISTANCE_SQUARED ? 0 : taper * taper * inverseRoot(r2);
    const real x2 = beta * beta * r2;
    if (x2 < (real)1e-8)
        return taper * taper * beta * (real)1.1283791670955126 * (1 - x2 / 3);  // erf's series; 2/sqrt(pi)
    const real inverse = inverseRoot(r2);
    return taper * taper * erf(beta * r2 * inverse) * inverse;
}
