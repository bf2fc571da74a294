#pragma once

#include <complex>
#include <memory>
#include <vector>

#include "potmap/core/Geometry.h"

struct fftw_plan_s;

namespace PotMap {

/** An array of doubles, its half spectrum, and FFTW's unnormalised transforms between them. */
class RealFft {
public:
    explicit RealFft(const Index3& size);

    /** Indexed [x][y][z]; it starts at zero. */
    double* values() { return valueArray.data(); }
    /** Indexed [x][y][z] with z up to size[2] / 2. */
    std::complex<double>* modes() { return modeArray.data(); }
    std::size_t memory() const { return sizeof(double) * (valueArray.size() + 2 * modeArray.size()); }

    void forward() { execute(forwardPlan); }
    /** This destroys the modes. */
    void backward() { execute(backwardPlan); }

private:
    using Plan = std::unique_ptr<fftw_plan_s, void (*)(fftw_plan_s*)>;
    Plan makePlan(const Index3& size, bool isForward);
    static void execute(const Plan& plan);

    std::vector<double> valueArray;
    std::vector<std::complex<double>> modeArray;
    Plan forwardPlan;
    Plan backwardPlan;
};

}  // namespace PotMap
