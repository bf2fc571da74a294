#include "potmap/host/RealFft.h"

#include <fftw3.h>

#include <mutex>
#include <stdexcept>

#include "potmap/internal/SampleKernel.h"

namespace PotMap {

RealFft::RealFft(const Index3& size)
    : valueArray(static_cast<std::size_t>(size[0]) * size[1] * size[2]),
      modeArray(static_cast<std::size_t>(size[0]) * size[1] * (size[2] / 2 + 1)),
      forwardPlan(makePlan(size, true)),
      backwardPlan(makePlan(size, false)) {}

RealFft::Plan RealFft::makePlan(const Index3& size, bool isForward) {
    const std::scoped_lock lock(fftPlannerMutex());
    auto* complex = reinterpret_cast<fftw_complex*>(modes());
    // Estimating leaves the arrays alone, and gives the same rounding in every run.
    fftw_plan plan = isForward ? fftw_plan_dft_r2c(3, size.data(), values(), complex, FFTW_ESTIMATE)
                               : fftw_plan_dft_c2r(3, size.data(), complex, values(), FFTW_ESTIMATE);
    if (plan == nullptr)
        throw std::runtime_error("FFTW could not plan a transform for the mesh");
    return Plan(plan, [](fftw_plan finished) {
        const std::scoped_lock destroying(fftPlannerMutex());
        fftw_destroy_plan(finished);
    });
}

void RealFft::execute(const Plan& plan) {
    fftw_execute(plan.get());
}

}  // namespace PotMap
