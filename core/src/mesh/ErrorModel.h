#pragma once

#include <map>
#include <tuple>
#include <vector>

#include "potmap/core/mesh/MeshPlan.h"

namespace PotMap {

/** The orders of the splines of one mesh. */
struct Orders {
    int spreading;
    int interpolation;
};

/**
 * Predicts the relative L2 error of a mesh from the power that its splines alias, for the charges of liquid water.
 * Water is the hard case: its charges screen each other, so its potential is weak at long wavelengths, while the
 * aliased noise is not.
 */
class ErrorModel {
public:
    struct Split {
        Remainder remainder;
        double error;
    };

    /**
     * `longestWave` is the longest wavelength that the system can hold, in nm. Sources that do not screen themselves
     * are taken to be uncorrelated.
     */
    ErrorModel(const PairKernel& kernel, double longestWave, bool isSelfScreening);

    /** The remainder of this radius, possibly 0, that leaves the least error on a mesh with this step. */
    Split split(int order, double step, double radius);

    /** The error of carrying the potential of Gaussian charges of width `sigma` on a mesh with this step. */
    double gaussianError(Orders orders, double step, double sigma);

    /** The radius beyond which erfc(r/(sqrt(2) sigma))/r can be left out with at most this error. */
    double screeningRadius(double sigma, double error) const;

private:
    /** Per wave number, the transform of K with a flat top inside a radius, then those of the polynomial's terms. */
    using Basis = std::vector<std::vector<double>>;

    /** Per wave number, the factor that turns a squared transform into its share of the squared relative error. */
    const std::vector<double>& weights(Orders orders, double step);
    const Basis& basis(double radius);

    double structure(double k) const;

    PairKernel kernel;
    bool isSelfScreening;
    std::vector<double> waveNumbers;
    std::vector<double> spectrum;
    double signalPower = 0;
    std::map<std::tuple<int, int, double>, std::vector<double>> weightCache;
    std::map<double, Basis> basisCache;
};

}  // namespace PotMap
