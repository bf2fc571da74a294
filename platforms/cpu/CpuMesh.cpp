#include "CpuMesh.h"

#include <algorithm>

#include "Polynomial.h"
#include "SourceBins.h"
#include "potmap/internal/Memory.h"

namespace PotMap {
namespace {

constexpr int RowsPerBand = 4;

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
            layout.spline[power][node] = coefficients[power];
    }
    return layout;
}

/** The cubics between a spectrum's entries. A Coulombic one is to be divided by k^2 in steps of the table. */
std::vector<float> makeTable(const RadialSpectrum& spectrum) {
    const std::vector<double>& values = spectrum.table;
    const double scale = spectrum.isCoulombic ? 1 / (spectrum.step * spectrum.step) : 1;
    std::vector<float> table;
    for (std::size_t i = 0; i + 3 < values.size(); i++) {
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

CpuMesh::CpuMesh(const MeshLevel& level, int order, const Loops& loops, Workers& workers)
    : level(level),
      loops(loops),
      workers(workers),
      layout(makeLayout(level.size, order)),
      density(largeArray<double>(layout.planeLength() * level.size[2])),
      fft(layout, workers.size()),
      table(makeTable(level.spectrum)),
      sharpeningX(level.size[0] / 2 + 1 + MaxLanes),
      scratch(workers.size() * PointRow::MaxCount * layout.rowLength),
      numBands((level.size[1] + RowsPerBand - 1) / RowsPerBand) {
    std::copy_n(level.sharpening[0].begin(), level.size[0] / 2 + 1, sharpeningX.begin());
}

std::size_t CpuMesh::memory() const {
    return memoryOf(density) + fft.memory() + memoryOf(table) + memoryOf(sharpeningX) + memoryOf(scratch) +
           memoryOf(sources) + memoryOf(starts) + memoryOf(unsorted) + memoryOf(keys);
}

void CpuMesh::bin(const HostSample& sample) {
    const auto& window = level.window;
    const std::vector<Source>& all = window ? sample.images : sample.inCell;
    const Index3 size = level.size;
    Vector3 nodesPerUnit;
    for (int k = 0; k < 3; k++)
        nodesPerUnit[k] = size[k] / (window ? window->period[k] : 1);
    const std::uint32_t numKeys = size[2] * numBands;
    unsorted.resize(all.size());
    sources.resize(all.size());
    keys.resize(all.size());
    for (std::size_t i = 0; i < all.size(); i++) {
        keys[i] = numKeys;
        if (window && !window->region.contains(all[i].position))
            continue;
        MeshSource& source = unsorted[i];
        for (int k = 0; k < 3; k++) {
            // A window's region is within one period of the origin.
            const double coordinate = all[i].position[k] * nodesPerUnit[k] + size[k];
            const int node = static_cast<int>(coordinate);
            source.node[k] = node - (node >= size[k] ? size[k] : 0) - (node >= 2 * size[k] ? size[k] : 0);
            source.fraction[k] = static_cast<float>(coordinate - node);
        }
        source.charge = all[i].charge;
        keys[i] = source.node[2] * numBands + source.node[1] / RowsPerBand;
    }
    sortByKey(keys, numKeys, starts, [&](std::uint32_t i, std::uint32_t rank) { sources[rank] = unsorted[i]; });
}

void CpuMesh::spread(const CpuMesh& binned, double factor) {
    // A thread owns a slab of planes. Wherever the slabs are cut, each plane gets its sources in the same order.
    const int numPlanes = level.size[2];
    workers.forEachSlab(numPlanes, [&](int first, int end) {
        for (int plane = first - layout.order + 1; plane < end; plane++) {
            const std::size_t key = static_cast<std::size_t>(plane < 0 ? plane + numPlanes : plane) * numBands;
            if (const std::size_t count = binned.starts[key + numBands] - binned.starts[key]; count > 0)
                loops.spread(layout, &binned.sources[binned.starts[key]], count, factor, plane, first, end,
                             density.data());
        }
    });
}

void CpuMesh::convolve(const HostSample& sample, double* potential) {
    const Rows reciprocal = reciprocalRows(level, sample.frame);
    convolve(sample, potential, [&](int y, int z, float* modes) { applyKernel(reciprocal, y, z, modes); });
}

void CpuMesh::convolve(const HostSample& sample, double* potential, const Filter& filter) {
    solve(filter);
    interpolate(reciprocalRows(level, sample.frame), sample.grid, potential);
}

void CpuMesh::applyKernel(const Rows& reciprocal, int y, int z, float* modes) const {
    const Index3& size = level.size;
    const double stepsPerCycle = 2 * std::acos(-1.0) / level.spectrum.step;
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
        double* charge = &density[z * layout.planeLength()];
        for (double* row = charge; row != charge + layout.planeLength(); row += layout.rowLength)
            for (int x = 0; x < layout.order - 1; x++)
                row[x] += row[size[0] + x];
        loops.drain(charge, plane, layout.planeLength());
    };
    steps.scale = filter;
    steps.finish = [&](float* plane) {
        for (float* row = plane; row != plane + layout.planeLength(); row += layout.rowLength)
            std::copy_n(row, MAX_SPLINE_ORDER, row + size[0]);
    };
    fft.convolve(workers, steps);
}

void CpuMesh::interpolate(const Rows& reciprocal, const Grid& grid, double* potential) {
    const auto rowAt = [&](int x, int y, int z) {
        const Vector3 point{x * grid.spacing[0], y * grid.spacing[1], z * grid.spacing[2]};
        PointRow row{std::min(PointRow::MaxCount, grid.size[2] - z), {}, {}, potential + grid.index(x, y, z)};
        multiply(reciprocal.data(), point.data(), row.first.data());
        for (int k = 0; k < 3; k++)
            row.step[k] = reciprocal[3 * k + 2] * grid.spacing[2];
        return row;
    };
    // Unless the frame is rotated, a step along the grid's x is one along the mesh's x alone.
    const bool hasSheets = reciprocal[3] == 0 && reciprocal[6] == 0;
    workers.forEach(grid.size[1], [&](std::size_t index, int thread) {
        const auto y = static_cast<int>(index);
        for (int z = 0; z < grid.size[2]; z += PointRow::MaxCount)
            if (hasSheets)
                loops.interpolateSheet(layout, fft.values(), rowAt(0, y, z), grid.size[0],
                                       reciprocal[0] * grid.spacing[0], grid.index(1, 0, 0),
                                       &scratch[thread * PointRow::MaxCount * layout.rowLength]);
            else
                for (int x = 0; x < grid.size[0]; x++)
                    loops.interpolateRow(layout, fft.values(), rowAt(x, y, z));
    });
}

}  // namespace PotMap
