#include "CpuMesh.h"

#include <algorithm>
#include <utility>

#include "Polynomial.h"
#include "potmap/internal/Memory.h"

namespace PotMap {
namespace {

/** Sums of this many terms in single precision err by 2e-6 at worst. */
constexpr int MostRecent = 64;

/** This share of a spectrum's peak is far below the rounding of the transforms. */
constexpr double Faded = 1e-9;

MeshLayout makeLayout(const Index3& size, int order) {
    MeshLayout layout;
    layout.order = order;
    layout.size = size;
    layout.rowLength = (static_cast<std::size_t>(size[0]) + MAX_SPLINE_ORDER + MaxLanes - 1) / MaxLanes * MaxLanes;
    for (int node = 0; node < order; node++) {
        const std::vector<double> coefficients = fitPolynomial(order - 1, 0, 1, [&](double fraction) {
            std::array<double, MAX_SPLINE_ORDER> weights{};
            splineWeights(order, fraction, weights.data());
            return weights[node];
        });
        for (int power = 0; power < order; power++)
            layout.spline[power][node] = static_cast<float>(coefficients[power]);
    }
    return layout;
}

/** The steps between a spectrum's entries, up to where it has faded. A smooth one spares most modes the look-up. */
std::size_t countSteps(const std::vector<double>& values) {
    double largest = 0;
    for (const double value : values)
        largest = std::max(largest, std::abs(value));
    std::size_t count = values.size() - 3;
    while (count > 1 && std::abs(values[count - 1]) < Faded * largest)
        count--;
    return count;
}

/** The cubics between a spectrum's entries. A Coulombic one is to be divided by k^2 in steps of the table. */
std::vector<float> makeTable(const RadialSpectrum& spectrum) {
    const std::vector<double>& values = spectrum.table;
    const double scale = spectrum.isCoulombic ? 1 / (spectrum.step * spectrum.step) : 1;
    std::vector<float> table;
    const std::size_t numSteps = countSteps(values);
    for (std::size_t i = 0; i < numSteps; i++) {
        const auto cubic = [&](double t) {
            return scale * interpolateCubic(t, values[i], values[i + 1], values[i + 2], values[i + 3]);
        };
        for (const double coefficient : fitPolynomial(3, 0, 1, cubic))
            table.push_back(std::abs(coefficient) < 1e-20 ? 0
                                                          : static_cast<float>(coefficient));  // Subnormals are slow.
    }
    return table;
}

}  // namespace

CpuMesh::CpuMesh(const MeshLevel& level, int order, const Loops& loops, Workers& workers,
                 std::optional<int> interpolationOrder)
    : level(level),
      loops(loops),
      workers(workers),
      layout(makeLayout(level.size, order)),
      readLayout(makeLayout(level.size, interpolationOrder.value_or(order))),
      spreader(level, layout, loops, workers),
      fft(layout, workers.size()),
      settled(largeArray<double>(layout.length())),
      table(makeTable(level.spectrum)),
      sharpeningX(level.size[0] / 2 + 1 + MaxLanes),
      scratch(workers.size() * PointRow::MaxCount * layout.rowLength) {
    std::copy_n(level.sharpening[0].begin(), level.size[0] / 2 + 1, sharpeningX.begin());
}

std::size_t CpuMesh::memory() const {
    return spreader.memory() + memoryOf(settled) + fft.memory() + memoryOf(table) + memoryOf(sharpeningX) +
           memoryOf(scratch);
}

void CpuMesh::spread(std::vector<SpreadTarget> others) {
    if (numRecent == MostRecent)
        settle();
    others.push_back({fft.values(), 1});
    spreader.spread(others);
    numRecent++;
}

void CpuMesh::settle() {
    float* const recent = fft.values();
    workers.forEachSlab(level.size[2], [&](int first, int end) {
        for (std::size_t i = first * layout.planeLength(); i < end * layout.planeLength(); i++)
            settled[i] += std::exchange(recent[i], 0.0F);
    });
    numRecent = 0;
    hasSettled = true;
}

void CpuMesh::takeCharge(AlignedArray<float>& target) {
    std::swap_ranges(target.data(), target.data() + layout.length(), fft.values());
}

MeshView CpuMesh::view() {
    hasSettled = true;
    return {settled.data(), {2, 1, 0}, layout.planeLength(), layout.rowLength};
}

void CpuMesh::convolve(const HostSample& sample, double* potential) {
    const Rows reciprocal = reciprocalRows(level, sample.frame);
    convolve(sample, potential, [&](int y, int z, float* modes) { applyKernel(reciprocal, y, z, modes); });
}

void CpuMesh::convolve(const HostSample& sample, double* potential, const Filter& filter) {
    solve(filter);
    interpolate(reciprocalRows(level, sample.frame), sample.grid, potential);
    workers.forEach(level.size[2], [&](std::size_t z, int /*thread*/) {
        std::fill_n(fft.values() + z * layout.planeLength(), layout.planeLength(), 0.0F);
    });
    numRecent = 0;
    hasSettled = false;
}

void CpuMesh::applyKernel(const Rows& reciprocal, int y, int z, float* modes) const {
    const Index3& size = level.size;
    const double stepsPerCycle = 2 * Pi / level.spectrum.step;
    const double scale = determinant(reciprocal.data()) * level.sharpening[1][y] * level.sharpening[2][z];
    ModeRow row{size[0] / 2 + 1,
                {},
                {},
                static_cast<float>(scale),
                sharpeningX.data(),
                table.data(),
                static_cast<int>(table.size() / 4),
                level.spectrum.isCoulombic,
                static_cast<float>(level.spectrum.screening2 / std::pow(level.spectrum.step, 2))};
    for (int k = 0; k < 3; k++) {
        row.step[k] = static_cast<float>(stepsPerCycle * reciprocal[k]);
        row.first[k] = static_cast<float>(stepsPerCycle * (signedFrequency(y, size[1]) * reciprocal[3 + k] +
                                                           signedFrequency(z, size[2]) * reciprocal[6 + k]));
    }
    const double netCharge = modes[0];
    loops.scaleModes(row, modes);
    if (y == 0 && z == 0)
        modes[0] = static_cast<float>(netCharge * scale * level.sharpening[0][0] * level.spectrum.zeroMode);
}

void CpuMesh::solve(const Filter& filter) {
    const Index3& size = level.size;
    PlaneFft::Steps steps;
    steps.load = [&](int z, float* plane) {
        double* const older = &settled[z * layout.planeLength()];
        if (hasSettled)
            for (std::size_t i = 0; i < layout.planeLength(); i++)
                plane[i] = static_cast<float>(plane[i] + std::exchange(older[i], 0.0));
        for (float* row = plane; row != plane + layout.planeLength(); row += layout.rowLength)
            for (int x = 0; x < layout.order - 1; x++)
                row[x] += row[size[0] + x];
    };
    steps.scale = filter;
    steps.finish = [&](float* plane) {
        for (float* row = plane; row != plane + layout.planeLength(); row += layout.rowLength)
            std::copy_n(row, MAX_SPLINE_ORDER, row + size[0]);
    };
    fft.convolve(workers, steps);
}

void CpuMesh::interpolate(const Rows& reciprocal, const Grid& grid, double* potential) {
    // Splines start at a point's own node, so a wider one has its middle further on.
    const double shift = (layout.order - readLayout.order) / 2.0;
    const auto rowAt = [&](int x, int y, int z) {
        const Vector3 point{x * grid.spacing[0], y * grid.spacing[1], z * grid.spacing[2]};
        PointRow row{std::min(PointRow::MaxCount, grid.size[2] - z), {}, {}, potential + grid.index(x, y, z)};
        multiply(reciprocal.data(), point.data(), row.first.data());
        for (int k = 0; k < 3; k++) {
            row.first[k] += shift / level.size[k];
            row.step[k] = reciprocal[3 * k + 2] * grid.spacing[2];
        }
        return row;
    };
    // Unless the frame is rotated, a step along the grid's x is one along the mesh's x alone.
    const bool hasSheets = reciprocal[3] == 0 && reciprocal[6] == 0;
    workers.forEach(grid.size[1], [&](std::size_t index, int thread) {
        const auto y = static_cast<int>(index);
        for (int z = 0; z < grid.size[2]; z += PointRow::MaxCount)
            if (hasSheets)
                loops.interpolateSheet(readLayout, fft.values(), rowAt(0, y, z), grid.size[0],
                                       reciprocal[0] * grid.spacing[0], grid.index(1, 0, 0),
                                       &scratch[thread * PointRow::MaxCount * layout.rowLength]);
            else
                for (int x = 0; x < grid.size[0]; x++)
                    loops.interpolateRow(readLayout, fft.values(), rowAt(x, y, z));
    });
}

}  // namespace PotMap
