#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "potmap/core/BlockStatistics.h"
#include "potmap/core/Geometry.h"
#include "potmap/core/Settings.h"

namespace PotMap {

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
    BlockStatistics blocks;
    /** The settings that must agree for two maps to be combined. */
    Description settings;
    /** What the user should know before trusting the values. */
    std::vector<std::string> warnings;

    double value(int x, int y, int z) const { return values[grid.index(x, y, z)]; }
    /** The standard error of each value in kJ/mol/e; empty below two blocks. */
    std::vector<double> standardError() const { return blocks.standardError(blocks.points); }
};

}  // namespace PotMap
