#pragma once

// The potential and field at a site, as a plain Ewald sum. Nothing here includes or calls the product.

#include <complex>
#include <vector>

#include "Oracle.h"

namespace Testing {

/** In kJ/mol/e and kJ/mol/nm/e. */
struct SiteValues {
    double potential = 0;
    Vec3 field;
};

/** Good to about 1e-11. */
class SiteOracle {
public:
    explicit SiteOracle(Frame given);

    /** The nearest image of each excluded source, and any image within 5e-5 nm, is left out. */
    SiteValues at(const Vec3& site, const std::vector<int>& excluded) const;

    /** The shortest of the vectors that differ from `d` by box vectors. */
    Vec3 nearestImage(const Vec3& d) const;

private:
    struct Wave {
        Vec3 k;
        std::complex<double> amplitude;
    };

    Vec3 wrapped(const Vec3& d) const;
    void addImage(const Vec3& d, double charge, bool isLeftOut, SiteValues& sum) const;

    Frame frame;
    double alpha = 0;
    double cutoff = 0;
    double background = 0;
    std::vector<Vec3> translations{Vec3()};
    std::vector<Wave> waves;
};

}  // namespace Testing
