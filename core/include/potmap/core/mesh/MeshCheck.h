#pragma once

#include <vector>

#include "potmap/core/multipoles/Multipole.h"

namespace PotMap {

/** How far one sample on a mesh is from the exact sum. */
struct MeshError {
    /** An estimate of the relative L2 error over the whole grid. */
    double relative = 0;
    /** The root mean square error, in the unit of the sums. */
    double absolute = 0;
    /** The same, in units of what the strongest source gives close by. It is small where the values merely vanish. */
    double besideOneSource = 0;
};

/**
 * Compare `values`, the scene's sum on a grid, with the exact sum at a few hundred of its points. Half are spread
 * evenly. The others lie where the sources are strong, since that is where a mesh errs.
 */
MeshError measureError(const PairKernel& kernel, const Scene& scene, const Grid& grid,
                       const std::vector<double>& values, double tolerance);

/** The same for these sources, in the place of the scene's own. */
MeshError measureError(const PairKernel& kernel, Scene scene, const std::vector<Multipole>& sources, const Grid& grid,
                       const std::vector<double>& values, double tolerance);

}  // namespace PotMap
