#include "potmap/core/settings/SamplingSettings.h"

#include <algorithm>
#include <stdexcept>

#include "potmap/core/Text.h"

namespace PotMap {

std::string listDifferences(const Description& there, const Description& here) {
    const auto lookUp = [](const Description& description, const std::string& key) {
        const auto entry = description.find(key);
        return entry == description.end() ? "not set" : entry->second;
    };
    Description keys = there;
    keys.insert(here.begin(), here.end());
    std::string list;
    for (const auto& [key, unused] : keys)
        if (lookUp(there, key) != lookUp(here, key))
            list +=
                text(list.empty() ? "" : "; ", key, " (", lookUp(there, key), " there, ", lookUp(here, key), " here)");
    return list;
}

std::string describeParticles(std::vector<int> indices) {
    std::sort(indices.begin(), indices.end());
    return text(indices.size(), " particles, checksum ", checksumText(indices));
}

void checkIndices(const std::string& setter, const std::vector<int>& indices, int numParticles) {
    for (const int index : indices)
        if (index >= numParticles)
            throw std::invalid_argument(text(setter, ": particle index ", index, " is out of range; the System has ",
                                             numParticles, " particles"));
}

void checkLength(const char* setter, const char* items, std::size_t length, int numParticles) {
    if (length != 0 && length != static_cast<std::size_t>(numParticles))
        throw std::invalid_argument(text(setter, ": got ", length, " ", items, ", but the System has ", numParticles,
                                         " particles; give one per particle"));
}

}  // namespace PotMap
