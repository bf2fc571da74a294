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

void Record::nest(const std::string& prefix, Record other) {
    for (auto& [name, value] : other.fields)
        set(prefix + name, std::move(value));
}

Record Record::takeNested(const std::string& prefix) {
    Record nested;
    auto field = fields.lower_bound(prefix);
    for (; field != fields.end() && field->first.rfind(prefix, 0) == 0; field = fields.erase(field))
        nested.set(field->first.substr(prefix.size()), std::move(field->second));
    return nested;
}

}  // namespace PotMap
