#include "potmap/PotentialMap.h"

#include <algorithm>

#include "openmm/OpenMMException.h"

namespace PotMap {
namespace {

std::vector<double> errorOf(const PotentialMap& map, const BlockStatistics& fixed, std::size_t array) {
    if (map.blockMeans.getBlocks().empty())
        return fixed.standardError(fixed.points);
    BlockStatistics statistics;
    Weight total;
    for (const BlockMeans::Block& block : map.blockMeans.getBlocks()) {
        total = total + block.weight;
        const std::vector<float>& means = block.means[array];
        statistics.addBlock(array == 0 ? map.grid : map.groupGrid, {means.begin(), means.end()}, 1,
                            block.weight.shareOf(total));
    }
    return statistics.standardError(statistics.points);
}

}  // namespace

const GroupMap& PotentialMap::group(const std::string& name, int quantity) const {
    const auto found = std::find_if(groups.begin(), groups.end(),
                                    [&](const GroupMap& map) { return map.name == name && map.quantity == quantity; });
    if (found == groups.end())
        throw OpenMM::OpenMMException("the map has no group \"" + name + "\" with that quantity; see addGroup");
    return *found;
}

std::vector<double> PotentialMap::standardError() const {
    return errorOf(*this, blocks, 0);
}

std::vector<double> PotentialMap::standardError(const std::string& name, int quantity) const {
    const GroupMap& found = group(name, quantity);
    return errorOf(*this, found.blocks, 1 + (&found - groups.data()));
}

}  // namespace PotMap
