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

/** PairKernel::nearPart(). With salt the mesh gives -`screening` at a point charge itself, which this cancels. */
PORTABLE_REAL real nearKernel(int isDensity, real r2, real taper, real beta, real screening) {
    if (isDensity)
        return exp(-beta * beta * r2);
    return screening > 0 && beta == 0 && r2 < (real)COINCIDENT_DISTANCE_SQUARED ? screening
                                                                                : pairKernel(r2, taper, beta);
}

/** K(r) of a point or Gaussian charge in a salt solution. `kappa` is one over the Debye length. */
PORTABLE double screenedKernel(double r2, double beta, double kappa) {
    const double r = sqrt(r2);
    if (beta == 0)
        return r2 < COINCIDENT_DISTANCE_SQUARED ? 0 : exp(-kappa * r) / r;
    const double a = kappa / (2 * beta);
    const double x = beta * r;
    if (x < 1e-5)
        return beta * 1.1283791670955126 - kappa * exp(a * a) * erfc(a);  // 2/sqrt(pi)
    // Beyond 25, erfc underflows while the exponential overflows.
    const double growing = a + x < 25 ? exp(a * a + kappa * r) * erfc(a + x) : 0;
    return (exp(a * a - kappa * r) * erfc(a - x) - growing) / (2 * r);
}
