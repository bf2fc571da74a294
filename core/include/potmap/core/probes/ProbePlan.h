#pragma once

#include <optional>
#include <vector>

#include "potmap/core/probes/ProbeLayout.h"
#include "potmap/core/probes/ProbeMath.h"

namespace PotMap {

/** Particle-mesh Ewald. Sizes are along the three box vectors. */
struct ProbeMesh {
    double cutoff = 0;  ///< nm
    double alpha = 0;   ///< 1/nm
    int order = 0;
    Index3 size{};
    Index3 bins{};

    std::size_t numNodes() const { return static_cast<std::size_t>(size[0]) * size[1] * size[2]; }
    std::size_t numModes() const { return static_cast<std::size_t>(size[0] / 2 + 1) * size[1] * size[2]; }
    int numRows() const { return bins[1] * bins[2]; }
    /** Each row has one more entry than bins. */
    int numEntries() const { return numRows() * (bins[0] + 1); }
    /** For each axis in turn, the factors that undo the splines' smoothing of each frequency. */
    std::vector<double> sharpening() const;
};

/** What a platform's steps cost, in units of one arithmetic operation of its loop over pairs. */
struct ProbeCosts {
    double neighbour;  ///< per source within the cutoff of a site
    double stencil;    ///< per mesh node that a source or a site touches
    double node;       ///< per mesh node, for both transforms
    double pass;       ///< per group, whatever its size
};

/** How the readings are computed: pair by pair, or on a mesh with one pass for each group. */
struct ProbePlan {
    /** Of the sum over pairs. It is all zero with an open boundary, or with a mesh. */
    Exact::Truncation truncation{};
    std::optional<ProbeMesh> mesh;

    /** The cheapest plan that meets the tolerance. Throws std::invalid_argument if the box allows none. */
    static ProbePlan forBox(const ProbeLayout& layout, const Box& box, double tolerance, const ProbeCosts& costs);

    /** Whether the plan still meets its tolerance after the box has changed. */
    bool fits(const Box& box) const;
    /** Ewald's parameter for a sample in this box, in 1/nm. */
    double alpha(const Box& box) const;
    /** The entries in each of the four arrays of the table of waves. */
    int numWaves() const { return truncation.waves[0] * truncation.waves[1] * truncation.waves[2]; }

private:
    Box planned{};
    /** Both parts of the sum over pairs must be cut off where their Gaussians are below exp(-decay). */
    double decay = 0;
};

/** A frame whose coordinates are those along the box vectors. */
Frame frameOf(const Box& box);

}  // namespace PotMap
