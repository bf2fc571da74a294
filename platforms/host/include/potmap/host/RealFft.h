#pragma once

#include <complex>
#include <memory>
#include <vector>

#include "potmap/core/Geometry.h"

namespace PotMap {

/** An array of float or double, its half spectrum, and FFTW's unnormalised transforms between them. */
template <class Real>
class RealFft {
public:
    explicit RealFft(const Index3& size);

    /** Indexed [x][y][z]; it starts at zero. */
    Real* values() { return valueArray.data(); }
    /** Indexed [x][y][z] with z up to size[2] / 2. */
    std::complex<Real>* modes() { return modeArray.data(); }
    std::size_t memory() const { return sizeof(Real) * (valueArray.size() + 2 * modeArray.size()); }

    void forward() { execute(forwardPlan); }
    /** This destroys the modes. */
    void backward() { execute(backwardPlan); }

private:
    using Plan = std::unique_ptr<void, void (*)(void*)>;
    Plan makePlan(const Index3& size, bool isForward);
    static void execute(const Plan& plan);

    std::vector<Real> valueArray;
    std::vector<std::complex<Real>> modeArray;
    Plan forwardPlan;
    Plan backwardPlan;
};

}  // namespace PotMap
