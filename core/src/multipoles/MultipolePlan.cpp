#include "potmap/core/multipoles/MultipolePlan.h"

#include <algorithm>

namespace PotMap {
namespace {

/** The model of a mesh's errors is for charges. AMOEBA's water aliases about this many times more. */
constexpr double AliasingFactor = 10;
/** A narrower Gaussian would need too fine a mesh (nm). */
constexpr double NarrowestCarried = 0.07;
/** In its place the mesh carries one of this many grid steps, up to the next width (nm). */
constexpr double StepsPerSigma = 1.5;
constexpr double WidestCarried = 0.25;
/** The remainder ends where its Gaussian is this share of the tolerance. */
constexpr double TailShare = 0.1;
/** A cubic spline's second derivative errs with the square of the step. At this tolerance, that equals a charge's. */
constexpr double EvenLineTolerance = 0.016;

}  // namespace

MeshPlan planMultipoleMesh(MeshRequest request) {
    const PairKernel kernel = request.kernel;
    request.tolerance /= AliasingFactor;
    request.isDifferentiated = true;
    if (kernel.isDensity) {
        request.kernel = densityKernel(kernel.smearing, request.tolerance);
    } else if (kernel.smearing < NarrowestCarried) {
        const Vector3& step = request.layout.first.grid.spacing;
        request.kernel.smearing =
            std::clamp(StepsPerSigma * std::cbrt(step[0] * step[1] * step[2]), NarrowestCarried, WidestCarried);
    }
    const PairKernel& carried = request.kernel;
    MeshPlan plan = planMesh(request);
    plan.carried = carried;
    if (carried.smearing == kernel.smearing)
        return plan;
    plan.remainder.radius = carried.smearing * std::sqrt(-2 * std::log(TailShare * request.tolerance));
    for (MeshLevel& level : plan.levels) {
        for (double& value : level.spectrum.table)
            value *= kernel.shareOf(carried);
        level.spectrum.zeroMode *= kernel.shareOf(carried);
        // Without salt, the whole potential has zero mean over the cell.
        if (!level.window && kernel.screening == 0)
            level.spectrum.zeroMode -= kernel.excessOver(carried);
    }
    return plan;
}

LinePlan planMultipoleLine(const PairKernel& kernel, double tolerance, int axis, const Box& box) {
    return planLine(kernel, tolerance * std::min(1.0, tolerance / EvenLineTolerance), axis, box);
}

}  // namespace PotMap
