#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "potmap/core/Geometry.h"
#include "potmap/core/poisson/PoissonSettings.h"
#include "potmap/core/settings/SamplingSettings.h"

namespace PotMap {

/** The most points a grid or a mesh may have: 8 GB of sums. */
inline constexpr double MaxGridPoints = 1e9;

/** Everything that a user can set on a map, with the defaults. CutoffPotentialMap documents each field. */
struct Settings : SamplingSettings {
    /** The values of CutoffPotentialMap's enums. */
    static constexpr int ShortRange = 0, FullRange = 1;
    static constexpr int AutomaticAlgorithm = 0, Direct = 1, Mesh = 2;
    static constexpr int Potential = 1, ChargeDensity = 2, NumberDensity = 4, CoulombPotential = 8;
    static constexpr int AutomaticBlocks = -2;
    static constexpr int NoPlane = -1;

    struct Group {
        std::string name;
        std::vector<int> particles;
        /** The sum of their flags. */
        int quantities = Potential;
    };

    // Each of these has a row in SettingTable.cpp.
    int range = ShortRange;
    int algorithm = AutomaticAlgorithm;
    double cutoff = 1.2;
    double smearing = 0;
    double exclusionRadius = 0;
    double gridSpacing = 0.05;
    double gridPadding = 0.5;
    int samplesPerBlock = 0;
    int maxBlocks = 32;
    int planeAxis = NoPlane;
    int groupPlaneAxis = NoPlane;
    double dielectric = 1;
    double debyeLength = 0;
    double solverSpacing = 0.1;
    int solveInterval = 0;
    int fillsInterior = 0;
    int solverFallback = 0;

    std::optional<Vector3> gridCenter;
    std::optional<Index3> gridSize;
    std::optional<Grid> grid;
    std::vector<int> sources;
    std::vector<int> alignedParticles;
    std::vector<Vector3> referencePositions;
    std::vector<int> centeredParticles;
    std::array<bool, 3> centeredAxes{};
    std::optional<Vector3> centeringTarget;
    std::vector<Group> groups;
    std::optional<PoissonSettings> poisson;

    bool isFullRange() const { return range == FullRange || poisson; }
    bool averagesPlanes() const { return planeAxis != NoPlane; }
    /** Whether the groups are plane averages, and the total is not. */
    bool hasGroupPlanes() const { return groupPlaneAxis != NoPlane && !averagesPlanes() && !groups.empty(); }
    /** Whether the potential does. */
    bool usesMesh() const { return isFullRange() || algorithm == Mesh || averagesPlanes(); }
    bool hasDensities() const;
    /** Whether a channel is the plain sum of the charges' potentials. */
    bool hasCoulombSum() const;
    /** Whether any channel is approximate. */
    bool usesTolerance() const { return usesMesh() || hasDensities(); }
    bool aligns() const { return !alignedParticles.empty(); }
    bool centers() const { return !centeredParticles.empty(); }
    std::string centeredAxesText() const;
    /** The sources and the groups together; empty if that is every particle. */
    std::vector<int> usedParticles() const;

    /** What CutoffPotentialMap::setSolverFallback describes. */
    Settings withoutPoisson() const;

    /** Throw std::invalid_argument, naming the remedy, unless the settings fit together and fit the System. */
    void validate(int numParticles) const;
};

}  // namespace PotMap
