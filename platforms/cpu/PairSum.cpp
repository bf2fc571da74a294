#include "PairSum.h"

#include <algorithm>
#include <atomic>
#include <utility>

#include "potmap/host/NearPoints.h"

namespace PotMap {
namespace {

/**
 * Rounding a position to a float is too large a share of a distance below this (nm). The loops let 1/r level off
 * there, and the few such pairs get the rest in double precision.
 */
constexpr double CoreRadius = 0.005;

}  // namespace

PairSum::PairSum(const SumPlan& plan, const Loops& loops, Workers& workers)
    : plan(plan),
      loops(loops),
      workers(workers),
      range(plan.kernel.cutoff),
      function(wholeFunction(plan.kernel, CoreRadius)),
      patches(workers.size()) {}

void PairSum::bin(const HostSample& sample) {
    const Grid& grid = sample.grid;
    const double reach = std::max(range, plan.exclusionRadius);
    const Region region = Region{{}, grid.extent()}.padded(reach);
    Index3 counts;
    for (int k = 0; k < 3; k++) {
        // Floats resolve the range only across a patch that is not far larger.
        patchSize[k] = static_cast<int>(std::min<double>(PatchEdge, 1 + 32 * range / grid.spacing[k]));
        const double width = (patchSize[k] * grid.spacing[k] + 2 * range) / 6;
        counts[k] = static_cast<int>(std::min(1 + region.extent()[k] / width, 8 + grid.size[k] / 4.0));
    }
    bins.fill(sample.images, region, counts);

    closeSources.clear();
    const Vector3 pointsPerNm{1 / grid.spacing[0], 1 / grid.spacing[1], 1 / grid.spacing[2]};
    const Region nearGrid = Region{{}, grid.extent()}.padded(CoreRadius);
    for (const Source& source : sample.images) {
        if (!nearGrid.contains(source.position))
            continue;
        double r2 = 0;
        for (int k = 0; k < 3; k++) {
            const auto below = static_cast<int>(source.position[k] * pointsPerNm[k]);
            const double offset = std::abs(source.position[k] - below * grid.spacing[k]);
            const double distance = std::min(offset, grid.spacing[k] - offset);
            r2 += distance * distance;
        }
        if (r2 < CoreRadius * CoreRadius)
            closeSources.push_back(source);
    }
    closeBins.fill(closeSources, region, {counts[0] / 4 + 1, counts[1] / 4 + 1, counts[2] / 4 + 1});
}

void PairSum::preparePatch(const Grid& grid, const Place& place, Patch& patch) const {
    patch.size = place.size;
    patch.strideX = grid.index(1, 0, 0);
    patch.strideY = grid.index(0, 1, 0);
    for (int k = 0; k < 3; k++)
        for (int i = 0; i < PatchEdge; i++) {
            const double steps = std::min(i, place.size[k] - 1) - (place.size[k] - 1) / 2.0;
            patch.coordinates[k][i] = static_cast<float>(steps * grid.spacing[k] / range);
        }
    for (std::size_t i = 0; i < patch.planeY.size(); i++) {
        patch.planeY[i] = patch.coordinates[1][i / TileEdge];
        patch.planeZ[i] = patch.coordinates[2][i / TileEdge / TileEdge * TileEdge + i % TileEdge];
    }
    patch.sums.fill(0);
}

std::int64_t PairSum::addSources(const Place& place, Patch& patch) const {
    const double scale = 1 / range;
    Vector3 center;
    for (int k = 0; k < 3; k++)
        center[k] = (place.region.low[k] + place.region.high[k]) / 2;
    SourceList& list = patch.sources;
    std::size_t size = 0;
    std::int64_t numPairs = 0;
    const auto flush = [&] {
        list.size = std::exchange(size, 0);
        numPairs += loops.addPairs(function, patch);
    };
    bins.forEachAround(place.region.padded(range), [&](const Source& source) {
        const auto offset = [&](int k) { return static_cast<float>((source.position[k] - center[k]) * scale); };
        list.x[size] = offset(0);
        list.y[size] = offset(1);
        list.z[size] = offset(2);
        list.charge[size++] = static_cast<float>(source.charge * scale / 2);
        if (size == SourceList::Capacity)
            flush();
    });
    if (size > 0)
        flush();
    return numPairs;
}

void PairSum::treatClosePairs(const Grid& grid, const Place& place, Patch& patch) const {
    const auto forEachPair = [&](const SourceBins& candidates, double radius, auto update) {
        const Region region = place.region.padded(radius);
        const auto within = [&](int axis, Span span) {
            return Span{std::max(span.first, place.first[axis]),
                        std::min(span.end, place.first[axis] + place.size[axis])};
        };
        candidates.forEachAround(region, [&](const Source& source) {
            const Vector3& position = source.position;
            if (!region.contains(position))
                return;
            std::array<Span, 3> spans{};
            for (int k = 0; k < 3; k++) {
                spans[k] = within(k, pointsNear(grid, k, position[k], radius));
                if (spans[k].first >= spans[k].end)
                    return;
            }
            for (int x = spans[0].first; x < spans[0].end; x++)
                for (int y = spans[1].first; y < spans[1].end; y++)
                    for (int z = spans[2].first; z < spans[2].end; z++) {
                        const Vector3 d =
                            difference({x * grid.spacing[0], y * grid.spacing[1], z * grid.spacing[2]}, position);
                        if (const double r2 = d[0] * d[0] + d[1] * d[1] + d[2] * d[2]; r2 < radius * radius)
                            update(patch.sums[Patch::index(x - place.first[0], y - place.first[1], z - place.first[2])],
                                   source.charge, r2);
                    }
        });
    };
    if (plan.exclusionRadius < CoreRadius)
        forEachPair(closeBins, std::min(CoreRadius, range), [&](float& sum, double charge, double r2) {
            const double levelled = std::pow(1 - r2 * plan.kernel.taper(), 2) / CoreRadius;
            sum += static_cast<float>(charge * std::max(0.0, plan.kernel(r2) - levelled));
        });
    if (plan.exclusionRadius > 0)
        forEachPair(bins, plan.exclusionRadius, [](float& sum, double /*charge*/, double /*r2*/) { sum = 0; });
}

std::int64_t PairSum::add(const Grid& grid, double* potential) {
    Index3 counts;
    for (int k = 0; k < 3; k++)
        counts[k] = (grid.size[k] + patchSize[k] - 1) / patchSize[k];
    std::atomic<std::int64_t> total{0};
    workers.forEach(static_cast<std::size_t>(counts[0]) * counts[1] * counts[2], [&](std::size_t index, int thread) {
        Place place{};
        for (int k = 2; k >= 0; index /= counts[k--]) {
            place.first[k] = static_cast<int>(index % counts[k]) * patchSize[k];
            place.size[k] = std::min(patchSize[k], grid.size[k] - place.first[k]);
            place.region.low[k] = place.first[k] * grid.spacing[k];
            place.region.high[k] = (place.first[k] + place.size[k] - 1) * grid.spacing[k];
        }
        Patch& patch = patches[thread];
        preparePatch(grid, place, patch);
        patch.target = potential + grid.index(place.first[0], place.first[1], place.first[2]);
        if (const std::int64_t numPairs = addSources(place, patch); numPairs > 0) {
            treatClosePairs(grid, place, patch);
            loops.storePatch(patch);
            total += numPairs;
        }
    });
    return total;
}

}  // namespace PotMap
