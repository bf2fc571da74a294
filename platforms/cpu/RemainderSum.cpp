#include "RemainderSum.h"

#include <utility>

namespace PotMap {
namespace {

/** The points that the sources of a few successive bins touch then stay in the first cache. */
constexpr Index3 PointsPerBin{4, 4, 8};

}  // namespace

void RemainderSum::bin(const HostSample& sample) {
    const Grid& grid = sample.grid;
    Index3 counts;
    for (int k = 0; k < 3; k++)
        counts[k] = 1 + grid.size[k] / PointsPerBin[k];
    bins.fill(sample.images, Region{{}, grid.extent()}.padded(radius), counts);
}

void RemainderSum::add(const Grid& grid, double* potential) {
    workers.forEachSlab(grid.size[0], [&](int first, int end) {
        const Slab slab{grid, potential, first, end};
        Region region{{}, grid.extent()};
        region.low[0] = first * grid.spacing[0];
        region.high[0] = (end - 1) * grid.spacing[0];
        std::array<Source, MaxRemainderSources> list;
        std::size_t count = 0;
        const auto flush = [&] { loops.addRemainders(function, radius, list.data(), std::exchange(count, 0), slab); };
        bins.forEachAround(region.padded(radius), [&](const Source& source) {
            list[count++] = source;
            if (count == list.size())
                flush();
        });
        flush();
    });
}

}  // namespace PotMap
