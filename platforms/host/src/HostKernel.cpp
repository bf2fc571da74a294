#include "potmap/host/HostKernel.h"

#include <algorithm>
#include <chrono>

#include "potmap/internal/ContextState.h"

namespace PotMap {
namespace {

using Clock = std::chrono::steady_clock;

double secondsSince(Clock::time_point start) {
    return std::chrono::duration<double>(Clock::now() - start).count();
}

}  // namespace

void HostKernel::configure(const SamplePlan& newPlan) {
    double bytes = sizeof(double) * static_cast<double>(newPlan.geometry.grid.numPoints());
    if (newPlan.periodic) {
        const Vector3 reach = newPlan.reach(newPlan.geometry.grid).extent();
        bytes += 2.0 * sizeof(Source) * getContext().getSystem().getNumParticles() * reach[0] * reach[1] * reach[2] /
                 volume(newPlan.geometry.box);
    }
    if (newPlan.mesh)
        for (const MeshLevel& level : newPlan.mesh->levels)
            bytes += 2.0 * sizeof(double) * static_cast<double>(level.numNodes());
    requireHostMemory(bytes);
    plan = newPlan;
    allocate();
}

void HostKernel::placeSources(const SampleGeometry& geometry) {
    sample.grid = geometry.grid;
    sample.frame = fixedFrame(geometry.box, geometry.grid.origin);
    fitFrame(sample.frame, plan.fit, plan.periodic, positions, geometry.target);
    sample.images.clear();
    sample.inCell.clear();
    sample.strays.clear();
    sample.images.reserve(positions.size());
    const Region reach = plan.reach(geometry.grid);
    const bool hasCellMesh = plan.hasCellMesh();
    const bool needsImages = !hasCellMesh || plan.mesh->remainder.radius > 0;
    for (std::size_t i = 0; i < positions.size(); i++) {
        if (charges[i] == 0)
            continue;
        Source source{{}, charges[i]};
        toGridFrame(&sample.frame, positions[i].data(), source.position.data());
        if (!plan.periodic) {
            if (reach.contains(source.position))
                sample.images.push_back(source);
            else if (plan.mesh && plan.mesh->hasStrays)
                sample.strays.push_back(source);
            continue;
        }
        Vector3 inCell;
        toCellCoordinates(&sample.frame, source.position.data(), inCell.data());
        if (hasCellMesh)
            sample.inCell.push_back({inCell, source.charge});
        if (!needsImages)
            continue;
        ImageRange range{};
        const int numImages = findImages(&sample.frame, inCell.data(), reach.low.data(), reach.high.data(), &range);
        for (int image = 0; image < numImages; image++) {
            imagePosition(&sample.frame, inCell.data(), &range, image, source.position.data());
            if (reach.contains(source.position))
                sample.images.push_back(source);
        }
    }
}

bool HostKernel::addSample(const SampleGeometry& geometry, bool /*report*/, Sums& sums) {
    const auto start = Clock::now();
    if (!readPositions(context, positions)) {
        sums.numSkipped++;
        return false;
    }
    placeSources(geometry);
    bin(sample);
    timings.binning = secondsSince(start);
    timings.evaluatedPairs = accumulate(sample, sums.potential.data());
    if (plan.convolvesEachSample())
        convolve(sums);
    sums.numSamples++;
    for (int i = 0; i < 3; i++)
        for (int k = 0; k < 3; k++)
            sums.box[i][k] += geometry.box[i][k];
    timings.total = secondsSince(start);
    return true;
}

SampleTimings HostKernel::timeSamples(const SampleGeometry& geometry, int count, Sums& sums) {
    SampleTimings mean;
    for (int i = 0; i < count && addSample(geometry, true, sums); i++) {
        mean.total += timings.total / count;
        mean.binning += timings.binning / count;
    }
    const auto start = Clock::now();
    collect(sums);  // Work that a subclass has put off is part of the samples.
    mean.total += secondsSince(start) / count;
    mean.evaluatedPairs = timings.evaluatedPairs;
    mean.memory =
        static_cast<std::int64_t>(ownMemory() + memoryOf(sums.potential) + memoryOf(charges) + memoryOf(positions) +
                                  memoryOf(sample.images) + memoryOf(sample.inCell) + memoryOf(sample.strays));
    return mean;
}

std::array<double, 9> reciprocalRows(const MeshLevel& level, const Frame& frame) {
    std::array<double, 9> rows{};
    if (const auto& window = level.window)
        for (std::size_t k = 0; k < 3; k++)
            rows[4 * k] = 1 / window->period[k];
    else
        std::copy_n(frame.reciprocal, rows.size(), rows.begin());
    return rows;
}

void addStrays(const HostSample& sample, const PairKernel& kernel, int x, double* potential) {
    const Grid& grid = sample.grid;
    for (const Source& stray : sample.strays)
        for (int y = 0; y < grid.size[1]; y++)
            for (int z = 0; z < grid.size[2]; z++) {
                const Vector3 d =
                    difference({x * grid.spacing[0], y * grid.spacing[1], z * grid.spacing[2]}, stray.position);
                const double r2 = std::min(d[0] * d[0] + d[1] * d[1] + d[2] * d[2], 1e300);
                potential[grid.index(x, y, z)] += stray.charge * kernel(r2);
            }
}

}  // namespace PotMap
