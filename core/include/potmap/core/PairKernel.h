#pragma once

#include "potmap/core/Portable.h"

namespace PotMap {

/** The parameters of K(r), what a unit strength gives at a distance. */
struct PairKernel {
    double cutoff = 0;     ///< in nm; 0 for the full range
    double smearing = 0;   ///< sigma, in nm
    double screening = 0;  ///< one over the Debye length, in 1/nm; only with the full range
    /** Whether K is exp(-r^2/(2 sigma^2)) instead of a potential. Its cutoff is where that no longer matters. */
    bool isDensity = false;

    double beta() const { return smearing > 0 ? std::sqrt(0.5) / smearing : 0; }

    /**
     * The t in the factor (1 - t r^2)^2 of pairKernel(). With salt that factor stands for cosh(r/lambda), the part of
     * exp(-r/lambda) that makes a cusp. So the same loops serve, and the mesh carries the smooth difference.
     */
    double taper() const { return cutoff > 0 ? 1 / (cutoff * cutoff) : -screening * screening / 4; }

    double operator()(double r2) const {
        if (isDensity)
            return r2 < cutoff * cutoff ? nearPart(r2) : 0;
        return screening > 0 ? screenedKernel(r2, beta(), screening) : pairKernel(r2, taper(), beta());
    }

    /** The kernel of a Gaussian charge with this sigma of its own. For a density, also multiply by `peakOf`. */
    PairKernel widenedBy(double width) const {
        const double sigma = std::hypot(smearing, width);
        return {isDensity ? cutoff * (sigma / smearing) : cutoff, sigma, screening, isDensity};
    }
    double peakOf(const PairKernel& wide) const { return isDensity ? std::pow(smearing / wide.smearing, 3) : 1; }

    /** The share of a wider charge that has the same far field as this one. It is below 1 only with salt. */
    double shareOf(const PairKernel& wide) const {
        return std::exp((smearing * smearing - wide.smearing * wide.smearing) / 2 * screening * screening);
    }
    /** Without salt, the integral over all space of this potential less that of a wider charge. */
    double excessOver(const PairKernel& wide) const {
        return 6.283185307179586 * (wide.smearing * wide.smearing - smearing * smearing);
    }

    /** What a Remainder is taken from: K itself, unless there is salt. */
    double nearPart(double r2) const { return nearKernel(isDensity, r2, taper(), beta(), screening); }
};

}  // namespace PotMap
