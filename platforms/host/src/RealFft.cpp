#include "potmap/host/RealFft.h"

#include <fftw3.h>

#include <mutex>
#include <stdexcept>
#include <type_traits>

#include "potmap/internal/SampleKernel.h"

namespace PotMap {

template <class Real>
RealFft<Real>::RealFft(const Index3& size)
    : valueArray(static_cast<std::size_t>(size[0]) * size[1] * size[2]),
      modeArray(static_cast<std::size_t>(size[0]) * size[1] * (size[2] / 2 + 1)),
      forwardPlan(makePlan(size, true)),
      backwardPlan(makePlan(size, false)) {}

template <class Real>
typename RealFft<Real>::Plan RealFft<Real>::makePlan(const Index3& size, bool isForward) {
    const std::scoped_lock lock(fftPlannerMutex());
    void* plan = nullptr;
    // Estimating leaves the arrays alone, and gives the same rounding in every run.
    if constexpr (std::is_same_v<Real, double>) {
        auto* complex = reinterpret_cast<fftw_complex*>(modes());
        plan = isForward ? fftw_plan_dft_r2c(3, size.data(), values(), complex, FFTW_ESTIMATE)
                         : fftw_plan_dft_c2r(3, size.data(), complex, values(), FFTW_ESTIMATE);
    } else {
        auto* complex = reinterpret_cast<fftwf_complex*>(modes());
        plan = isForward ? fftwf_plan_dft_r2c(3, size.data(), values(), complex, FFTW_ESTIMATE)
                         : fftwf_plan_dft_c2r(3, size.data(), complex, values(), FFTW_ESTIMATE);
    }
    if (plan == nullptr)
        throw std::runtime_error("FFTW could not plan a transform for the mesh");
    return Plan(plan, [](void* finished) {
        const std::scoped_lock destroying(fftPlannerMutex());
        if constexpr (std::is_same_v<Real, double>)
            fftw_destroy_plan(static_cast<fftw_plan>(finished));
        else
            fftwf_destroy_plan(static_cast<fftwf_plan>(finished));
    });
}

template <class Real>
void RealFft<Real>::execute(const Plan& plan) {
    if constexpr (std::is_same_v<Real, double>)
        fftw_execute(static_cast<fftw_plan>(plan.get()));
    else
        fftwf_execute(static_cast<fftwf_plan>(plan.get()));
}

template class RealFft<float>;
template class RealFft<double>;

}  // namespace PotMap
