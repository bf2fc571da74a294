#include "PlaneFft.h"

#include <fftw3.h>

#include <algorithm>
#include <mutex>
#include <stdexcept>

#include "potmap/internal/SampleKernel.h"

namespace PotMap {
namespace {

fftwf_complex* asComplex(float* values) {
    return reinterpret_cast<fftwf_complex*>(values);
}

}  // namespace

void PlaneFft::DestroyPlan::operator()(fftwf_plan_s* plan) const {
    const std::scoped_lock lock(fftPlannerMutex());
    fftwf_destroy_plan(plan);
}

PlaneFft::PlaneFft(const MeshLayout& layout, int numThreads)
    : layout(layout),
      modeRowLength(layout.rowLength + 2 * MaxLanes),
      bufferLength(modeRowLength * std::max(layout.size[1], layout.size[2])),
      mesh(layout.planeLength() * layout.size[2] / MaxLanes),
      scratch(numThreads * bufferLength / MaxLanes) {
    const Index3& size = layout.size;
    // Strides are in the array's own elements.
    const auto realRow = static_cast<std::ptrdiff_t>(layout.rowLength);
    const std::ptrdiff_t meshRow = realRow / 2;
    const std::ptrdiff_t meshPlane = meshRow * size[1];
    const auto bufferRow = static_cast<std::ptrdiff_t>(modeRowLength / 2);
    const fftwf_iodim64 alongX{size[0], 1, 1};
    const fftwf_iodim64 columns{size[0] / 2 + 1, 1, 1};
    // Estimating leaves the arrays alone, and gives the same rounding in every run.
    const unsigned flags = FFTW_ESTIMATE | FFTW_DESTROY_INPUT;
    const auto planColumns = [&](const fftwf_iodim64& along, float* from, float* to, int sign) {
        return fftwf_plan_guru64_dft(1, &along, 1, &columns, asComplex(from), asComplex(to), sign, flags);
    };
    const fftwf_iodim64 rowsIn{size[1], realRow, bufferRow};
    const fftwf_iodim64 rowsOut{size[1], bufferRow, realRow};
    const std::scoped_lock lock(fftPlannerMutex());
    forwardX.reset(fftwf_plan_guru64_dft_r2c(1, &alongX, 1, &rowsIn, plane(0), asComplex(buffer(0)), flags));
    forwardY.reset(planColumns({size[1], bufferRow, meshRow}, buffer(0), plane(0), FFTW_FORWARD));
    forwardZ.reset(planColumns({size[2], meshPlane, bufferRow}, plane(0), buffer(0), FFTW_FORWARD));
    backwardZ.reset(planColumns({size[2], bufferRow, meshPlane}, buffer(0), plane(0), FFTW_BACKWARD));
    backwardY.reset(planColumns({size[1], meshRow, bufferRow}, plane(0), buffer(0), FFTW_BACKWARD));
    backwardX.reset(fftwf_plan_guru64_dft_c2r(1, &alongX, 1, &rowsOut, asComplex(buffer(0)), plane(0), flags));
    if (!(forwardX && forwardY && forwardZ && backwardZ && backwardY && backwardX))
        throw std::runtime_error("FFTW could not plan a transform for the mesh");
}

void PlaneFft::convolve(Workers& workers, const Steps& steps) {
    workers.forEach(layout.size[2], [&](std::size_t z, int thread) {
        fftwf_complex* modes = asComplex(buffer(thread));
        steps.load(static_cast<int>(z), plane(z));
        fftwf_execute_dft_r2c(forwardX.get(), plane(z), modes);
        fftwf_execute_dft(forwardY.get(), modes, asComplex(plane(z)));
    });
    workers.forEach(layout.size[1], [&](std::size_t y, int thread) {
        fftwf_complex* sheet = asComplex(plane(0) + y * layout.rowLength);
        float* modes = buffer(thread);
        fftwf_execute_dft(forwardZ.get(), sheet, asComplex(modes));
        for (int z = 0; z < layout.size[2]; z++)
            steps.scale(static_cast<int>(y), z, modes + z * modeRowLength);
        fftwf_execute_dft(backwardZ.get(), asComplex(modes), sheet);
    });
    workers.forEach(layout.size[2], [&](std::size_t z, int thread) {
        fftwf_complex* modes = asComplex(buffer(thread));
        fftwf_execute_dft(backwardY.get(), asComplex(plane(z)), modes);
        fftwf_execute_dft_c2r(backwardX.get(), modes, plane(z));
        steps.finish(plane(z));
    });
}

}  // namespace PotMap
