#include "potmap/core/Record.h"

#include <algorithm>
#include <stdexcept>

namespace PotMap {

void Record::require(bool condition, const std::string& name) {
    if (!condition)
        throw std::invalid_argument("its field \"" + name + "\" is missing or does not fit");
}

std::vector<int> Record::getIndices(const std::string& name, std::int64_t least, std::int64_t end) {
    const auto& values = get<std::vector<std::int64_t>>(name);
    require(std::all_of(values.begin(), values.end(), [&](std::int64_t i) { return i >= least && i < end; }), name);
    return {values.begin(), values.end()};
}

Vector3 Record::getVector(const std::string& name) {
    const std::vector<Vector3> rows = getRows<3>(name);
    require(rows.size() == 1, name);
    return rows[0];
}

Box Record::getBox(const std::string& name) {
    const std::vector<Vector3> rows = getRows<3>(name);
    require(rows.size() == 3, name);
    return {rows[0], rows[1], rows[2]};
}

}  // namespace PotMap
