#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "potmap/core/Geometry.h"
#include "potmap/core/average/BlockMeans.h"
#include "potmap/core/average/BlockStatistics.h"
#include "potmap/core/average/Sums.h"
#include "potmap/core/sampling/RunLog.h"
#include "potmap/core/settings/Settings.h"

namespace PotMap {

/** One quantity of one group, on the `groupGrid` of the map that holds it. */
struct GroupMap {
    std::string name;
    /** CutoffPotentialMap's Potential, ChargeDensity or NumberDensity. */
    int quantity = Settings::Potential;
    /** In kJ/mol/e, e/nm^3 or 1/nm^3. */
    std::vector<double> values;
    BlockStatistics blocks;
};

/** A time-averaged potential. It is a plain value, independent of the Context that produced it. */
struct PotentialMap {
    /** For a grid that stretches with the box, the mean origin and spacing. */
    Grid grid;
    /** The mean potential in kJ/mol/e, at `grid.index(x, y, z)`. */
    std::vector<double> values;
    std::int64_t numSamples = 0;
    /** Samples left out because a position was not finite. */
    std::int64_t numSkipped = 0;
    /** Whether the grid is one whole periodic cell, which stretches with the box. */
    bool isCell = false;
    /** The mean box, if the boundary is periodic. */
    std::optional<Box> box;
    /** With centring, where the group's centroid is held, in nm. Only the centred axes have meaning. */
    std::optional<Vector3> centeringTarget;
    /** With blocks of a fixed length. */
    BlockStatistics blocks;
    /** The settings that must agree for two maps to be combined. */
    Description settings;
    /** What the user should know before trusting the values. */
    std::vector<std::string> warnings;
    /** In the order of addGroup, and within a group in that of the quantities' flags. */
    std::vector<GroupMap> groups;
    /** It is `grid`, unless only the groups are plane averages. */
    Grid groupGrid;
    /** With automatic blocks. Array 0 of a block is the total's, and array i + 1 that of `groups[i]`. */
    BlockMeans blockMeans = BlockMeans();
    Weight weight;
    /** With a mesh, the largest relative L2 error that a comparison of one sample with the exact sum has shown. */
    std::optional<double> meshError;
    /** With alignment, the reference positions in nm, with the fitted molecules in one piece. */
    std::vector<Vector3> reference;
    /** The System's particles, then the means of three sums over the sources: of q, of q^2, and of q times noise. */
    std::array<double, 4> chargeSignature{};
    FrameSketch frames{};
    /** The steps and temperatures of the samples, and the applied field, which the values do not include. */
    RunLog log;

    double value(int x, int y, int z) const { return values[grid.index(x, y, z)]; }
    /** The standard error of each value in kJ/mol/e; empty below two blocks. */
    std::vector<double> standardError() const;

    /** These throw OpenMM::OpenMMException if there is no such group, or it lacks the quantity. */
    const GroupMap& group(const std::string& name, int quantity = Settings::Potential) const;
    std::vector<double> standardError(const std::string& name, int quantity = Settings::Potential) const;
};

}  // namespace PotMap
