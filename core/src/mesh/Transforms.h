#pragma once

// Three-dimensional Fourier transforms of functions of the distance, and of B-splines.

#include <vector>

#include "potmap/core/mesh/MeshPlan.h"

namespace PotMap {

/** The transform of K's near part, cut off at `radius`. */
double transformInside(const PairKernel& kernel, double radius, double k);

/** The transform of all of K. That of the unscreened full range needs k > 0. */
double transform(const PairKernel& kernel, double k);

double transform(const PairKernel& kernel, const Remainder& remainder, double k);

/** The transforms of (1 - r^2/radius^2)^j, cut off at the radius, for j = 0, ..., degree. */
std::vector<double> transformPowers(double radius, int degree, double k);

/** The share of a wave's power that splines move to other wave numbers. `cycles` is its frequency per mesh step. */
double aliasedShare(int order, double cycles);

/** The least-squares factor that undoes two passes of splines at this frequency. */
double sharpeningFactor(int order, double cycles);

/** The next even size, from `least` up, that FFT libraries are fast for. */
double fftSize(double least);

}  // namespace PotMap
