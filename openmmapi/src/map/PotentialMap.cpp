#include "potmap/PotentialMap.h"

#include <algorithm>

#include "openmm/OpenMMException.h"

namespace PotMap {
namespace {

std::vector<double> errorOf(const PotentialMap& map, const std::vector<double>& values, const BlockStatistics& fixed,
                            std::size_t array) {
    if (map.blockMeans.getBlocks().empty())
        return fixed.standardError(fixed.points);
    return map.blockMeans.standardError(array, values, map.weight.sum);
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
    return errorOf(*this, values, blocks, 0);
}

std::vector<double> PotentialMap::standardError(const std::string& name, int quantity) const {
    const GroupMap& found = group(name, quantity);
    return errorOf(*this, found.values, found.blocks, 1 + (&found - groups.data()));
}

}  // namespace PotMap
