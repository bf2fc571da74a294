#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "potmap/core/FitPlan.h"
#include "potmap/core/GridLayout.h"
#include "potmap/core/MeshPlan.h"

namespace PotMap {

/** What a kernel computes for each sample. */
struct SamplePlan {
    /** The geometry when the plan was made. The number of grid points never changes. */
    SampleGeometry geometry;
    bool periodic = false;
    PairKernel kernel;
    double exclusionRadius = 0;
    FitPlan fit;
    /** Without one, the sum is direct. */
    std::optional<MeshPlan> mesh;

    /** Where, relative to the grid's origin, an image of a source must lie to be listed for a sample. */
    Region reach(const Grid& grid) const;

    /** An upper bound on the images of one source within reach. */
    double maxImages(const SampleGeometry& sample) const;

    /** Whether a mesh is the periodic cell, so that only samples with one cell can share a convolution. */
    bool hasCellMesh() const { return mesh && !mesh->levels.empty() && !mesh->levels[0].window; }

    /** Whether a kernel must convolve after every sample, because the cell turns with the fit. */
    bool convolvesEachSample() const { return hasCellMesh() && fit.rotates(); }
};

/** Sums over samples. */
struct Sums {
    /** Of q K(r) at each grid point, in e/nm. */
    std::vector<double> potential;
    Box box{};
    std::int64_t numSamples = 0;
    std::int64_t numSkipped = 0;
};

}  // namespace PotMap
