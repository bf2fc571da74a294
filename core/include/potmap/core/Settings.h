#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "potmap/core/Geometry.h"

namespace PotMap {

/** The most points a grid or a mesh may have: 8 GB of sums. */
inline constexpr double MaxGridPoints = 1e9;

/** Everything that a user can set, with the defaults. CutoffPotentialMap documents each field. */
struct Settings {
    enum class Boundary : std::uint8_t { Automatic, Open, Periodic };
    enum class Algorithm : std::uint8_t { Automatic, Direct, Mesh };

    double cutoff = 1.2;
    double gridSpacing = 0.05;
    double gridPadding = 0.5;
    std::optional<Vector3> gridCenter;
    std::optional<Index3> gridSize;
    std::optional<Grid> grid;
    Boundary boundary = Boundary::Automatic;
    int sampleInterval = 100;
    std::vector<double> charges;
    std::vector<int> sources;
    double exclusionRadius = 0;
    bool fullRange = false;
    double smearing = 0;
    Algorithm algorithm = Algorithm::Automatic;
    double errorTolerance = 1e-3;
    std::vector<int> alignedParticles;
    std::vector<Vector3> referencePositions;
    std::vector<int> centeredParticles;
    std::array<bool, 3> centeredAxes{};
    std::optional<Vector3> centeringTarget;
    int samplesPerBlock = 0;

    bool usesMesh() const { return fullRange || algorithm == Algorithm::Mesh; }
    bool aligns() const { return !alignedParticles.empty(); }
    bool centers() const { return !centeredParticles.empty(); }
    std::string centeredAxesText() const;

    /** Throw std::invalid_argument, naming the remedy, unless the settings fit together and fit the System. */
    void validate(int numParticles) const;
};

/** Settings as text, keyed by the name of the setter. Long lists appear as a length and a checksum. */
using Description = std::map<std::string, std::string>;

/** The settings that give a map's values their meaning. `periodic` is the boundary in effect. */
Description describeMap(const Settings& settings, bool periodic);

/** Those, and all others that must stay the same for one average to continue. */
Description describeRun(const Settings& settings, bool periodic);

/** "setX (1.2 there, 1.4 here)" for each setting that differs; empty if none does. */
std::string listDifferences(const Description& there, const Description& here);

}  // namespace PotMap
