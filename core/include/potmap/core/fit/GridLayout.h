#pragma once

#include <vector>

#include "potmap/core/Geometry.h"
#include "potmap/core/Record.h"
#include "potmap/core/fit/FitPlan.h"
#include "potmap/core/settings/Settings.h"

namespace PotMap {

/** What can differ from one sample to the next, apart from the atoms. */
struct SampleGeometry {
    Grid grid;
    /** A unit cube if the boundary is open. */
    Box box{};
    /** Where the centroid of the fit particles is held, in nm. */
    Vector3 target{};
};

/** What the first sample decides about the grid, for the rest of the average. */
struct GridLayout {
    SampleGeometry first;
    /** Whether the grid is one periodic cell, which stretches with the box. */
    bool isCell = false;
    /** Where the sources were, relative to the grid's origin. An open FullRange mesh is sized to hold them. */
    Region sources;

    SampleGeometry geometryIn(const Box& box) const;

    void save(Record& record) const;
    static GridLayout restore(Record& record);
};

/** Enter "origin", "spacing" and "size" in a record. */
void recordGrid(const Grid& grid, Record& record);

/** Throws std::invalid_argument if the grid would be too large. */
GridLayout chooseLayout(const Settings& settings, const FirstSample& sample, const FitPlan& fit);

/** Throw std::invalid_argument, with the memory that it would need, if a grid has more than MaxGridPoints. */
void checkGridSize(const Vector3& size);

}  // namespace PotMap
