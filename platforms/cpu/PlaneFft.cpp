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
      modeRowLength(((layout.rowLength / MaxLanes + 1) | 1) * MaxLanes),
      bufferLength(modeRowLength * std::max(layout.size[1], layout.size[2])),
      mesh(layout.length()),
      scratch(2 * bufferLength * numThreads) {
    const Index3& size = layout.size;
    // Strides are in the array's own elements.
    const auto realRow = static_cast<std::ptrdiff_t>(layout.rowLength);
    const auto bufferRow = static_cast<std::ptrdiff_t>(modeRowLength / 2);
    const fftwf_iodim64 alongX{size[0], 1, 1};
    const fftwf_iodim64 columns{size[0] / 2 + 1, 1, 1};
    // Estimating leaves the arrays alone, and gives the same rounding in every run.
    const unsigned flags = FFTW_ESTIMATE | FFTW_DESTROY_INPUT;
    const auto planColumns = [&](int count, int sign) {
        const fftwf_iodim64 along{count, bufferRow, bufferRow};
        return fftwf_plan_guru64_dft(1, &along, 1, &columns, asComplex(buffer(0, 0)), asComplex(buffer(0, 1)), sign,
                                     flags);
    };
    const fftwf_iodim64 rowsIn{size[1], realRow, bufferRow};
    const fftwf_iodim64 rowsOut{size[1], bufferRow, realRow};
    const std::scoped_lock lock(fftPlannerMutex());
    forwardX.reset(fftwf_plan_guru64_dft_r2c(1, &alongX, 1, &rowsIn, plane(0), asComplex(buffer(0, 0)), flags));
    forwardY.reset(planColumns(size[1], FFTW_FORWARD));
    forwardZ.reset(planColumns(size[2], FFTW_FORWARD));
    backwardZ.reset(planColumns(size[2], FFTW_BACKWARD));
    backwardY.reset(planColumns(size[1], FFTW_BACKWARD));
    backwardX.reset(fftwf_plan_guru64_dft_c2r(1, &alongX, 1, &rowsOut, asComplex(buffer(0, 0)), plane(0), flags));
    if (!(forwardX && forwardY && forwardZ && backwardZ && backwardY && backwardX))
        throw std::runtime_error("FFTW could not plan a transform for the mesh");
}

void PlaneFft::convolve(Workers& workers, const Steps& steps) {
    const Index3& size = layout.size;
    const auto copyRows = [&](int count, const float* from, std::size_t fromStride, float* to, std::size_t toStride) {
        for (int i = 0; i < count; i++)
            std::copy_n(from + i * fromStride, size[0] + 2, to + i * toStride);
    };
    const auto transform = [](const Plan& plan, float* from, float* to) {
        fftwf_execute_dft(plan.get(), asComplex(from), asComplex(to));
    };
    workers.forEach(size[2], [&](std::size_t z, int thread) {
        steps.load(static_cast<int>(z), plane(z));
        fftwf_execute_dft_r2c(forwardX.get(), plane(z), asComplex(buffer(thread, 0)));
        transform(forwardY, buffer(thread, 0), buffer(thread, 1));
        copyRows(size[1], buffer(thread, 1), modeRowLength, plane(z), layout.rowLength);
    });
    workers.forEach(size[1], [&](std::size_t y, int thread) {
        float* sheet = plane(0) + y * layout.rowLength;
        copyRows(size[2], sheet, layout.planeLength(), buffer(thread, 0), modeRowLength);
        transform(forwardZ, buffer(thread, 0), buffer(thread, 1));
        for (int z = 0; z < size[2]; z++)
            steps.scale(static_cast<int>(y), z, buffer(thread, 1) + z * modeRowLength);
        transform(backwardZ, buffer(thread, 1), buffer(thread, 0));
        copyRows(size[2], buffer(thread, 0), modeRowLength, sheet, layout.planeLength());
    });
    workers.forEach(size[2], [&](std::size_t z, int thread) {
        copyRows(size[1], plane(z), layout.rowLength, buffer(thread, 0), modeRowLength);
        transform(backwardY, buffer(thread, 0), buffer(thread, 1));
        fftwf_execute_dft_c2r(backwardX.get(), asComplex(buffer(thread, 1)), plane(z));
        steps.finish(plane(z));
    });
}

}  // namespace PotMap
