#include "potmap/core/Settings.h"

#include <algorithm>
#include <stdexcept>

#include "potmap/core/Text.h"

namespace PotMap {
namespace {

void checkIndices(const char* setter, const std::vector<int>& indices, int numParticles) {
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

std::string vectorText(const Vector3& v) {
    return text(exactText(v[0]), " ", exactText(v[1]), " ", exactText(v[2]));
}

std::string sizeText(const Index3& size) {
    return text(size[0], " ", size[1], " ", size[2]);
}

std::string groupText(std::vector<int> indices) {
    std::sort(indices.begin(), indices.end());
    return text(indices.size(), " particles, checksum ", checksumText(indices));
}

std::string alignmentText(const Settings& settings) {
    std::vector<Vector3> reference;
    reference.reserve(settings.alignedParticles.size());
    for (const int index : settings.alignedParticles)
        reference.push_back(settings.referencePositions[index]);
    std::sort(reference.begin(), reference.end());
    return text(reference.size(), " particles, reference checksum ", checksumText(reference));
}

}  // namespace

std::string Settings::centeredAxesText() const {
    return text(centeredAxes[0] ? "x" : "", centeredAxes[1] ? "y" : "", centeredAxes[2] ? "z" : "");
}

void Settings::validate(int numParticles) const {
    checkLength("setCharges", "charges", charges.size(), numParticles);
    checkLength("setAlignment", "reference positions", referencePositions.size(), numParticles);
    checkIndices("setSourceParticles", sources, numParticles);
    checkIndices("setCentering", centeredParticles, numParticles);
    if (fullRange && algorithm == Algorithm::Direct)
        throw std::invalid_argument(
            "FullRange cannot be computed with Direct; call setAlgorithm with Mesh or AutomaticAlgorithm");
    if (usesMesh() && exclusionRadius > 0)
        throw std::invalid_argument(
            "an exclusion radius cannot be used with Mesh, which FullRange always uses; call setExclusionRadius(0) "
            "and use setSmearing instead, or use ShortRange with Direct");
    if (aligns() && centers())
        throw std::invalid_argument("setAlignment and setCentering exclude each other; alignment already centres");
    if (centeringTarget && !centers())
        throw std::invalid_argument("setCenteringTarget needs a group to centre; call setCentering too");
}

Description describeMap(const Settings& settings, bool periodic) {
    Description description{
        {"setRange", settings.fullRange ? "FullRange" : "ShortRange"},
        {"setSmearing", exactText(settings.smearing)},
        {"setBoundary", periodic ? "Periodic" : "Open"},
        {"setAlgorithm", settings.usesMesh() ? "Mesh" : "Direct"},
        {"setExclusionRadius", exactText(settings.exclusionRadius)},
        {"setSourceParticles", settings.sources.empty() ? "all" : groupText(settings.sources)},
        {"setAlignment", settings.aligns() ? alignmentText(settings) : "none"},
        {"setCentering", "none"},
        {"setSamplesPerBlock", text(settings.samplesPerBlock)},
    };
    if (!settings.fullRange)
        description["setCutoffDistance"] = exactText(settings.cutoff);
    if (settings.usesMesh())
        description["setErrorTolerance"] = exactText(settings.errorTolerance);
    if (settings.centers()) {
        description["setCentering"] = text(settings.centeredAxesText(), ", ", groupText(settings.centeredParticles));
        description["setCenteringTarget"] =
            settings.centeringTarget ? vectorText(*settings.centeringTarget) : "first sample";
    }
    return description;
}

Description describeRun(const Settings& settings, bool periodic) {
    Description description = describeMap(settings, periodic);
    description["setSampleInterval"] = text(settings.sampleInterval);
    if (const auto& grid = settings.grid) {
        description["setGrid"] =
            text(vectorText(grid->origin), ", ", vectorText(grid->spacing), ", ", sizeText(grid->size));
        return description;
    }
    description["setGridSpacing"] = exactText(settings.gridSpacing);
    description["setGridPadding"] = exactText(settings.gridPadding);
    if (settings.gridCenter)
        description["setGridCenter"] = vectorText(*settings.gridCenter);
    if (settings.gridSize)
        description["setGridSize"] = sizeText(*settings.gridSize);
    return description;
}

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

}  // namespace PotMap
