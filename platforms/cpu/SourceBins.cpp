#include "SourceBins.h"

namespace PotMap {

void SourceBins::fill(const std::vector<Source>& sources, const Region& region, const Index3& counts) {
    origin = region.low;
    size = counts;
    for (int k = 0; k < 3; k++)
        density[k] = size[k] / region.extent()[k];
    first = sources.data();
    const std::uint32_t numBins = size[0] * size[1] * size[2];
    keys.resize(sources.size());
    order.assign(sources.size() + PrefetchDistance, 0);
    for (std::size_t i = 0; i < sources.size(); i++)
        keys[i] = region.contains(sources[i].position) ? indexOf(binOf(sources[i].position)) : numBins;
    sortByKey(keys, numBins, starts, [&](std::uint32_t i, std::uint32_t rank) { order[rank] = i; });
}

}  // namespace PotMap
