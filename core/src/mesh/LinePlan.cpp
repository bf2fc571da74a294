#include "potmap/core/mesh/LinePlan.h"

#include <algorithm>
#include <stdexcept>

#include "mesh/Transforms.h"
#include "potmap/core/Text.h"

namespace PotMap {
namespace {

/** The tolerance for which the next two are chosen. The errors of cubic splines go with the step's fourth power. */
constexpr double UsualTolerance = 1e-3;
/** Nodes per shortest length of K. This leaves a few hundredths of the tolerance, which a line can well afford. */
constexpr double NodesPerLength = 8;
/** What the cutoff adds to the transform has faded at this many radians per cutoff. */
constexpr double LastWave = 200;

/** A cutoff or a Debye length counts as a feature this many times shorter. */
constexpr double FeaturesPerRange = 10;
/** Charges this much narrower than the cutoff have a transform that is still Coulombic at the last wave. */
constexpr double NarrowBesideCutoff = 20;

constexpr double MaxNodes = 1 << 26;

RadialSpectrum tabulate(const PairKernel& kernel, double refinement) {
    RadialSpectrum spectrum;
    spectrum.isCoulombic = kernel.smearing < kernel.cutoff / NarrowBesideCutoff;
    spectrum.step = 0.05 / (kernel.cutoff * refinement);
    spectrum.zeroMode = transform(kernel, 0);
    const PairKernel fullRange{0, kernel.smearing};
    const int count = static_cast<int>(LastWave * refinement / kernel.cutoff / spectrum.step);
    for (int i = 0; i < count; i++) {
        const double k = std::max<double>(std::abs(i - 1), 1e-6) * spectrum.step;
        spectrum.table.push_back(spectrum.isCoulombic ? k * k * (transform(kernel, k) - transform(fullRange, k))
                                                      : transform(kernel, k));
    }
    return spectrum;
}

}  // namespace

double LinePlan::spectrum(double k) const {
    if (kernel.isDensity)
        return transform(kernel, k);
    const double widening = (meshSmearing * meshSmearing - kernel.smearing * kernel.smearing) / 2;
    if (k == 0) {
        // Without a cutoff or salt, the potential has zero mean.
        const double whole = kernel.cutoff > 0 ? table.zeroMode : kernel.screening > 0 ? transform(kernel, 0) : 0;
        return whole - 4 * Pi * widening;
    }
    const double coulomb = transform(PairKernel{0, kernel.smearing}, k);
    const double whole = kernel.cutoff > 0 ? table(k * k) + (table.isCoulombic ? coulomb : 0) : transform(kernel, k);
    return whole + std::expm1(-widening * k * k) * coulomb;
}

Line LinePlan::in(const SampleGeometry& geometry) const {
    return {geometry.box[axis][axis], geometry.grid.spacing[axis], kernel.smearing, meshSmearing, numNodes,
            geometry.grid.size[axis]};
}

LinePlan planLine(const PairKernel& kernel, double tolerance, int axis, const Box& box) {
    const double period = box[axis][axis];
    double feature = period / FeaturesPerRange;
    if (kernel.cutoff > 0 && !kernel.isDensity)
        feature = std::min(feature, kernel.cutoff / FeaturesPerRange);
    if (kernel.screening > 0)
        feature = std::min(feature, 1 / (kernel.screening * FeaturesPerRange));

    LinePlan plan;
    plan.axis = axis;
    plan.kernel = kernel;
    // A Coulombic table, which this width is then sure to have, leaves the short waves to the formula.
    const double narrowest = std::min(NarrowestLineCharge, feature * FeaturesPerRange / (2 * NarrowBesideCutoff));
    plan.meshSmearing = kernel.isDensity ? kernel.smearing : std::max(kernel.smearing, narrowest);
    const double refinement = std::pow(UsualTolerance / std::min(tolerance, UsualTolerance), 0.25);
    const double least = period * NodesPerLength * refinement / std::min(plan.meshSmearing, feature);
    if (!(least <= MaxNodes))
        throw std::invalid_argument(text("the plane average would need ", least, " nodes, and the limit is ", MaxNodes,
                                         "; raise the smearing or the cutoff"));
    plan.numNodes = 1 << static_cast<int>(std::ceil(std::log2(least)));
    for (int i = 0; i < plan.numNodes / 2; i++)
        plan.sharpening.push_back(sharpeningFactor(LINE_ORDER, static_cast<double>(i) / plan.numNodes));
    plan.sharpening.push_back(0);
    if (kernel.cutoff > 0 && !kernel.isDensity)
        plan.table = tabulate(kernel, refinement);
    return plan;
}

void checkPlane(int axis, const Box& box) {
    for (int row = axis + 1; row < 3; row++)
        if (std::abs(box[row][axis]) > 1e-7 * box[axis][axis])
            throw std::invalid_argument(text("setPlaneAverage: box vector ", "abc"[row], " leans along ", "xyz"[axis],
                                             ", so the planes across that axis are not the box's own; average across "
                                             "z, or use a rectangular box"));
}

}  // namespace PotMap
