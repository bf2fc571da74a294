#include "Spreader.h"

#include <algorithm>

namespace PotMap {
namespace {

/** Any bin may keep room for this many. */
constexpr std::size_t SpareSources = 64;

}  // namespace

Spreader::Spreader(const MeshLevel& level, const MeshLayout& layout, const Loops& loops, Workers& workers)
    : level(level),
      loops(loops),
      workers(workers),
      layout(layout),
      numStrips((layout.size[1] + RowsPerStrip - 1) / RowsPerStrip),
      // An odd number of cache lines keeps the planes from competing for the same places in the cache.
      ringStride(((std::min(RowsPerStrip, layout.size[1]) + layout.order) * layout.rowLength) | MaxLanes),
      rings(workers.size() * layout.order * ringStride),
      bins(static_cast<std::size_t>(numStrips) * layout.size[2]) {}

std::size_t Spreader::memory() const {
    std::size_t bytes = rings.memory() + memoryOf(bins);
    for (const std::vector<MeshSource>& sources : bins)
        bytes += memoryOf(sources);
    return bytes;
}

void Spreader::bin(const HostSample& sample) {
    for (std::vector<MeshSource>& sources : bins) {
        // A solute that wanders must not leave full-sized bins behind it.
        if (sources.capacity() > 4 * sources.size() + SpareSources)
            sources.shrink_to_fit();
        sources.clear();
    }
    if (level.window)
        loops.binSources(layout, *level.window, sample.images, bins.data());
    else
        loops.binSources(layout, {{1, 1, 1}, {{}, {1, 1, 1}}}, sample.inCell, bins.data());
}

void Spreader::spread(const std::vector<SpreadTarget>& targets) {
    // Wherever the slabs are cut, each node gets its sources in the same order.
    workers.forEachSlabWithThread(layout.size[2], [&](int first, int end, int thread) {
        for (int strip = 0; strip < numStrips; strip++)
            sweep(strip, first, end, rings.data() + thread * layout.order * ringStride, targets);
    });
}

void Spreader::sweep(int strip, int first, int end, float* ring, const std::vector<SpreadTarget>& targets) const {
    const int order = layout.order;
    const int firstRow = strip * RowsPerStrip;
    const int rowsLeft = layout.size[1] - firstRow;
    const int numRows = std::min(RowsPerStrip, rowsLeft) + order - 1;
    RingPlanes planes{};
    for (int i = 0; i < order; i++)
        planes[i] = ring + i * ringStride;

    int reached = first;  // From this plane on, the ring is empty.
    for (int plane = first - order + 1; plane < end; plane++) {
        const auto& sources = bins[strip * layout.size[2] + (plane < 0 ? plane + layout.size[2] : plane)];
        if (!sources.empty()) {
            loops.spread(layout, sources.data(), sources.size(), planes, std::max(0, first - plane),
                         std::min(order, end - plane));
            reached = plane + order;
        }
        if (plane >= first && plane < reached) {
            const std::size_t start = plane * layout.planeLength();
            const std::size_t inPeriod = std::min(numRows, rowsLeft) * layout.rowLength;
            const std::size_t ahead = plane + 1 < end ? layout.planeLength() : 0;
            loops.addToTargets(planes[0], inPeriod, targets, start + firstRow * layout.rowLength, ahead);
            loops.addToTargets(planes[0] + inPeriod, numRows * layout.rowLength - inPeriod, targets, start, ahead);
        }
        std::rotate(planes.begin(), planes.begin() + 1, planes.begin() + order);
    }
}

}  // namespace PotMap
