#include "potmap/host/LineSolver.h"

#include <algorithm>

namespace PotMap {
namespace {

/** A Gaussian charge has no waves shorter than this many radians per width. */
constexpr double LastWave = 9;

}  // namespace

void LineSolver::solve(const SampleGeometry& geometry, const double* row, double* values) {
    const Line line = plan.in(geometry);
    const double inverseVolume = 1 / volume(geometry.box);
    const bool hasCutoff = !plan.table.table.empty();
    const bool isGaussian = !hasCutoff && (plan.kernel.screening == 0 || line.meshSmearing == line.smearing);
    std::copy_n(row, line.numNodes, fft.values());
    fft.forward();
    for (int i = 0; i <= line.numNodes / 2; i++) {
        const double k = 2 * std::acos(-1.0) * i / line.period;
        const bool hasFaded = isGaussian && k * line.meshSmearing > LastWave;
        fft.modes()[i] *= hasFaded ? 0 : inverseVolume * plan.sharpening[i] * plan.spectrum(k);
    }
    fft.backward();
    for (int point = 0; point < line.numPoints; point++) {
        std::array<double, LINE_ORDER> weights{};
        const int first = locateOnMesh(LINE_ORDER, line.numNodes, point * line.spacing / line.period, weights.data());
        values[point] += row[line.numNodes + point] * line.period * inverseVolume;
        for (int i = 0; i < LINE_ORDER; i++)
            values[point] += weights[i] * fft.values()[(first + i) % line.numNodes];
    }
}

}  // namespace PotMap
