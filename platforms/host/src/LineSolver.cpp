#include "potmap/host/LineSolver.h"

#include <algorithm>

namespace PotMap {
namespace {

/** A Gaussian charge has no waves shorter than this many radians per width. */
constexpr double LastWave = 9;
/** A grid that stretches with the box keeps its spacing, in periods, within this share. */
constexpr double Rounding = 1e-14;

}  // namespace

LineSolver::LineSolver(const LinePlan& plan) : plan(plan), fft({1, 1, plan.numNodes}) {}

std::size_t LineSolver::memory() const {
    return fft.memory() + sizeof(double) * factors.capacity() + sizeof(Point) * points.capacity();
}

void LineSolver::findFactors(const Line& line) {
    const bool hasCutoff = !plan.table.table.empty();
    const bool isGaussian = !hasCutoff && (plan.kernel.screening == 0 || line.meshSmearing == line.smearing);
    factors.clear();
    for (int i = 0; i <= line.numNodes / 2; i++) {
        const double k = 2 * Pi * i / line.period;
        if (isGaussian && k * line.meshSmearing > LastWave)
            break;
        factors.push_back(plan.sharpening[i] * plan.spectrum(k));
    }
    period = line.period;
}

void LineSolver::locatePoints(const Line& line) {
    points.resize(line.numPoints);
    spacing = line.spacing / line.period;
    for (int i = 0; i < line.numPoints; i++)
        points[i].firstNode = locateOnMesh(LINE_ORDER, line.numNodes, i * spacing, points[i].weights.data());
}

void LineSolver::solve(const SampleGeometry& geometry, const double* row, double* values) {
    const Line line = plan.in(geometry);
    if (line.period != period)
        findFactors(line);
    if (points.empty() || std::abs(line.spacing / line.period - spacing) > Rounding * spacing)
        locatePoints(line);

    std::copy_n(row, line.numNodes, fft.values());
    fft.forward();
    std::complex<double>* const modes = fft.modes();
    for (std::size_t i = 0; i < factors.size(); i++)
        modes[i] *= factors[i];
    std::fill(modes + factors.size(), modes + line.numNodes / 2 + 1, 0);
    fft.backward();

    const double inverseVolume = 1 / volume(geometry.box);
    const int mask = line.numNodes - 1;  // The number of nodes is a power of two.
    for (int point = 0; point < line.numPoints; point++) {
        double sum = row[line.numNodes + point] * line.period;
        for (int i = 0; i < LINE_ORDER; i++)
            sum += points[point].weights[i] * fft.values()[(points[point].firstNode + i) & mask];
        values[point] += sum * inverseVolume;
    }
}

}  // namespace PotMap
