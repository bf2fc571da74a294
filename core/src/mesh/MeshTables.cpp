#include <algorithm>
#include <cmath>
#include <functional>

#include "mesh/MeshCandidate.h"
#include "mesh/Transforms.h"

namespace PotMap {
namespace {

using Shape = MeshCandidate::Shape;

std::vector<double> findSharpening(Orders orders, int size) {
    std::vector<double> factors;
    for (int i = 0; i < size; i++) {
        const double cycles = static_cast<double>(signedFrequency(i, size)) / size;
        const double squared =
            sharpeningFactor(orders.spreading, cycles) * sharpeningFactor(orders.interpolation, cycles);
        // The Nyquist frequency has no sign, so in a triclinic cell it has no one wave vector either.
        factors.push_back(2 * i == size ? 0 : std::sqrt(squared));
    }
    return factors;
}

/** `range` is the largest distance at which the function still has structure, which sets the table's step. */
MeshLevel makeLevel(const MeshRequest& request, const Shape& shape, Orders orders, double range,
                    const std::function<double(double)>& function) {
    MeshLevel level;
    level.window = shape.window;
    for (int k = 0; k < 3; k++) {
        level.size[k] = static_cast<int>(shape.size[k]);
        level.sharpening[k] = findSharpening(orders, level.size[k]);
    }
    RadialSpectrum& spectrum = level.spectrum;
    spectrum.step = 0.5 * std::pow(request.tolerance, 0.25) / range;
    const int count = static_cast<int>(2 * Pi / shape.step / spectrum.step) + 4;
    for (int i = 0; i < count; i++)
        spectrum.table.push_back(function(std::max<double>(std::abs(i - 1), 1e-6) * spectrum.step));
    spectrum.zeroMode = spectrum.table[1];
    return level;
}

/** A level for a part of K that peaks or diverges at k = 0, where it is given `zeroMode`. */
MeshLevel makeCoulombicLevel(const MeshRequest& request, const Shape& shape, Orders orders, double range,
                             const std::function<double(double)>& function, double zeroMode) {
    const double screening2 = request.kernel.screening * request.kernel.screening;
    MeshLevel level =
        makeLevel(request, shape, orders, range, [&](double k) { return (k * k + screening2) * function(k); });
    level.spectrum.isCoulombic = true;
    level.spectrum.screening2 = screening2;
    level.spectrum.zeroMode = zeroMode;
    return level;
}

/** Half of what the coarse level adds to the variance of a charge. */
double widening(const MeshRequest& request, const MeshCandidate& choice) {
    return (std::pow(choice.coarseSigma, 2) - std::pow(request.kernel.smearing, 2)) / 2;
}

MeshLevel makeFineLevel(const MeshRequest& request, const MeshCandidate& choice, const Shape& shape) {
    const PairKernel& kernel = request.kernel;
    const auto remainder = [&](double k) { return transform(kernel, choice.remainder, k); };
    const auto smooth = [&](double k) { return transform(kernel, k) - remainder(k); };
    if (kernel.cutoff > 0)
        return makeLevel(request, shape, choice.orders(), kernel.cutoff, smooth);
    const double screening2 = kernel.screening * kernel.screening;
    if (choice.coarse)
        return makeLevel(request, shape, choice.orders(), shape.range, [&](double k) {
            return -std::expm1(-widening(request, choice) * (k * k + screening2)) * transform(kernel, k) - remainder(k);
        });
    // Without salt, the whole potential then has zero mean over the cell.
    const double zeroMode = (screening2 > 0 ? transform(kernel, 0) : 0) - remainder(0);
    return makeCoulombicLevel(request, shape, choice.orders(), std::max(choice.remainder.radius, 4 * kernel.smearing),
                              smooth, zeroMode);
}

MeshLevel makeCoarseLevel(const MeshRequest& request, const MeshCandidate& choice, const Shape& shape) {
    const double cutoff = shape.range - shape.edge;
    const double kappa = request.kernel.screening;
    // With salt, this share of the wide charge has the same far field as the narrow one.
    const double share = std::exp(-widening(request, choice) * kappa * kappa);
    return makeLevel(request, shape, choice.orders(), shape.range, [&](double k) {
        const double atCutoff = 2 * std::pow(std::sin(k * cutoff / 2), 2) - kappa * std::sin(k * cutoff) / k;
        const double inside = -std::expm1(-kappa * cutoff) + std::exp(-kappa * cutoff) * atCutoff;
        return share * inside * transform(PairKernel{0, choice.coarseSigma, kappa}, k);
    });
}

/** What a window leaves of a periodic sum. */
MeshLevel makeCoarseCell(const MeshRequest& request, const MeshCandidate& choice, const Shape& shape) {
    const PairKernel& kernel = request.kernel;
    const double screening2 = kernel.screening * kernel.screening;
    const auto wide = [&](double k) {
        return std::exp(-widening(request, choice) * (k * k + screening2)) * transform(kernel, k);
    };
    // Without salt, this cancels the mean of the window's part.
    const double zeroMode = screening2 > 0 ? wide(0) : -kernel.excessOver({0, choice.coarseSigma});
    return makeCoulombicLevel(request, shape, choice.coarseOrders(request), 4 * choice.coarseSigma, wide, zeroMode);
}

}  // namespace

std::vector<MeshPlan> tabulate(const MeshRequest& request, const MeshCandidate& choice) {
    MeshPlan plan{choice.order, choice.remainder, {}, choice.coarse && !choice.isSplitCell()};
    if (choice.fine)
        plan.levels.push_back(makeFineLevel(request, choice, *choice.fine));
    if (choice.coarse && choice.isSplitCell()) {
        const Orders orders = choice.coarseOrders(request);
        MeshPlan cell;
        cell.order = orders.spreading;
        cell.levels.push_back(makeCoarseCell(request, choice, *choice.coarse));
        if (orders.interpolation != orders.spreading)
            cell.interpolationOrder = orders.interpolation;
        return {plan, cell};
    }
    if (choice.coarse)
        plan.levels.push_back(makeCoarseLevel(request, choice, *choice.coarse));
    return {plan};
}

}  // namespace PotMap
